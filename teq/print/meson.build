parts += {
  'print': {
    'sources': files(
      'chain.cpp',
      'code_writer.cpp',
      'contract.cpp',
      'contraction.cpp',
      'dot.cpp',
      'latex.cpp',
      'latex_calls.cpp',
      'latex_names.cpp',
      'latex_writer.cpp',
      'layout.cpp',
      'movement.cpp',
      'notation.cpp',
      'numpy.cpp',
      'numpy_helpers.cpp',
      'recover.cpp',
      'script.cpp',
      'syntax.cpp',
      'text.cpp',
    ),
  },
}
