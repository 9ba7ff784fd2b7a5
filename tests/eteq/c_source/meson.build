suites += {'c-source': {'sources': files('helpers.cpp', 'kernel_matrix.cpp', 'text.cpp', 'values.cpp')}}
