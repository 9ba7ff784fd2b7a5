parts += {
  'builders': {
    'sources': files(
      'call.cpp',
      'convolution.cpp',
      'einsum.cpp',
      'index.cpp',
      'linalg.cpp',
      'loop.cpp',
      'loop_stacks.cpp',
      'movement.cpp',
      'reduce.cpp',
      'rows.cpp',
    ),
  },
}
