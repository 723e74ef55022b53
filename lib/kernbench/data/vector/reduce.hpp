// Internal: not installed.
#pragma once

#include "kernbench/data/vector/functions.hpp"

namespace kernbench::detail::KERNBENCH_SET {

struct Sum {
  static constexpr float identity = 0;
  static Packet combine(const Packet& a, const Packet& b) { return simd::padd(a, b); }
};

/// NaN is the identity, since `larger` passes over it.
struct Max {
  static constexpr float identity = __builtin_nanf("");
  static Packet combine(const Packet& a, const Packet& b) { return larger(a, b); }
};

struct Min {
  static constexpr float identity = __builtin_nanf("");
  static Packet combine(const Packet& a, const Packet& b) { return smaller(a, b); }
};

/// Folds a row into one vector. Long rows go by halves, so that a sum's error grows only with the length's logarithm.
template <class Reduction>
Packet fold_row(const float* in, Index count) {  // NOLINT(misc-no-recursion)
  if (count > 64 * lanes) {
    const Index half = count / (2 * lanes) * lanes;
    return Reduction::combine(fold_row<Reduction>(in, half), fold_row<Reduction>(in + half, count - half));
  }
  Packet even = splat(Reduction::identity);
  Packet odd = even;
  Index i = 0;
  for (; i + 2 * lanes <= count; i += 2 * lanes) {
    even = Reduction::combine(even, load(in + i));
    odd = Reduction::combine(odd, load(in + i + lanes));
  }
  for (; i < count; i += lanes) {
    Reals rest = Reals::Constant(Reduction::identity);
    for (Index lane = 0; lane < least(lanes, count - i); ++lane) rest.data()[lane] = in[i + lane];
    even = Reduction::combine(even, packet_of(rest));
  }
  return Reduction::combine(even, odd);
}

/// A RowReduction. It takes `lanes` rows at once, and transposes their vectors to finish them side by side.
template <class Reduction>
void reduce_rows(const float* in, Index rows, Index cols, Index pitch, float* out) {
  for (Index first = 0; first < rows; first += lanes) {
    const Index count = least(lanes, rows - first);
    simd::PacketBlock<Packet> square;
    for (Index i = 0; i < lanes; ++i) {
      square.packet[i] = i < count ? fold_row<Reduction>(in + (first + i) * pitch, cols) : splat(0);
    }
    simd::ptranspose(square);
    for (Index width = lanes / 2; width > 0; width /= 2) {
      for (Index i = 0; i < width; ++i) {
        square.packet[i] = Reduction::combine(square.packet[i], square.packet[i + width]);
      }
    }
    const Reals results = reals_of(square.packet[0]);
    for (Index i = 0; i < count; ++i) out[first + i] = results.data()[i];
  }
}

}  // namespace kernbench::detail::KERNBENCH_SET
