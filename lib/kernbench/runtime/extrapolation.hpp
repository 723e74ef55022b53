// Internal: not installed.
#pragma once

#include <span>
#include <vector>

#include "kernbench/runtime/result.hpp"
#include "kernbench/tl/census.hpp"

// From runs with their marked loops cut short to the whole launch. Times and counts are fitted to the rounds that were
// run, as a constant and a cost for each round of each loop.

namespace kernbench::detail {

struct Sample {
  Result result;
  Census census;
  /// How many PEs each one that ran stands for.
  std::unordered_map<PeId, Index> copies{};
};

using Samples = std::span<const Sample* const>;

/// The rounds of all loops on all PEs, as a measure of what a run costs the host.
double rounds_of(const Sample& sample, Census::Amount Census::Tally::*amount);

/// The latency is that of the PE that ends last. Each is fitted by itself, since the fullest need not be the last in a
/// short run. The first sample is the shortest, and the last the longest.
Result fitted_result(Samples samples);

/// How far from `latency` other fair fits to the samples lie.
double spread_ns(Samples samples, Duration latency);

}  // namespace kernbench::detail
