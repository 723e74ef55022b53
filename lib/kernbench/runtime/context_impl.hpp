// Internal: not installed.
#pragma once

#include <memory>
#include <vector>

#include "kernbench/runtime/context.hpp"
#include "kernbench/runtime/shortcuts.hpp"

namespace kernbench {

/// The layers that a Context joins.
struct Context::Impl {
  Impl(const Topology& machine_topology, const ContextOptions& context_options);

  /// Runs `launch`, or inside `overlap` queues it.
  Result submit(detail::Launch launch);
  Result run(detail::Batch& batch);
  /// Those that want detail, for the host's own doings.
  const std::vector<Observer*>& watchers();
  void require_values(std::string_view what) const;
  void require_idle(std::string_view what) const;
  /// For what would have to come between two launches.
  void require_at_rest(std::string_view what) const;

  Topology topology;
  ContextOptions options;
  std::shared_ptr<const CostModel> cost;
  detail::Wiring wiring{topology};
  detail::TensorStore tensors{topology};
  MemoryStore memory;
  std::unique_ptr<DataExecutor> executor;
  std::unique_ptr<Observer> sanitizer;
  std::vector<std::unique_ptr<Observer>> attached;
  detail::Rig::Setting setting{topology, options, *cost, wiring, tensors, attached};
  detail::Rig rig{setting, executor.get()};
  detail::Shortcuts shortcuts{setting, rig};
  bool launching = false;

  /// What `Context::overlap` has been given so far.
  struct Overlap {
    detail::Batch batch;
    std::vector<Tensor> freed{};
  };
  Overlap* overlap = nullptr;
};

}  // namespace kernbench
