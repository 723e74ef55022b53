// Internal: not installed.
#pragma once

#include <Eigen/Core>

#include "kernbench/data/numerics.hpp"

// Everything in this folder is compiled once for each instruction set, in a namespace of that set's name, and with
// Eigen renamed likewise. The linker keeps one copy of each inline function, so none from outside those namespaces may
// be left out of line here. tests/data/check_symbols.sh holds the object files to that.
namespace kernbench::detail::KERNBENCH_SET {

namespace simd = Eigen::internal;

/// The widest vector of T.
template <class T>
using PacketOf = typename simd::packet_traits<T>::type;
template <class T>
inline constexpr Index lanes_of = simd::packet_traits<T>::size;

using Packet = PacketOf<float>;
inline constexpr Index lanes = lanes_of<float>;
static_assert(max_lanes % lanes == 0);

template <class T>
PacketOf<T> load(const T* from) {
  return simd::ploadu<PacketOf<T>>(from);
}
template <class T>
void store(T* to, const PacketOf<T>& values) {
  simd::pstoreu(to, values);
}
inline Packet splat(float value) { return simd::pset1<Packet>(value); }

inline Index least(Index a, Index b) { return a < b ? a : b; }

}  // namespace kernbench::detail::KERNBENCH_SET
