sources = files(
  'assign.cpp', 'attend.cpp', 'attend_kernel.cpp', 'attention.cpp', 'bench.cpp', 'bench_model.cpp', 'bench_panel.cpp',
  'bench_params.cpp', 'block.cpp', 'cache_plan.cpp', 'fold.cpp', 'folder.cpp', 'forecast.cpp', 'inputs.cpp',
  'kv_cache.cpp', 'layer.cpp', 'load.cpp', 'plan.cpp', 'problem.cpp', 'rank.cpp', 'reference.cpp', 'scheme.cpp',
  'shardings.cpp', 'state.cpp', 'step_plan.cpp', 'tiling.cpp', 'workspace.cpp',
)
headers = files(
  'allotter.hpp', 'attend.hpp', 'attention.hpp', 'bench.hpp', 'block.hpp', 'cache_plan.hpp', 'dealing.hpp', 'fold.hpp',
  'folder.hpp', 'forecast.hpp', 'inputs.hpp', 'kv_cache.hpp', 'layer.hpp', 'load.hpp', 'mask.hpp', 'plan.hpp', 'problem.hpp',
  'progress.hpp', 'rank.hpp', 'reference.hpp', 'scheme.hpp', 'settings.hpp', 'state.hpp', 'step_plan.hpp', 'tiling.hpp',
  'workspace.hpp',
)
