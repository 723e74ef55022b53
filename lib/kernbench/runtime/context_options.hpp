#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>

#include "kernbench/hardware/cost_model.hpp"

namespace kernbench {

/// Where a launch that never ends is stopped.
struct Limits {
  Index events = 2'000'000'000;
  Duration time = std::chrono::hours{1};
};

struct ContextOptions {
  /// False is a timing-only run: the same times, with no tensor contents made or computed.
  bool values = true;
  /// Host threads that compute values. Results do not depend on it.
  Index threads = 1;
  /// Fails a launch that reads memory never written, or races on HBM.
  bool sanitize = false;
  /// A seed for random delays, which shake out kernels that depend on timing.
  std::optional<std::uint64_t> jitter{};
  /// Fills `Result::explanation` and `Result::links`.
  bool explain = false;
  Limits limits{};
  /// Null means CostModel itself.
  std::shared_ptr<const CostModel> cost_model{};
};

}  // namespace kernbench
