# Unlike the tests, the oracle is optimised, since the suite spends much of its time there.
oracle = static_library(
  'test-oracle',
  files('oracle.cpp', 'precise.cpp', 'real.cpp'),
  include_directories: private_headers,
  dependencies: [layers['eteq'].partial_dependency(compile_args: true, includes: true), boost],
  override_options: ['optimization=1'],
)

suites += {
  'corners': {
    'sources': files(
      'formulas.cpp',
      'respell.cpp',
      'sweep.cpp',
      'sweeps.cpp',
      'values.cpp',
      'yardsticks.cpp',
    ),
    'dependencies': declare_dependency(link_with: oracle),
  },
}
