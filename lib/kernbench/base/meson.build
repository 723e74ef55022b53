sources = files('dtype.cpp', 'host.cpp', 'names.cpp', 'shape.cpp', 'units.cpp')
headers = files(
  'dtype.hpp', 'enum_array.hpp', 'error.hpp', 'host.hpp', 'names.hpp', 'random.hpp', 'range.hpp', 'registry.hpp',
  'shape.hpp', 'small_list.hpp', 'source_line.hpp', 'units.hpp',
)
