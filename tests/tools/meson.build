suites += {
  'tools': {
    'sources': files('command_test.cpp', 'examples_test.cpp', 'file_test.cpp', 'manual_test.cpp', 'limit_test.cpp', 'model_test.cpp', 'name_test.cpp', 'shell.cpp'),
    'cpp_args': [
      '-DDERIVE_PATH="@0@"'.format(derive.full_path()),
      '-DSOURCE_ROOT="@0@"'.format(meson.project_source_root()),
    ],
    'depends': [derive, gradbench] + examples,
  },
}
