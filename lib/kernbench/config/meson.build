sources = files('topology.cpp')
headers = files('topology.hpp')
