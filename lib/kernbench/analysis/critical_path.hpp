#pragma once

#include <memory>

#include "kernbench/analysis/explanation.hpp"
#include "kernbench/ops/observer.hpp"

namespace kernbench {

/// Follows the parents of a launch's last Step back to the launch's start.
class CriticalPath : public Observer {
 public:
  CriticalPath();
  ~CriticalPath() override;

  /// Of the launch that last ended. Time that no Step covers, such as a harness's own wait, goes to `launch`.
  [[nodiscard]] Explanation explanation() const;

  [[nodiscard]] bool wants_detail() const override { return true; }
  void on_launch_begin(std::string_view kernel, Time now) override;
  void on_launch_end(Time now, StepId last) override;
  void on_step(const Step& step) override;

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace kernbench
