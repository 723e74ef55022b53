#pragma once

#include <cstddef>
#include <cstdint>

namespace kernbench {

/// When an operation of a composite command acts.
enum class Scope : std::uint8_t {
  /// On each K tile's partial product, as it is added.
  k_tile,
  /// Once on each output tile, after its last K tile and before it is stored.
  output_tile,
};

inline constexpr std::size_t max_epilogue_ops = 6;

}  // namespace kernbench
