configure_file(
  input: embedding,
  output: 'numpy_helpers.inc',
  configuration: {'TEXT': fs.read('numpy/helpers.py')},
)

parts += {
  'print': {
    'sources': files(
      'chain.cpp',
      'code_writer.cpp',
      'contraction.cpp',
      'dot.cpp',
      'latex/calls.cpp',
      'latex/latex.cpp',
      'latex/names.cpp',
      'latex/writer.cpp',
      'layout.cpp',
      'matrix_notation.cpp',
      'movement.cpp',
      'notation.cpp',
      'numpy/numpy.cpp',
      'recover.cpp',
      'script.cpp',
      'syntax.cpp',
      'text.cpp',
    ),
  },
}
