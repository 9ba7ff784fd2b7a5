suites += {
  'opt': {
    'sources': files(
      'formula_test.cpp',
      'rewrite_test.cpp',
      'rule_test.cpp',
      'work_test.cpp',
    ),
    'cpp_args': ['-DTEQ_PROBLEMS="@0@"'.format(meson.current_source_dir() / 'problems.txt')],
  },
}
