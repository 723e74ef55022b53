#pragma once

#include "kernbench/kernels/attention/scheme.hpp"
#include "kernbench/study/bench.hpp"

namespace kernbench {

namespace attention {

/// A Scheme as a panel.
struct Variant {
  std::string name;
  Scheme scheme;
  std::string summary{};
  std::vector<NamedValue> defaults{};
  bool on_request = false;
};

}  // namespace attention

/// Adds gqa-prefill, gqa-decode, gqa-llama70b and gqa-long-context; see docs/attention.md. The first two also get the
/// panels `more`.
void add_attention_benches(BenchRegistry& benches, const std::vector<attention::Variant>& more = {});

}  // namespace kernbench
