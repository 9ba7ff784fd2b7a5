parts += {
  'tensor': {
    'sources': files(
      'absorb.cpp',
      'lists.cpp',
      'matrix.cpp',
      'movement.cpp',
      'open_term.cpp',
      'regroup.cpp',
      'symmetry.cpp',
      'write_contraction.cpp',
      'write_product.cpp',
    ),
  },
}
