#pragma once

#include "kernbench/kernbench.hpp"

namespace kernbench::rowwise {

/// Where `pick_rows` leaves its result: each row stays on the PEs that have it. Throws InputError for a row outside
/// `x`.
Sharding picked_layout(const Sharding& x, const Positions& rows);

/// Row i of `out` is row `rows[i]` of `x`. Throws InputError unless it has that layout, and `x`'s type.
Result pick_rows(Context& ctx, const Tensor& x, const Positions& rows, const Tensor& out);
Task<> pick_rows_kernel(TLContext& tl, TensorRef x, const Positions& rows, TensorRef out);
std::vector<double> pick_rows_reference(const HostArray& x, const Positions& rows);

}  // namespace kernbench::rowwise
