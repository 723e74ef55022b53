// Internal: not installed.
#pragma once

#include <functional>
#include <utility>
#include <vector>

#include "kernbench/analysis/step_tree.hpp"
#include "kernbench/ops/observer.hpp"

namespace kernbench {

/// Follows the parents of a launch's last Step back to the launch's start.
class CriticalPath : public Observer {
 public:
  /// Gives every Step so far that a later one may have as its parent, or that may be the launch's last.
  using Causes = std::function<std::vector<StepId>()>;

  /// With `causes`, its memory follows how much is under way at once. Without, it keeps all of a launch's Steps.
  explicit CriticalPath(Causes causes = {}) : causes_(std::move(causes)) {}

  /// Of the launch that last ended. Time that no Step covers, such as a harness's own wait, goes to `launch`.
  [[nodiscard]] const Explanation& explanation() const { return explanation_; }

  [[nodiscard]] bool wants_detail() const override { return true; }
  void on_launch_begin(std::string_view kernel, Time now) override;
  void on_launch_end(Time now, StepId last) override;
  void on_step(const Step& step) override;

 private:
  /// Few enough to stay in the host's cache until they are pruned.
  static constexpr std::size_t steps_between_prunings = 8192;

  Causes causes_;
  Time begin_{};
  detail::StepTree steps_;
  std::size_t prune_at_ = steps_between_prunings;
  Explanation explanation_ = detail::StepTree{}.explain(0, {});
};

}  // namespace kernbench
