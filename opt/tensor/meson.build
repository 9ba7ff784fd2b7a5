parts += {
  'tensor': {
    'sources': files(
      'absorb.cpp',
      'lists.cpp',
      'matrix.cpp',
      'movement.cpp',
      'regroup.cpp',
      'structure.cpp',
      'symmetry.cpp',
      'term.cpp',
      'write_contraction.cpp',
      'write_product.cpp',
    ),
  },
}
