#pragma once

#include <cstdint>
#include <string>
#include <unordered_map>
#include <vector>

#include "kernbench/tl/viewable.hpp"

namespace kernbench {

/// Part of a tensor. For a vector, `rows` are its elements and `cols` is `{0, 1}`.
struct Region {
  Range rows{};
  Range cols{0, 1};

  auto operator<=>(const Region&) const = default;
};

/// A region of a tensor that one PE's slice holds, row after row.
struct Shard {
  PeId pe = 0;
  Region region{};
};

namespace detail {

/// Where a tensor's shards are. Its Context owns it.
struct TensorInfo {
  std::string name;
  Shape shape;
  DType dtype = DType::f32;
  std::vector<Shard> shards;
  /// One for each shard.
  std::vector<View> views;
  std::unordered_map<PeId, std::size_t> shard_of_pe;
};

}  // namespace detail

/// Data in HBM: a kernel's view of one PE's shard of a tensor, or of a raw address.
class TensorRef : public detail::Viewable<TensorRef> {
 public:
  TensorRef() = default;
  explicit TensorRef(const View& raw) : Viewable(raw) {}
  /// `pe`'s shard, which is empty if it holds none.
  TensorRef(const detail::TensorInfo& tensor, PeId pe);

  /// The whole shard that `pe` holds of the same tensor, which must have one. Loads and stores reach it over the
  /// fabric.
  [[nodiscard]] TensorRef on(PeId pe, SourceLine line = {}) const;

  /// Where this view's first element is along `axis` of the whole tensor.
  [[nodiscard]] Index offset(Index axis) const;
  [[nodiscard]] Shape whole_shape() const { return tensor_ != nullptr ? tensor_->shape : shape(); }

 private:
  const detail::TensorInfo* tensor_ = nullptr;
  PeId pe_ = 0;
};

}  // namespace kernbench
