#pragma once

#include <cstdint>

#include "kernbench/base/units.hpp"

namespace kernbench {

/// SplitMix64. Unlike the standard distributions, it gives the same numbers with every standard library.
class Random {
 public:
  explicit constexpr Random(std::uint64_t seed) : state_(seed) {}

  constexpr std::uint64_t next() {
    std::uint64_t bits = state_ += 0x9E3779B97F4A7C15U;
    bits = (bits ^ (bits >> 30U)) * 0xBF58476D1CE4E5B9U;
    bits = (bits ^ (bits >> 27U)) * 0x94D049BB133111EBU;
    return bits ^ (bits >> 31U);
  }

  /// In `[0, limit)`.
  constexpr Index below(Index limit) { return static_cast<Index>(next() % static_cast<std::uint64_t>(limit)); }
  /// In `[low, high]`.
  constexpr Index between(Index low, Index high) { return low + below(high - low + 1); }
  /// In `[0, 1)`.
  constexpr double uniform() { return static_cast<double>(next() >> 11U) * 0x1p-53; }

 private:
  std::uint64_t state_;
};

}  // namespace kernbench
