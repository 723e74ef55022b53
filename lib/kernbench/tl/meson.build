sources = files(
  'actor.cpp', 'actor_faults.cpp', 'actor_scratch.cpp', 'actor_spans.cpp', 'census.cpp', 'checks.cpp', 'epilogue.cpp',
  'pe_state.cpp', 'pending.cpp', 'rounds.cpp', 'runner.cpp', 'scopes.cpp', 'select.cpp', 'sharding.cpp',
  'stall_report.cpp', 'tensor_ref.cpp', 'tl_composite.cpp', 'tl_context.cpp', 'tl_math.cpp', 'tl_memory.cpp',
  'viewable.cpp',
)
headers = files(
  'actor.hpp', 'census.hpp', 'checks.hpp', 'composite.hpp', 'epilogue.hpp', 'issued.hpp', 'kernel_body.hpp',
  'operand.hpp', 'pe_state.hpp', 'pending.hpp', 'rounds.hpp', 'runner.hpp', 'scopes.hpp', 'scratch_arena.hpp',
  'select.hpp', 'sharding.hpp', 'stall_report.hpp', 'tensor_ref.hpp', 'tile.hpp', 'tl_context.hpp', 'viewable.hpp',
)
