suites += {'gradbench': {'sources': files('evals.cpp', 'protocol.cpp'), 'dependencies': gradbench_protocol}}
