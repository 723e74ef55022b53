#pragma once

#include <cstdint>
#include <variant>
#include <vector>

#include "kernbench/tl/tensor_ref.hpp"

namespace kernbench {

enum class Split : std::uint8_t { replicate, row_wise, column_wise };

/// Splits a tensor level by level over the first `num_sips` SIPs, their first `num_cubes` cubes and those cubes'
/// first `num_pes` PEs. Where a split does not divide, the first shards get one more; a shard may be empty.
struct DPPolicy {
  Split sip = Split::replicate;
  Split cube = Split::replicate;
  Split pe = Split::replicate;
  Index num_sips = 1;
  Index num_cubes = 1;
  Index num_pes = 1;
};

/// Where a tensor goes: a DPPolicy, or a list with at most one shard for each PE. Shards with equal regions are
/// replicas.
class Placement {
 public:
  Placement(const DPPolicy& policy) : rule_(policy) {}
  Placement(std::vector<Shard> shards) : rule_(std::move(shards)) {}

  /// Throws InputError for a shard outside the machine or the tensor, or for part of the tensor that none holds.
  [[nodiscard]] std::vector<Shard> resolve(const Topology& topology, const Shape& shape) const;

 private:
  std::variant<DPPolicy, std::vector<Shard>> rule_;
};

/// All of a vector or matrix.
Region whole_region(const Shape& shape);

}  // namespace kernbench
