#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <string>

#include "kernbench/base/error.hpp"
#include "kernbench/base/units.hpp"

namespace kernbench {

/// A trivially copyable list of fixed capacity. Unlike a vector, `{a, b}` is safe inside `co_await f(...)`.
template <class T, std::size_t Capacity>
class SmallList {
 public:
  constexpr SmallList() = default;

  template <std::convertible_to<T>... Items>
  requires(sizeof...(Items) <= Capacity) constexpr SmallList(const Items&... items)
      : size_(sizeof...(Items)), items_{T(items)...} {}

  /// Throws InputError when full.
  void push_back(const T& item) {
    if (size_ == Capacity) throw InputError("this list holds at most " + std::to_string(Capacity) + " items");
    items_[size_++] = item;
  }

  [[nodiscard]] constexpr Index size() const { return static_cast<Index>(size_); }
  [[nodiscard]] constexpr bool empty() const { return size_ == 0; }
  constexpr void clear() { size_ = 0; }

  constexpr T& operator[](Index index) { return begin()[index]; }
  constexpr const T& operator[](Index index) const { return begin()[index]; }
  constexpr T* begin() { return items_.data(); }
  constexpr T* end() { return items_.data() + size_; }
  [[nodiscard]] constexpr const T* begin() const { return items_.data(); }
  [[nodiscard]] constexpr const T* end() const { return items_.data() + size_; }

 private:
  std::size_t size_ = 0;
  std::array<T, Capacity> items_{};
};

}  // namespace kernbench
