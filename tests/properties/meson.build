suites += {
  'properties': {
    'sources': files(
      'custom.cpp',
      'derivatives.cpp',
      'op_rows.cpp',
    ),
  },
}
