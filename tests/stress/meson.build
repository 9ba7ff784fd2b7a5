suites += {'stress': {'sources': files('threads.cpp', 'limits.cpp', 'memory.cpp', 'stacks.cpp')}}
