support = declare_dependency(
  link_with: static_library(
    'test-support',
    files(
      'exported.cpp',
      'near.cpp',
      'random.cpp',
      'random_element.cpp',
      'random_expr.cpp',
      'routes.cpp',
      'scratch.cpp',
      'skip.cpp',
    ),
    include_directories: private_headers,
    dependencies: [
      layers['eteq'].partial_dependency(compile_args: true, includes: true),
      doctest,
      dependency('dl'),
    ],
    override_options: ['optimization=0'],
  ),
)
