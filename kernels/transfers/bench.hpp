#pragma once

#include "kernbench/study/bench.hpp"

namespace kernbench {

/// `transfers`, which replays a file of DMA commands.
void add_transfers_bench(BenchRegistry& benches);

}  // namespace kernbench
