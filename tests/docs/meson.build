examples = custom_target(
  input: ['examples.awk', '../../docs/cpp.md'],
  output: 'examples.cpp',
  command: ['awk', '-f', '@INPUT@'],
  capture: true,
)
suites += {'docs': {'sources': examples}}
