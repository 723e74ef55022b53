sources = files('counters.cpp')
headers = files('counters.hpp', 'explanation.hpp')
