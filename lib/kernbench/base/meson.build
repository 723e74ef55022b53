sources = files(
  'cgroup.cpp', 'dtype.cpp', 'handle.cpp', 'helper_threads.cpp', 'host.cpp', 'interrupt.cpp', 'memory_budget.cpp',
  'names.cpp', 'positions.cpp', 'shape.cpp', 'units.cpp',
)
headers = files(
  'dtype.hpp', 'enum_array.hpp', 'error.hpp', 'handle.hpp', 'host.hpp', 'interrupt.hpp', 'memory_budget.hpp', 'names.hpp',
  'positions.hpp', 'random.hpp', 'range.hpp', 'registry.hpp', 'shape.hpp', 'small_list.hpp', 'source_line.hpp', 'units.hpp',
)
