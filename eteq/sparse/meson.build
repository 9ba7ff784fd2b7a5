parts += {
  'sparse': {
    'sources': files(
      'coloring.cpp',
      'entries.cpp',
      'lattice.cpp',
      'rules.cpp',
      'sparse.cpp',
      'trace.cpp',
    ),
  },
}
