suites += {'sparse': {'sources': files('implicit.cpp', 'sparse.cpp')}}
