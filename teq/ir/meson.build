parts += {
  'ir': {
    'sources': files('attribute.cpp', 'dim.cpp', 'expr.cpp', 'node_pool.cpp', 'number.cpp', 'type.cpp'),
  },
}
