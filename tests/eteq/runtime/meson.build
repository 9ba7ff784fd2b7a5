suites += {
  'runtime': {
    'sources': files(
      'check.cpp',
      'csv.cpp',
      'evaluate.cpp',
      'files.cpp',
      'inputs.cpp',
      'linalg.cpp',
      'numpy.cpp',
      'tensor.cpp',
    ),
    'cpp_args': ['-DTEQ_ARRAY_FILES="@0@"'.format(meson.current_source_dir() / 'arrays')],
  },
}
