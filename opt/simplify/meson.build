parts += {'simplify': {'sources': files('results.cpp', 'simplify.cpp')}}
