parts += {
  'algebra': {
    'sources': files(
      'arithmetic.cpp',
      'choices.cpp',
      'fold.cpp',
      'identities.cpp',
      'normal_form.cpp',
      'order.cpp',
      'polynomial.cpp',
      'product.cpp',
      'rational.cpp',
      'rearrange.cpp',
      'sum.cpp',
    ),
  },
}
