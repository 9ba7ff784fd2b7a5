parts += {
  'graph': {
    'sources': files('graph.cpp', 'prune_loops.cpp', 'transform.cpp', 'visitors.cpp', 'vmap.cpp'),
  },
}
