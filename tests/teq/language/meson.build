suites += {
  'language': {
    'sources': files('expression_test.cpp', 'misreading_test.cpp', 'mutation_test.cpp', 'program_test.cpp', 'refusal_test.cpp'),
  },
}
