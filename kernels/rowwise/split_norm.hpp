#pragma once

#include "kernbench/kernels/rowwise/rms_norm.hpp"

namespace kernbench::rowwise {

/// `rms_norm` of whole rows whose columns are split between PEs, which add up their sums of squares. The PEs of `out`
/// that have the same rows hold each column once between them, and each holds the same elements of `x` and its columns'
/// elements of `weight`. `out` may be `x`. Throws InputError for other layouts.
Result split_rms_norm(Context& ctx, const Tensor& x, const Tensor& weight, const Tensor& out, const Norm& norm = {});
/// `team` is this PE's, of `row_teams`, and `widest` the most columns that one of them has.
Task<> split_rms_norm_kernel(TLContext& tl, TensorRef x, TensorRef weight, TensorRef out, ccl::Group team, Index widest,
                             Norm norm = {});

}  // namespace kernbench::rowwise
