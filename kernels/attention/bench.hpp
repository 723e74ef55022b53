#pragma once

#include "kernbench/study/bench.hpp"

namespace kernbench {

/// Adds gqa-prefill, gqa-decode, gqa-llama70b and gqa-long-context; see docs/attention.md.
void add_attention_benches(BenchRegistry& benches);

}  // namespace kernbench
