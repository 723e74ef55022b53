// Internal: not installed.
#pragma once

#include <cstdint>
#include <limits>

#include "kernbench/data/vector/packet.hpp"

// Each element type as its stored `Bits`, with `decode` to f32 and `encode` from it. Reals round to nearest, ties to
// even. The functions have no branches, so that the compiler vectorises loops over them.
namespace kernbench::detail::KERNBENCH_SET {

inline std::uint32_t bits_of(float value) { return __builtin_bit_cast(std::uint32_t, value); }
inline float float_of(std::uint32_t bits) { return __builtin_bit_cast(float, bits); }

inline constexpr std::uint32_t sign_bit = 0x8000'0000U;
inline constexpr std::uint32_t infinity_bits = 0x7F80'0000U;

/// Drops the low `count` bits, rounding to nearest even.
inline std::uint32_t round_off(std::uint32_t bits, std::uint32_t count) {
  return (bits + (1U << (count - 1)) - 1 + ((bits >> count) & 1U)) >> count;
}

struct F32 {
  using Bits = float;
  static float decode(Bits bits) { return bits; }
  static Bits encode(float value) { return value; }
};

struct F16 {
  using Bits = std::uint16_t;
  static float decode(Bits bits) { return static_cast<float>(Eigen::numext::bit_cast<Eigen::half>(bits)); }
  static Bits encode(float value) { return Eigen::numext::bit_cast<Bits>(Eigen::half(value)); }
};

struct BF16 {
  using Bits = std::uint16_t;
  static float decode(Bits bits) { return float_of(std::uint32_t{bits} << 16U); }
  static Bits encode(float value) {
    constexpr std::uint32_t quiet = 0x40;
    const std::uint32_t bits = bits_of(value);
    return static_cast<Bits>((bits & ~sign_bit) > infinity_bits ? (bits >> 16U) | quiet : round_off(bits, 16));
  }
};

/// e4m3. It has no infinity, so it saturates at 448, as Triton's conversion does.
struct F8 {
  using Bits = std::uint8_t;
  static constexpr std::uint32_t nan = 0x7F;
  static constexpr std::uint32_t largest = 0x7E;
  static constexpr std::uint32_t first_normal = 0x08;
  /// f32 has 20 more bits of fraction, and an exponent bias of 127 in place of 7.
  static constexpr std::uint32_t shift = 20;
  static constexpr std::uint32_t rebias = (127U - 7U) << 3U;

  static float decode(Bits bits) {
    const std::uint32_t size = bits & nan;
    const std::uint32_t small = bits_of(static_cast<float>(static_cast<std::int32_t>(size)) * 0x1p-9F);
    const std::uint32_t finite = size < first_normal ? small : (size + rebias) << shift;
    return float_of((size == nan ? ~sign_bit : finite) | ((std::uint32_t{bits} << 24U) & sign_bit));
  }
  static Bits encode(float value) {
    const std::uint32_t size = bits_of(value) & ~sign_bit;
    // The last place of 2^14 is worth 2^-9, the spacing of the subnormals, so the addition does the rounding.
    const std::uint32_t small = bits_of(float_of(size) + 0x1p14F) - bits_of(0x1p14F);
    const std::uint32_t rounded = size < bits_of(0x1p-6F) ? small : round_off(size, shift) - rebias;
    const std::uint32_t finite = rounded < largest ? rounded : largest;
    return static_cast<Bits>((size > infinity_bits ? nan : finite) | ((bits_of(value) & sign_bit) >> 24U));
  }
};

/// Truncates and saturates; NaN gives 0.
template <class T>
struct Integer {
  using Bits = T;
  static constexpr T low = std::numeric_limits<T>::min();
  static constexpr T high = std::numeric_limits<T>::max();

  static float decode(Bits bits) { return static_cast<float>(bits); }
  static Bits encode(float value) {
    constexpr auto limit = -static_cast<float>(low);
    const auto inside = static_cast<T>(value > -limit && value < limit ? value : 0.0F);
    const T capped = value >= limit ? high : inside;
    return value <= -limit ? low : capped;
  }
};

/// Calls `visit` with the format of `dtype`.
template <class Visit>
void with_format(DType dtype, Visit visit) {
  switch (dtype) {
    case DType::f32: return visit(F32{});
    case DType::f16: return visit(F16{});
    case DType::bf16: return visit(BF16{});
    case DType::f8: return visit(F8{});
    case DType::i8: return visit(Integer<std::int8_t>{});
    case DType::i32: return visit(Integer<std::int32_t>{});
  }
}

/// `lanes` consecutive elements.
template <class Format>
Packet decode_packet(Format /*format*/, const typename Format::Bits* from) {
  Eigen::Array<float, lanes, 1> values;
#pragma GCC unroll 1  // Unrolled first, it would not be vectorised.
  for (Index lane = 0; lane < lanes; ++lane) values.data()[lane] = Format::decode(from[lane]);
  return load(values.data());
}

template <class Format>
void encode_packet(Format /*format*/, const float* __restrict from, typename Format::Bits* __restrict to) {
#pragma GCC unroll 1
  for (Index lane = 0; lane < lanes; ++lane) to[lane] = Format::encode(from[lane]);
}

inline Packet decode_packet(F32 /*format*/, const float* from) { return load(from); }
inline void encode_packet(F32 /*format*/, const float* from, float* to) { store(to, load(from)); }

// Eigen's casts of half precision are not vectorised, and are ten times slower than these instructions.
// NOLINTBEGIN(portability-simd-intrinsics, *-reinterpret-cast)
#if defined(EIGEN_VECTORIZE_AVX512)
inline Packet decode_packet(F16 /*format*/, const std::uint16_t* from) {
  return _mm512_cvtph_ps(_mm256_loadu_si256(reinterpret_cast<const __m256i_u*>(from)));
}
inline void encode_packet(F16 /*format*/, const float* from, std::uint16_t* to) {
  _mm256_storeu_si256(reinterpret_cast<__m256i_u*>(to), _mm512_cvtps_ph(load(from), _MM_FROUND_TO_NEAREST_INT));
}
#elif defined(EIGEN_VECTORIZE_AVX) && defined(__F16C__)
inline Packet decode_packet(F16 /*format*/, const std::uint16_t* from) {
  return _mm256_cvtph_ps(_mm_loadu_si128(reinterpret_cast<const __m128i_u*>(from)));
}
inline void encode_packet(F16 /*format*/, const float* from, std::uint16_t* to) {
  _mm_storeu_si128(reinterpret_cast<__m128i_u*>(to), _mm256_cvtps_ph(load(from), _MM_FROUND_TO_NEAREST_INT));
}
#endif
// NOLINTEND(portability-simd-intrinsics, *-reinterpret-cast)

}  // namespace kernbench::detail::KERNBENCH_SET
