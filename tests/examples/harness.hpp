#pragma once

#include <vector>

#include "kernbench/data/verify.hpp"
#include "kernbench/kernbench.hpp"
#include "support/check.hpp"

namespace kernbench::test {

/// A plain run, and two under the sanitizer with different jitter.
inline std::vector<ContextOptions> checked_runs() {
  return {{}, {.sanitize = true, .jitter = 1}, {.sanitize = true, .jitter = 2}};
}

inline DPPolicy rows_over(Index pes) { return {.pe = Split::row_wise, .num_pes = pes}; }
inline DPPolicy copies_on(Index pes) { return {.num_pes = pes}; }

}  // namespace kernbench::test
