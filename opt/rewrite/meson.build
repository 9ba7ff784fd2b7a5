parts += {
  'rewrite': {
    'sources': files(
      'grouping.cpp',
      'match.cpp',
      'rewriter.cpp',
      'rule.cpp',
      'search.cpp',
      'simplify.cpp',
    ),
  },
}
