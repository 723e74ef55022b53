#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "kernbench/analysis/critical_path.hpp"
#include "kernbench/analysis/sanitizer.hpp"
#include "kernbench/data/data_executor.hpp"
#include "kernbench/runtime/context.hpp"
#include "kernbench/runtime/tensor_store.hpp"
#include "kernbench/tl/runner.hpp"

namespace kernbench {

/// The layers that a Context joins.
struct Context::Impl : Observer {
  Impl(const Topology& machine_topology, const ContextOptions& context_options);
  ~Impl() override;

  void on_op(const Op& op) override { counts.add(op); }

  /// Runs `main` to its end as one launch, and checks and measures it.
  Result launch(std::string_view name, Task<> main);

  void require_values(std::string_view what) const;
  void require_idle(std::string_view what) const;

  Topology topology;
  ContextOptions options;
  std::shared_ptr<const CostModel> cost;
  Simulation sim;
  detail::Reporter reporter{sim};
  detail::Wiring wiring{topology};
  detail::TensorStore tensors{topology};
  MemoryStore memory;
  std::unique_ptr<DataExecutor> executor;
  std::optional<Sanitizer> sanitizer;
  std::optional<CriticalPath> critical_path;
  std::vector<std::unique_ptr<Observer>> attached;
  Counts counts;
  std::optional<detail::Machine> machine;
  detail::Runner runner;
  bool launching = false;

 private:
  template <class Call>
  void notify(Call call) {
    for (const auto& observer : attached) call(*observer);
    for (Observer* observer : reporter.observers()) call(*observer);
  }

  void build_machine();
  Task<> run_main(Task<> main, std::optional<StepId>& last_step);
  void simulate(const std::optional<StepId>& last_step);
  [[nodiscard]] Result measure(Duration latency);
};

}  // namespace kernbench
