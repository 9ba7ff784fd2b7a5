parts += {
  'sparse': {
    'sources': files(
      'blocks.cpp',
      'coloring.cpp',
      'elements.cpp',
      'entries.cpp',
      'lattice.cpp',
      'rules.cpp',
      'sparse.cpp',
      'trace.cpp',
    ),
  },
}
