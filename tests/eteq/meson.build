suites += {
  'eteq': {
    'sources': files(
      'tensor/inputs.cpp',
      'tensor/tensor.cpp',
      'tensor/view.cpp',
      'linalg/kernels.cpp',
      'linalg/qr.cpp',
      'reference/check.cpp',
      'reference/evaluate.cpp',
      'io/csv.cpp',
      'io/file.cpp',
      'io/numpy.cpp',
    ),
    'private': true,
    'dependencies': eigen,
    'cpp_args': ['-DTEQ_ARRAY_FILES="@0@"'.format(meson.current_source_dir() / 'io/arrays')],
  },
  'compiler': {
    'sources': files(
      'compiler/compute.cpp',
      'compiler/function.cpp',
      'compiler/gathers.cpp',
      'compiler/kernels.cpp',
      'compiler/loops.cpp',
      'compiler/passes.cpp',
      'compiler/random.cpp',
      'compiler/scalarize.cpp',
    ),
    'private': true,
    'cpp_args': '-DSOURCE_ROOT="@0@"'.format(meson.project_source_root()),
  },
  'compiler-c': {
    'sources': files(
      'compiler/c/helpers.cpp',
      'compiler/c/kernel_matrix.cpp',
      'compiler/c/text.cpp',
      'compiler/c/values.cpp',
    ),
  },
  'sparse': {'sources': files('sparse/elements.cpp', 'sparse/sparse.cpp')},
}

subdir('onnx')
subdir('training')
