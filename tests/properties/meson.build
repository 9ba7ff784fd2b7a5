suites += {
  'properties': {
    'sources': files(
      'algebra.cpp',
      'corners.cpp',
      'custom.cpp',
      'derivatives.cpp',
      'named_sizes.cpp',
      'native.cpp',
      'op_rows.cpp',
      'scale.cpp',
      'simplify.cpp',
      'text.cpp',
    ),
  },
}
