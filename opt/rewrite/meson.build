parts += {
  'rewrite': {
    'sources': files(
      'match.cpp',
      'rewriter.cpp',
      'rule.cpp',
      'search.cpp',
      'simplify.cpp',
    ),
  },
}
