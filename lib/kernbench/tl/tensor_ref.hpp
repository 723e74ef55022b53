#pragma once

#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "kernbench/base/handle.hpp"
#include "kernbench/tl/sharding.hpp"
#include "kernbench/tl/viewable.hpp"

namespace kernbench {

namespace detail {

/// Where a tensor's parts are. Its Context owns it, or for a view the tensor that it shows.
struct TensorInfo {
  std::string name;
  DType dtype = DType::f32;
  Sharding sharding;
  /// One for each part.
  std::vector<View> views{};
  /// Stands for its Context.
  const Topology* machine = nullptr;
  /// Null unless this is a view.
  TensorInfo* base = nullptr;
  /// Whether its columns are the rows in memory.
  bool transposed = false;
  /// Its views, by their region and whether they are transposed.
  std::map<std::pair<Region, bool>, std::unique_ptr<TensorInfo>> shown{};
  Anchor<TensorInfo> anchor{this};

  [[nodiscard]] const View& view_of(const Part& part) const { return views[&part - sharding.parts().data()]; }
};

inline constexpr const char* tensor_is_gone = "a tensor that was freed, or whose Context is gone";

}  // namespace detail

/// Data in HBM: a kernel's view of one PE's shard of a tensor, or of a raw address.
class TensorRef : public detail::Viewable<TensorRef> {
 public:
  TensorRef() = default;
  explicit TensorRef(const View& view, detail::Handle<detail::TensorInfo> tensor = {})
      : Viewable(view), tensor_(tensor) {}
  /// `pe`'s shard, which is empty if it holds none.
  TensorRef(const detail::TensorInfo& tensor, PeId pe);

  /// The whole shard that `pe` holds of the same tensor, which must have one. Loads and stores reach it over the
  /// fabric.
  [[nodiscard]] TensorRef on(PeId pe, SourceLine line = {}) const;
  /// Where this view's first element is along `axis` of the whole tensor.
  [[nodiscard]] Index offset(Index axis, SourceLine line = {}) const;
  [[nodiscard]] Shape whole_shape(SourceLine line = {}) const;
  /// Which rows and columns of the tensor this shard holds. Throws Fault for a view of a part of it.
  [[nodiscard]] const Part& part(SourceLine line = {}) const;
  [[nodiscard]] const Sharding& sharding(SourceLine line = {}) const { return info(line).sharding; }

  [[nodiscard]] detail::Handle<detail::TensorInfo> handle() const { return tensor_; }

 private:
  [[nodiscard]] const detail::TensorInfo& info(SourceLine line) const;

  detail::Handle<detail::TensorInfo> tensor_;
  PeId pe_ = 0;
};

}  // namespace kernbench
