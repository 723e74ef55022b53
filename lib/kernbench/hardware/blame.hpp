#pragma once

#include "kernbench/hardware/max_min.hpp"
#include "kernbench/ops/step.hpp"

namespace kernbench::detail {

/// A Share of Links whose time can be charged to those that limit its rate, for the critical path.
class BlamedShare : public Share {
 public:
  /// Before it starts: the time that it takes will be added to the `time` and `tied` of `limits`.
  void track_limits(Step& limits) { limits_ = &limits; }
  [[nodiscard]] bool tracks_limits() const { return limits_ != nullptr; }
  /// Charges the time since the last call to what limited it, and looks again at what does.
  void charge(Time now);

 private:
  Step* limits_ = nullptr;
  unsigned limiting_kinds_ = 0;
  Time charged_until_{};
};

/// Charges the BlamedShares of Links whose rates may have changed.
void review_limits(std::span<Capacity* const> links, Time now);

}  // namespace kernbench::detail
