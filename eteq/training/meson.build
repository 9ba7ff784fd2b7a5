parts += {
  'training': {
    'sources': files(
      'checkpoint.cpp',
      'compiled_run.cpp',
      'layers.cpp',
      'optimizer.cpp',
      'pipeline.cpp',
      'random.cpp',
      'session.cpp',
      'variable.cpp',
    ),
  },
}
