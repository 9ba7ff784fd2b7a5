parts += {
  'calculus': {
    'sources': files(
      'adjoint.cpp',
      'default_builder.cpp',
      'derive.cpp',
      'jacobian.cpp',
      'loop_gradient.cpp',
      'selection.cpp',
      'targets.cpp',
    ),
  },
}
