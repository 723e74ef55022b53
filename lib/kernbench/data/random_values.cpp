#include "kernbench/data/random_values.hpp"

#include <array>
#include <cmath>

#include "kernbench/base/random.hpp"

namespace kernbench::detail {
namespace {

/// The generator whose next number is element `first` of the seed's sequence.
Random generator_at(std::uint64_t seed, Index first) {
  // SplitMix64's state only counts, in steps of this size.
  constexpr std::uint64_t step = 0x9E3779B97F4A7C15U;
  return Random(Random(seed).next() + static_cast<std::uint64_t>(first) * step);
}

/// Marsaglia and Tsang's ziggurat: layers of equal area cover the bell curve, and 99 draws in 100 fall well inside one,
/// where they cost a multiplication.
class Ziggurat {
 public:
  Ziggurat() {
    constexpr double layer_area = 4.92867323399e-3;
    widths_[0] = layer_area / bell(tail_start);
    widths_[1] = tail_start;
    for (std::size_t i = 2; i < layers; ++i) {
      widths_[i] = std::sqrt(-2 * std::log(layer_area / widths_[i - 1] + bell(widths_[i - 1])));
    }
  }

  /// A standard normal number that depends on `bits` alone.
  [[nodiscard]] double normal(std::uint64_t bits) const {
    Random more(bits);
    for (;; bits = more.next()) {
      const std::size_t layer = bits % layers;
      const double x = static_cast<double>(static_cast<std::int64_t>(bits) >> 11) * 0x1p-52 * widths_[layer];
      if (std::abs(x) < widths_[layer + 1]) return x;
      if (layer == 0) return std::copysign(tail(more), x);
      if (std::lerp(bell(widths_[layer]), bell(widths_[layer + 1]), more.uniform()) < bell(x)) return x;
    }
  }

 private:
  static constexpr std::size_t layers = 256;
  static constexpr double tail_start = 3.6541528853610088;

  static double bell(double x) { return std::exp(-x * x / 2); }

  static double tail(Random& random) {
    for (;;) {
      const double x = -std::log(1 - random.uniform()) / tail_start;
      if (-2 * std::log(1 - random.uniform()) > x * x) return tail_start + x;
    }
  }

  std::array<double, layers + 1> widths_{};
};

}  // namespace

void fill_normal(std::span<float> out, std::uint64_t seed, Index first) {
  static const Ziggurat ziggurat;
  Random generator = generator_at(seed, first);
  for (float& value : out) value = static_cast<float>(ziggurat.normal(generator.next()));
}

void fill_small_integers(std::span<float> out, std::uint64_t seed, Index first) {
  Random generator = generator_at(seed, first);
  for (float& value : out) value = static_cast<float>(generator.between(-127, 127));
}

}  // namespace kernbench::detail
