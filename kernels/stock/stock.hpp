#pragma once

#include "kernbench/study/bench.hpp"

namespace kernbench {

/// The benches of the `kernbench` command. A harness may add its own to them.
BenchRegistry stock_benches();

}  // namespace kernbench
