if has_onnx
  suites += {
    'onnx': {
      'sources': files(
        'conformance.cpp',
        'export.cpp',
        'files.cpp',
        'gradient.cpp',
        'limits.cpp',
        'named_sizes.cpp',
        'onnx_runtime.cpp',
        'random_models.cpp',
      ),
      'cpp_args': ['-DSOURCE_ROOT="@0@"'.format(meson.project_source_root())],
    },
  }
else
  left_out += {'onnx': 'the feature onnx'}
endif
