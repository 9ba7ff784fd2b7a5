parts += {
  'rewrite': {
    'sources': files(
      'grouping.cpp',
      'kinds.cpp',
      'match.cpp',
      'order.cpp',
      'product.cpp',
      'rewriter.cpp',
      'rounding.cpp',
      'rule.cpp',
      'search.cpp',
      'sum.cpp',
    ),
  },
}
