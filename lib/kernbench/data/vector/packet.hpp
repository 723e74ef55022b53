// Internal: not installed.
#pragma once

#include <Eigen/Core>

#include "kernbench/data/numerics.hpp"

// Everything in this folder is compiled once for each instruction set, in a namespace of that set's name, and with
// Eigen renamed likewise. The linker keeps one copy of each inline function, so none from outside those namespaces may
// be left out of line here. tests/data/check_symbols.sh holds the object files to that.
namespace kernbench::detail::KERNBENCH_SET {

namespace simd = Eigen::internal;

/// The widest vector of floats.
using Packet = simd::packet_traits<float>::type;
inline constexpr Index lanes = simd::packet_traits<float>::size;
static_assert(max_lanes % lanes == 0);

inline Packet load(const float* from) { return simd::ploadu<Packet>(from); }
inline void store(float* to, const Packet& values) { simd::pstoreu(to, values); }
inline Packet splat(float value) { return simd::pset1<Packet>(value); }

inline Index least(Index a, Index b) { return a < b ? a : b; }

}  // namespace kernbench::detail::KERNBENCH_SET
