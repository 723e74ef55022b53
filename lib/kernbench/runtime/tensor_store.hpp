#pragma once

#include <deque>
#include <functional>
#include <unordered_map>

#include "kernbench/data/memory_store.hpp"
#include "kernbench/runtime/placement.hpp"

namespace kernbench::detail {

/// A Context's tensors: their places in the HBM slices, and their copies to and from the host.
class TensorStore {
 public:
  explicit TensorStore(const Topology& topology) : topology_(topology) {}

  /// Throws InputError, naming the tensor, if the placement is wrong or a slice is full.
  const TensorInfo& allocate(const Shape& shape, DType dtype, const Placement& placement, std::string name);

  /// Replicas share one copy on the host.
  void fill(const TensorInfo& tensor, const std::function<HostArray(const Region&)>& contents, MemoryStore& memory);
  static HostArray gather(const TensorInfo& tensor, Index replica, const MemoryStore& memory);

  [[nodiscard]] bool owns(const TensorInfo& tensor) const;
  /// Of the tensor with this `View::owner`.
  [[nodiscard]] std::string name_of(std::uint32_t owner) const;

 private:
  const Topology& topology_;
  std::deque<TensorInfo> tensors_;
  std::unordered_map<PeId, Bytes> used_;
  double host_bytes_ = 0;
};

/// The shape of `region` of a tensor of shape `whole`.
Shape shape_of(const Region& region, const Shape& whole);

}  // namespace kernbench::detail
