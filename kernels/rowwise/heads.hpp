#pragma once

// The layouts that row-wise operators need, and checks for them.

#include <string_view>

#include "kernbench/runtime/tensor.hpp"

namespace kernbench::rowwise {

/// Whether every PE holds whole heads of the matrix, each `width` columns wide.
bool has_whole_heads(const Sharding& sharding, Index width);
/// Throws InputError unless it does, and is not partial sums.
void require_whole_heads(const Tensor& tensor, Index width, std::string_view role);

// A kernel's own checks, since it may be awaited without its launch.
void require_whole_heads(const TensorRef& shard, Index width, std::string_view role);
void require_whole_vector(const TensorRef& shard, std::string_view role);

/// All of a vector of `size`, on each PE that holds anything of `leader`.
Sharding whole_vector_beside(const Sharding& leader, Index size);
/// A vector with an element for each row of `leader`, on the PEs that hold that row.
Sharding rows_vector_beside(const Sharding& leader);

/// The sets of PEs that together hold the same rows of `x`, each column once. Throws InputError if there are none.
std::vector<std::vector<PeId>> row_teams(const Sharding& x, std::string_view role = "x");

}  // namespace kernbench::rowwise
