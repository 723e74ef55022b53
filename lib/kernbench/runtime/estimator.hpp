// Internal: not installed.
#pragma once

#include <functional>
#include <optional>

#include "kernbench/runtime/context_options.hpp"
#include "kernbench/runtime/extrapolation.hpp"

namespace kernbench::detail {

/// Runs a launch from rest, with these cuts or in full.
using SampleRun = std::function<Sample(const std::optional<Cuts>&)>;

/// Samples a launch ever less briefly, until fits to its shorter and its longer samples agree or it is cheaper to run
/// it all. The Result has an `estimate`, and its host counters cover all the runs.
Result estimate(const SampleRun& run, const Sampling& settings, Duration elapsed);

}  // namespace kernbench::detail
