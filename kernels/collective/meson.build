sources = files('bench.cpp', 'problem.cpp')
headers = files('bench.hpp', 'problem.hpp')
