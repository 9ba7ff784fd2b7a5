parts += {
  'algebra': {
    'sources': files(
      'analysis.cpp',
      'match.cpp',
      'product.cpp',
      'rule.cpp',
      'sum.cpp',
      'term.cpp',
      'written_order.cpp',
    ),
  },
}
