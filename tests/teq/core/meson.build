suites += {
  'core': {
    'sources': files('derive_test.cpp', 'expr_test.cpp', 'facts_test.cpp', 'graph_test.cpp', 'number_test.cpp'),
  },
}
