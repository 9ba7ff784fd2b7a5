parts += {
  'ir': {
    'sources': files(
      'attribute.cpp',
      'dim.cpp',
      'dim_clamps.cpp',
      'dim_inequalities.cpp',
      'expr.cpp',
      'fit.cpp',
      'node_pool.cpp',
      'number.cpp',
      'type.cpp',
    ),
  },
}
