suites += {
  'opt': {
    'sources': files(
      'rewrite/rewriter.cpp',
      'simplify/formulas.cpp',
      'simplify/results.cpp',
      'simplify/rules.cpp',
      'simplify/work.cpp',
      'order/checkpoints.cpp',
    ),
    'cpp_args': ['-DTEQ_PROBLEMS="@0@"'.format(meson.project_source_root() / 'tools/benchmark/problems.txt')],
  },
}
