#pragma once

#include <vector>

#include "kernbench/kernbench.hpp"

namespace kernbench::examples {

struct RmsNormSettings {
  double epsilon = 1e-6;
};

/// `y = x / sqrt(mean(x^2) + epsilon) * weight`, along each row, computed in f32. PEs split the rows of `x` and `y`
/// alike, and each holds all of the vector `weight`. Throws InputError for other shapes or placements.
Result rms_norm(Context& ctx, const Tensor& x, const Tensor& weight, const Tensor& y,
                const RmsNormSettings& settings = {});

std::vector<double> rms_norm_reference(const HostArray& x, const HostArray& weight,
                                       const RmsNormSettings& settings = {});

}  // namespace kernbench::examples
