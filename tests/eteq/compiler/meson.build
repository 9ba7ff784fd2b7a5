suites += {'compiler': {'sources': files('function.cpp', 'kernels.cpp', 'random.cpp')}}
