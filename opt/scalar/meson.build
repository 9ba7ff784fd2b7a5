parts += {
  'scalar': {
    'sources': files(
      'arithmetic.cpp',
      'choices.cpp',
      'fold.cpp',
      'identities.cpp',
      'normal_form.cpp',
      'polynomial.cpp',
      'rational.cpp',
      'rearrange.cpp',
    ),
  },
}
