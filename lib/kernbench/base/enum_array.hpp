#pragma once

#include <array>
#include <cstddef>

namespace kernbench {

/// One `T` for each value of an enumeration that counts from 0.
template <class Enum, class T, std::size_t Size>
struct EnumArray {
  constexpr T& operator[](Enum key) { return values[static_cast<std::size_t>(key)]; }
  constexpr const T& operator[](Enum key) const { return values[static_cast<std::size_t>(key)]; }
  bool operator==(const EnumArray&) const = default;

  std::array<T, Size> values{};
};

}  // namespace kernbench
