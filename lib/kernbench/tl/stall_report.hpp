#pragma once

#include <string>

#include "kernbench/tl/runner.hpp"

/// Why a launch has not ended.
namespace kernbench::detail {

/// Whether kernels wait and nothing that could wake them is under way, whatever background coroutines still do.
bool deadlocked(const Runner& runner);

/// A line for each waiting kernel, those of a cycle first, with like PEs folded into one.
std::string describe_waits(const Runner& runner);

/// Throws Fault for the first message that was sent and never received.
void require_all_received(const Machine& machine);

}  // namespace kernbench::detail
