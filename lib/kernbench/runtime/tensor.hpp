#pragma once

#include <string>
#include <vector>

#include "kernbench/tl/tensor_ref.hpp"

namespace kernbench {

/// A vector or matrix in the machine's HBM. A cheap handle, valid while its Context lives.
/// A kernel receives it as a TensorRef to its own PE's shard.
class Tensor {
 public:
  Tensor() = default;
  explicit Tensor(const detail::TensorInfo& info) : info_(&info) {}

  [[nodiscard]] const std::string& name() const { return info().name; }
  [[nodiscard]] const Shape& shape() const { return info().shape; }
  [[nodiscard]] DType dtype() const { return info().dtype; }
  [[nodiscard]] const std::vector<Shard>& shards() const { return info().shards; }
  /// `pe`'s shard, which is empty if it holds none.
  [[nodiscard]] TensorRef on(PeId pe) const { return {info(), pe}; }

  /// False if default-constructed.
  explicit operator bool() const { return info_ != nullptr; }

  [[nodiscard]] const detail::TensorInfo& info() const {
    if (info_ == nullptr) throw InputError("this Tensor is default-constructed; a Context makes tensors");
    return *info_;
  }

 private:
  const detail::TensorInfo* info_ = nullptr;
};

}  // namespace kernbench
