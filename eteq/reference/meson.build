parts += {
  'reference': {
    'sources': files(
      'along_axes.cpp',
      'check.cpp',
      'einsum.cpp',
      'evaluate.cpp',
      'interpreter.cpp',
      'layout.cpp',
      'movement.cpp',
      'non_finite.cpp',
      'pointwise.cpp',
      'routines.cpp',
    ),
  },
}
