parts += {
  'training': {
    'sources': files(
      'checkpoint.cpp',
      'compiled_run.cpp',
      'distributed.cpp',
      'layers.cpp',
      'optimizer.cpp',
      'random.cpp',
      'session.cpp',
      'variable.cpp',
    ),
  },
}
