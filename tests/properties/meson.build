suites += {
  'properties': {
    'sources': files(
      'corners.cpp',
      'custom.cpp',
      'derivatives.cpp',
      'op_rows.cpp',
      'scale.cpp',
      'simplify.cpp',
      'text.cpp',
    ),
  },
}
