#pragma once

// Internal: not installed.

#include <vector>

#include "kernbench/kernels/attention/settings.hpp"
#include "kernbench/study/bench.hpp"

namespace kernbench::attention {

/// Chooses the tile sizes and states the point's facts.
void plan_panel(Point& point, Scheme scheme);
/// Places the inputs, launches, and checks every copy of the output.
Result run_panel(Run& run, Scheme scheme);
std::vector<Tunable> tunables_of(const Point& point, Scheme scheme);

}  // namespace kernbench::attention
