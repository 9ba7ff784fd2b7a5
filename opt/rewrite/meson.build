parts += {
  'rewrite': {'sources': files('grouping.cpp', 'rewriter.cpp', 'rounding.cpp', 'search.cpp')},
}
