sources = files(
  'context.cpp', 'estimator.cpp', 'extrapolation.cpp', 'launch_queue.cpp', 'layout.cpp', 'placement.cpp',
  'raw_transfers.cpp', 'requirements.cpp', 'result.cpp', 'reuse.cpp', 'rig.cpp', 'shortcuts.cpp', 'tensor.cpp',
  'tensor_store.cpp', 'twins.cpp', 'watchdog.cpp',
)
headers = files(
  'context.hpp', 'context_options.hpp', 'kernel_registry.hpp', 'layout.hpp', 'placement.hpp', 'requirements.hpp',
  'result.hpp', 'reuse.hpp', 'tensor.hpp',
)
