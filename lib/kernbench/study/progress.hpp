#pragma once

#include <functional>

#include "kernbench/base/units.hpp"

namespace kernbench {

/// How far a run, sweep or search has come. It is reported at the start and after each point, by one thread at a time.
struct Progress {
  Index done = 0;
  Index total = 0;
};
using ProgressListener = std::function<void(Progress)>;

}  // namespace kernbench
