sources = files(
  'access_history.cpp', 'chain.cpp', 'counters.cpp', 'critical_path.cpp', 'energy.cpp',
  'explanation.cpp', 'happens_before.cpp', 'op_log.cpp', 'path_sums.cpp', 'price.cpp', 'sanitizer.cpp', 'step_tree.cpp',
  'trace.cpp', 'trace_file.cpp', 'trace_filter.cpp',
)
headers = files(
  'breakdown.hpp', 'counters.hpp', 'energy.hpp', 'explanation.hpp', 'op_log.hpp', 'price.hpp',
  'sanitizer.hpp', 'trace.hpp', 'trace_filter.hpp',
)
