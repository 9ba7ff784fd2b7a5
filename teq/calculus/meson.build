parts += {
  'calculus': {
    'sources': files(
      'adjoint.cpp',
      'call_gradient.cpp',
      'default_builder.cpp',
      'derive.cpp',
      'implicit.cpp',
      'jacobian.cpp',
      'loop_gradient.cpp',
      'selection.cpp',
      'solve_gradient.cpp',
      'steep_slopes.cpp',
      'targets.cpp',
    ),
  },
}
