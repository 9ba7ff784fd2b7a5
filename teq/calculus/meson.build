parts += {
  'calculus': {
    'sources': files(
      'adjoint.cpp',
      'default_builder.cpp',
      'derive.cpp',
      'jacobian.cpp',
      'loop_gradient.cpp',
      'selection.cpp',
      'stabilize.cpp',
      'stable_functions.cpp',
      'stable_powers.cpp',
      'stable_sums.cpp',
      'targets.cpp',
    ),
  },
}
