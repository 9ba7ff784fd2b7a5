suites += {
  'print': {
    'sources': files(
      'graph_test.cpp',
      'latex_test.cpp',
      'numpy_test.cpp',
      'round_trip_test.cpp',
      'samples.cpp',
      'text_test.cpp',
    ),
  },
}
