#pragma once

#include "kernbench/kernels/llm/operators.hpp"
#include "kernbench/study/bench.hpp"

namespace kernbench::llm {

/// The bench `llm`.
Bench make_bench();
/// The same on these operators. Give it another name to register it beside the stock one.
Bench make_bench(const Operators& operators);

}  // namespace kernbench::llm
