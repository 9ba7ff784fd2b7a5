parts += {
  'c-source': {
    'sources': files(
      'body.cpp',
      'c_source.cpp',
      'expression.cpp',
      'folding.cpp',
      'helpers.cpp',
      'matrix_helpers.cpp',
      'names.cpp',
      'scalar_helpers.cpp',
      'text.cpp',
      'workspaces.cpp',
    ),
  },
}
