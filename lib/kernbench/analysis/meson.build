sources = files('counters.cpp')
headers = files(
  'counters.hpp', 'critical_path.hpp', 'explanation.hpp', 'op_log.hpp', 'sanitizer.hpp', 'trace.hpp',
  'trace_filter.hpp',
)
