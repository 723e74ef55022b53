sources = files()
headers = files('bench.hpp', 'param.hpp', 'point.hpp', 'run.hpp')
