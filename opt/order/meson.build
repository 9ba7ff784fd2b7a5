parts += {'order': {'sources': files('contractions.cpp', 'loop_motion.cpp')}}
