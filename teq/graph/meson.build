parts += {
  'graph': {
    'sources': files('graph.cpp', 'prune_loops.cpp', 'taylor.cpp', 'transform.cpp', 'visitors.cpp', 'vmap.cpp'),
  },
}
