#pragma once

#include <vector>

#include "kernbench/kernbench.hpp"

namespace kernbench::rowwise {

/// `out[r]` is the column of the largest value in row r of `x`, whichever PE holds it; of equals, the first. `out` is
/// i32, and every PE that holds some of a row gets its answer, as `rows_vector_beside` lays it out.
Result argmax(Context& ctx, const Tensor& x, const Tensor& out);
/// `team` is this PE's, of `row_teams`.
Task<> argmax_kernel(TLContext& tl, TensorRef x, TensorRef out, ccl::Group team);
std::vector<double> argmax_reference(const HostArray& x);

}  // namespace kernbench::rowwise
