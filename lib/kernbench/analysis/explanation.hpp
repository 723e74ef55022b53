#pragma once

#include <string>
#include <vector>

#include "kernbench/ops/step.hpp"

namespace kernbench {

/// The chain of operations and waits that set a launch's latency.
struct Explanation {
  struct Line {
    /// "kernels/gemm/blocked.cpp:42".
    std::string where;
    /// What the line issued: "dma_read", "exp".
    std::string label;
    Duration time{};
  };

  /// Sums to the latency.
  ResourceTimes by_resource{};
  /// Longest first.
  std::vector<Line> by_line;
  ResourceKind bottleneck = ResourceKind::launch;
  /// One plain sentence that names the bottleneck.
  std::string sentence;
};

}  // namespace kernbench
