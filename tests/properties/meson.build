suites += {
  'properties': {
    'sources': files(
      'algebra.cpp',
      'corners.cpp',
      'custom.cpp',
      'derivatives.cpp',
      'native.cpp',
      'op_rows.cpp',
      'scale.cpp',
      'simplify.cpp',
      'text.cpp',
    ),
  },
}
