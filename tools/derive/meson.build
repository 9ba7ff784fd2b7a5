derive = executable(
  'derive',
  files(
    'system/graphviz.cpp',
    'system/stopwatch.cpp',
    'system/streams.cpp',
    'input/inputs.cpp',
    'input/model.cpp',
    'input/request.cpp',
    'job/job.cpp',
    'job/trace.cpp',
    'output/check.cpp',
    'output/formats.cpp',
    'output/json.cpp',
    'output/matrix_market.cpp',
    'output/non_finite.cpp',
    'main.cpp',
  ),
  include_directories: private_headers,
  dependencies: [
    layers['eteq'],
    dependency('CLI11', include_type: 'system'),
    dependency('nlohmann_json', include_type: 'system'),
  ],
  install: true,
  install_rpath: '$ORIGIN/..' / get_option('libdir'),
)
install_man('derive.1')
