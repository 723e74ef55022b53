sources = files(
  'attention_plan.cpp', 'bench.cpp', 'bench_model.cpp', 'bench_point.cpp',
  'decoder.cpp', 'expert_plans.cpp', 'forecast.cpp', 'generate.cpp',
  'latent.cpp', 'loader.cpp', 'pipeline.cpp', 'plan.cpp', 'planner.cpp', 'reference.cpp', 'sizing.cpp', 'sizing_memory.cpp',
  'stage.cpp', 'stage_layouts.cpp', 'step.cpp', 'step_attention.cpp', 'step_experts.cpp',
)
headers = files(
  'attention_plan.hpp', 'bench.hpp', 'bench_model.hpp', 'bench_plan.hpp', 'bench_point.hpp',
  'decoder.hpp', 'expert_plans.hpp', 'generate.hpp', 'held.hpp', 'memo.hpp',
  'operators.hpp', 'pipeline.hpp', 'plan.hpp', 'planner.hpp', 'reference.hpp', 'sizing.hpp', 'stage.hpp',
  'stage_layouts.hpp', 'step.hpp',
)
