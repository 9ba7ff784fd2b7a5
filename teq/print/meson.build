configure_file(
  input: embedding,
  output: 'numpy_helpers.inc',
  configuration: {'TEXT': fs.read('numpy/helpers.py')},
)

parts += {
  'print': {
    'sources': files(
      'code_writer.cpp',
      'contraction.cpp',
      'dot.cpp',
      'latex/calls.cpp',
      'latex/latex.cpp',
      'latex/names.cpp',
      'latex/writer.cpp',
      'matrix_chain.cpp',
      'matrix_notation.cpp',
      'movement.cpp',
      'naming.cpp',
      'notation.cpp',
      'numpy/numpy.cpp',
      'script.cpp',
      'syntax.cpp',
      'text.cpp',
      'translate.cpp',
    ),
  },
}
