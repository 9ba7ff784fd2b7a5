suites += {
  'compiler': {
    'sources': files('function.cpp', 'gathers.cpp', 'kernels.cpp', 'passes.cpp', 'random.cpp'),
    'cpp_args': '-DSOURCE_ROOT="@0@"'.format(meson.project_source_root()),
  },
}
