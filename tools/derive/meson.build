derive = executable(
  'derive',
  files(
    'check.cpp',
    'diagnostics.cpp',
    'evaluation.cpp',
    'formats.cpp',
    'graphviz.cpp',
    'inputs.cpp',
    'job.cpp',
    'json.cpp',
    'main.cpp',
    'matrix_market.cpp',
    'model.cpp',
    'request.cpp',
    'stopwatch.cpp',
    'streams.cpp',
  ),
  dependencies: [
    layers['eteq'],
    dependency('CLI11', include_type: 'system'),
    dependency('nlohmann_json', include_type: 'system'),
  ],
  install: true,
  install_rpath: '$ORIGIN/..' / get_option('libdir'),
)
install_man('derive.1')
