executable(
  'benchmark-simplify',
  'simplify.cpp',
  include_directories: private_headers,
  dependencies: layers['opt'],
)
