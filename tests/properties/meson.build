suites += {
  'properties': {
    'sources': files(
      'algebra.cpp',
      'as_written.cpp',
      'corners.cpp',
      'custom.cpp',
      'derivatives.cpp',
      'integers.cpp',
      'loops.cpp',
      'masks.cpp',
      'named_sizes.cpp',
      'native.cpp',
      'op_rows.cpp',
      'scale.cpp',
      'simplify.cpp',
      'solves.cpp',
      'targets.cpp',
      'text.cpp',
    ),
  },
}
