examples = configure_file(
  input: ['examples.awk', '../../docs/cpp.md'],
  output: 'api_examples.cpp',
  command: ['awk', '-f', '@INPUT0@', '@INPUT1@'],
  capture: true,
)
suites += {'docs': {'sources': examples}}
