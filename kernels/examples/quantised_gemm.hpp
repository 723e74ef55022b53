#pragma once

#include <vector>

#include "kernbench/kernbench.hpp"

namespace kernbench::examples {

struct QuantisedGemmSettings {
  /// Positions along K that share a scale. The last group may be short.
  Index group_size = 128;
};

/// `out[m, n] = sum over k of a[m, k] * b[k, n] * scales[k / group_size, n]`, for i8 `a` and `b`. PEs split the rows of
/// `a` and `out` alike, and each holds all of `b` and `scales`. Throws InputError for other shapes, types or
/// placements.
Result quantised_gemm(Context& ctx, const Tensor& a, const Tensor& b, const Tensor& scales, const Tensor& out,
                      const QuantisedGemmSettings& settings = {});

std::vector<double> quantised_gemm_reference(const HostArray& a, const HostArray& b, const HostArray& scales,
                                             const QuantisedGemmSettings& settings = {});

}  // namespace kernbench::examples
