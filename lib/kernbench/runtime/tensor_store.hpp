// Internal: not installed.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "kernbench/data/memory_store.hpp"
#include "kernbench/runtime/placement.hpp"
#include "kernbench/tl/tensor_ref.hpp"

namespace kernbench::detail {

/// A Context's tensors: their places in the HBM slices and shared memories, and their copies to and from the host.
/// Every shard starts on a burst, and in a shared memory in a bank that its PE decides, so no time depends on where it
/// lies.
class TensorStore {
 public:
  explicit TensorStore(const Topology& topology);

  /// Throws InputError, naming the tensor, if the placement is wrong or a slice is full.
  const TensorInfo& allocate(const Shape& shape, DType dtype, const Placement& placement, std::string name);
  /// A view goes alone, and a tensor with its views.
  void free(const TensorInfo& tensor);

  /// Replicas share one copy on the host. Terms after the first are zero.
  void fill(const TensorInfo& tensor, const std::function<HostArray(const Region&)>& contents, MemoryStore& memory);
  static HostArray gather(const TensorInfo& tensor, Index replica, const MemoryStore& memory);

  /// Of the tensor with this `View::owner`.
  [[nodiscard]] std::string name_of(std::uint32_t owner) const;

 private:
  struct Entry {
    std::unique_ptr<TensorInfo> tensor;
    double host_bytes = 0;
  };

  PhysAddr place(const TensorInfo& tensor, MemoryId memory, PeId pe, Bytes bytes);
  void give_back(const TensorInfo& tensor);

  const Topology& topology_;
  /// Shards are whole multiples of it.
  Bytes granule_;
  /// By `View::owner`, which is used again once its tensor is freed. 0 stands for raw addresses.
  std::vector<Entry> entries_{1};
  std::vector<std::uint32_t> spare_owners_;
  Index made_ = 0;
  /// By the first address of each slice and shared memory: where each free gap begins and ends, in rising order.
  std::unordered_map<std::uint64_t, std::vector<Bytes>> gaps_;
  double host_bytes_ = 0;
};

/// The shape of `region` of a tensor of shape `whole`.
Shape shape_of(const Region& region, const Shape& whole);

}  // namespace kernbench::detail
