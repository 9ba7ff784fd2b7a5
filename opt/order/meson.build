parts += {
  'order': {
    'sources': files(
      'checkpoints.cpp',
      'contractions.cpp',
      'gather_motion.cpp',
      'loop_fusion.cpp',
      'loop_motion.cpp',
      'rare_branches.cpp',
      'unrolling.cpp',
    ),
  },
}
