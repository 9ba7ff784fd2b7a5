parts += {
  'ops': {
    'sources': files(
      'control_ops.cpp',
      'convolution_ops.cpp',
      'custom.cpp',
      'leaf_ops.cpp',
      'linalg_ops.cpp',
      'movement_ops.cpp',
      'pointwise_ops.cpp',
      'reduction_ops.cpp',
      'special_functions.cpp',
      'table.cpp',
      'type_rules.cpp',
    ),
  },
}
