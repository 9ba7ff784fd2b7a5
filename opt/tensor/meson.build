parts += {
  'tensor': {
    'sources': files(
      'lists.cpp',
      'matrix.cpp',
      'movement.cpp',
      'open_term.cpp',
      'regroup.cpp',
      'structure.cpp',
      'symmetry.cpp',
      'write_contraction.cpp',
      'write_product.cpp',
    ),
  },
}
