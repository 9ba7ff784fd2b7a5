suites += {
  'tools': {
    'sources': files(
      'derive/command.cpp',
      'derive/files.cpp',
      'derive/limits.cpp',
      'derive/models.cpp',
      'derive/names.cpp',
      'examples.cpp',
      'manual.cpp',
      'shell.cpp',
    ),
    'cpp_args': [
      '-DDERIVE_PATH="@0@"'.format(derive.full_path()),
      '-DSOURCE_ROOT="@0@"'.format(meson.project_source_root()),
    ],
    'depends': [derive, gradbench] + examples,
  },
  'gradbench': {
    'sources': files('gradbench/evals.cpp', 'gradbench/protocol.cpp'),
    'dependencies': gradbench_protocol,
  },
}
