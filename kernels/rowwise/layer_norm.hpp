#pragma once

#include "kernbench/kernbench.hpp"

namespace kernbench::rowwise {

/// `out = (x - mean(x)) / sqrt(variance(x) + epsilon) * weight + bias` in f32, over each row. Each PE of `out` holds
/// whole rows, the same ones of `x`, and all of both vectors. `out` may be `x`. Throws InputError for other layouts,
/// and KernelError unless a row fits scratch beside the vectors.
Result layer_norm(Context& ctx, const Tensor& x, const Tensor& weight, const Tensor& bias, const Tensor& out,
                  double epsilon = 1e-5);
Task<> layer_norm_kernel(TLContext& tl, TensorRef x, TensorRef weight, TensorRef bias, TensorRef out,
                         double epsilon = 1e-5);
std::vector<double> layer_norm_reference(const HostArray& x, const HostArray& weight, const HostArray& bias,
                                         double epsilon = 1e-5);

}  // namespace kernbench::rowwise
