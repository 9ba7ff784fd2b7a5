sparse_examples = custom_target(
  input: ['../../docs/examples.awk', '../../../docs/sparse.md'],
  output: 'sparse_examples.cpp',
  command: ['awk', '-f', '@INPUT@'],
  capture: true,
)
suites += {'sparse': {'sources': [files('implicit.cpp', 'sparse.cpp'), sparse_examples]}}
