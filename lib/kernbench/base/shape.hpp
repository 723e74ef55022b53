#pragma once

#include <array>
#include <cstddef>
#include <span>
#include <string>

#include "kernbench/base/units.hpp"

namespace kernbench {

/// Sizes of up to four axes, outermost first. No axes is a scalar. Device tensors and tiles use at most two.
class Shape {
 public:
  static constexpr Index max_rank = 4;
  static constexpr Index max_elements = Index{1} << 48;

  // Plain constructors: g++ 12 cannot compile an initializer_list inside `co_await f(...)`.
  constexpr Shape() = default;
  constexpr Shape(Index a) : sizes_{a}, rank_(1) {}
  constexpr Shape(Index a, Index b) : sizes_{a, b}, rank_(2) {}
  constexpr Shape(Index a, Index b, Index c) : sizes_{a, b, c}, rank_(3) {}
  constexpr Shape(Index a, Index b, Index c, Index d) : sizes_{a, b, c, d}, rank_(4) {}

  /// Throws InputError for more than `max_rank` axes.
  static Shape of(std::span<const Index> sizes);

  [[nodiscard]] constexpr Index rank() const { return rank_; }
  /// An axis past the rank has size 0.
  [[nodiscard]] constexpr Index operator[](Index axis) const { return sizes_.at(static_cast<std::size_t>(axis)); }
  [[nodiscard]] constexpr const Index* begin() const { return sizes_.data(); }
  [[nodiscard]] constexpr const Index* end() const { return sizes_.data() + rank_; }

  /// The number of elements. Throws InputError for a negative size or more than `max_elements`.
  [[nodiscard]] Index size() const;

  constexpr bool operator==(const Shape&) const = default;

 private:
  std::array<Index, max_rank> sizes_{};
  Index rank_ = 0;
};

/// "[32, 64]".
std::string to_string(const Shape& shape);

}  // namespace kernbench
