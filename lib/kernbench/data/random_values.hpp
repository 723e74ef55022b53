// Internal: not installed.
#pragma once

#include <cstdint>
#include <span>

#include "kernbench/base/units.hpp"

namespace kernbench::detail {

/// Elements `first` onwards of the sequence that `seed` names. Each depends on the seed and its own position alone.
void fill_normal(std::span<float> out, std::uint64_t seed, Index first);
/// The same, with whole numbers from -127 to 127.
void fill_small_integers(std::span<float> out, std::uint64_t seed, Index first);

}  // namespace kernbench::detail
