parts += {'order': {'sources': files('checkpoints.cpp', 'contractions.cpp', 'loop_fusion.cpp', 'gather_motion.cpp', 'loop_motion.cpp', 'rare_branches.cpp')}}
