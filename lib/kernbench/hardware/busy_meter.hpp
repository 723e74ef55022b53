#pragma once

#include "kernbench/base/units.hpp"

namespace kernbench::detail {

/// Measures the union of busy intervals, which may overlap.
class BusyMeter {
 public:
  void begin(Time now) {
    if (depth_++ == 0) total_ -= now;
  }
  void end(Time now) {
    if (--depth_ == 0) total_ += now;
  }

  [[nodiscard]] Duration total(Time now) const { return depth_ > 0 ? total_ + now : total_; }

 private:
  Index depth_ = 0;
  Duration total_{};
};

}  // namespace kernbench::detail
