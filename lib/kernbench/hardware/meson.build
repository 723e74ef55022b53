sources = files(
  'access.cpp', 'blame.cpp', 'bursts.cpp', 'composite_plan.cpp', 'cost_model.cpp', 'dma_queue.cpp', 'environment.cpp',
  'fabric.cpp', 'ipcq_link.cpp', 'machine.cpp', 'max_min.cpp', 'multicast.cpp', 'network.cpp', 'pe.cpp', 'reporter.cpp',
  'routing.cpp', 'scheduler.cpp', 'wiring.cpp',
)
headers = files(
  'access.hpp', 'blame.hpp', 'bursts.hpp', 'busy_meter.hpp', 'composite_plan.hpp', 'cost_model.hpp', 'delay_line.hpp',
  'dma_queue.hpp', 'environment.hpp', 'epilogue_scope.hpp', 'fabric.hpp', 'inbox.hpp', 'ipcq_link.hpp', 'job.hpp',
  'machine.hpp', 'max_min.hpp', 'multicast.hpp', 'network.hpp', 'pe.hpp', 'port.hpp', 'reporter.hpp', 'routing.hpp',
  'scheduler.hpp', 'timed_engine.hpp', 'wiring.hpp',
)
