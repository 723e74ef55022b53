sources = files(
  'agreement.cpp', 'algorithm.cpp', 'call.cpp', 'collectives.cpp', 'direct.cpp', 'grid_cycle.cpp', 'group.cpp',
  'group_state.cpp', 'launch.cpp', 'layout.cpp', 'pipe.cpp', 'ring.cpp', 'ring_order.cpp', 'settings.cpp',
  'state.cpp', 'tree.cpp', 'wiring.cpp',
)
headers = files(
  'algorithm.hpp', 'call.hpp', 'ccl.hpp', 'collectives.hpp', 'group.hpp', 'launch.hpp', 'layout.hpp', 'merge.hpp',
  'operation.hpp', 'pipe.hpp', 'settings.hpp', 'state.hpp', 'wiring.hpp',
)
