// Internal: not installed.
#pragma once

#include "kernbench/data/vector/convert.hpp"

// A blocked matrix product on Eigen's packets. Eigen's own would need both operands converted to f32 first, and would
// then copy each again; on tiles this small those passes cost as much as the arithmetic. Here converting is packing.
namespace kernbench::detail::KERNBENCH_SET {

/// A patch of the result, 6 rows of this many vectors, stays in registers: AVX-512 has 32, and the others 16.
inline constexpr Index patch_vectors = lanes == 16 ? 4 : 2;
template <class T>
inline constexpr Index panel_cols = patch_vectors* lanes_of<T>;
/// A panel of `b` stays in the first-level cache, and a block of `a` in the second.
inline constexpr Index panel_depth = 128;
inline constexpr Index block_rows = 512;
static_assert(panel_depth * (panel_cols<float> + block_rows) <= product_workspace);

/// Packed operands, and where their product goes.
template <class T>
struct PanelProduct {
  /// Rows are `panel_depth` apart.
  const T* a;
  /// Rows are `panel_cols` apart.
  const T* b;
  Index depth;
  T* out;
  Index pitch;
  bool accumulate;
};

template <Index Rows, Index Vectors, class T>
void multiply_patch(const PanelProduct<T>& product, Index row, Index col) {
  const T* const a = product.a + row * panel_depth;
  const T* const b = product.b + col;
  PacketOf<T> sums[Rows * Vectors]{};  // NOLINT(*-avoid-c-arrays): std::array would drop the vector's attributes.
  for (Index k = 0; k < product.depth; ++k) {
#pragma GCC unroll 6
    for (Index r = 0; r < Rows; ++r) {
      const auto factor = simd::pset1<PacketOf<T>>(a[r * panel_depth + k]);
#pragma GCC unroll 4
      for (Index v = 0; v < Vectors; ++v) {
        auto& sum = sums[r * Vectors + v];
        sum = simd::pmadd(factor, load(b + k * panel_cols<T> + v * lanes_of<T>), sum);
      }
    }
  }
  const Index pitch = product.pitch;
  const bool accumulate = product.accumulate;
  T* const out = product.out + row * pitch + col;
#pragma GCC unroll 24
  for (Index i = 0; i < Rows * Vectors; ++i) {
    T* const target = out + i / Vectors * pitch + i % Vectors * lanes_of<T>;
    store(target, accumulate ? simd::padd(load(target), sums[i]) : sums[i]);
  }
}

template <Index Vectors, class T>
void multiply_strip(const PanelProduct<T>& product, Index rows, Index col) {
  Index row = 0;
  for (; row + 6 <= rows; row += 6) multiply_patch<6, Vectors>(product, row, col);
  for (; row + 2 <= rows; row += 2) multiply_patch<2, Vectors>(product, row, col);
  if (row < rows) multiply_patch<1, Vectors>(product, row, col);
}

template <class T>
void multiply_panel(const PanelProduct<T>& product, Index rows, Index cols) {
  if (cols > panel_cols<T> - lanes_of<T>) return multiply_strip<patch_vectors>(product, rows, 0);
  Index col = 0;
  for (; col + lanes_of<T> < cols; col += 2 * lanes_of<T>) multiply_strip<2>(product, rows, col);
  if (col < cols) multiply_strip<1>(product, rows, col);
}

/// `Operand` is a matrix that `widen` turns into rows of T.
template <class T, class Operand>
void multiply(const Operand& a, const Operand& b, T* out, Index pitch, bool accumulate, T* workspace) {
  T* const panel = workspace;
  T* const block = workspace + panel_depth * panel_cols<T>;
  for (Index row = 0; row < a.rows; row += block_rows) {
    const Index rows = least(block_rows, a.rows - row);
    for (Index k = 0; k < a.cols; k += panel_depth) {
      const Index depth = least(panel_depth, a.cols - k);
      widen(a.block(row, rows, k, depth), block, panel_depth);
      for (Index col = 0; col < b.cols; col += panel_cols<T>) {
        const Index cols = least(panel_cols<T>, b.cols - col);
        // Whatever was left in the last vector's spare lanes might be subnormal, and slow.
        const Index spare = cols % lanes_of<T>;
        for (Index i = 0; spare != 0 && i < depth; ++i) store(panel + i * panel_cols<T> + cols - spare, PacketOf<T>{});
        widen(b.block(k, depth, col, cols), panel, panel_cols<T>);
        multiply_panel<T>({block, panel, depth, out + row * pitch + col, pitch, accumulate || k > 0}, rows, cols);
      }
    }
  }
}

inline void multiply_integers(const std::uint32_t* __restrict a, const std::uint32_t* __restrict b,
                              std::uint32_t* __restrict out, Index m, Index n, Index k) {
  for (Index row = 0; row < m; ++row) {
    std::uint32_t* const sums = out + row * n;
    for (Index col = 0; col < n; ++col) sums[col] = 0;
    for (Index i = 0; i < k; ++i) {
      for (Index col = 0; col < n; ++col) sums[col] += a[row * k + i] * b[i * n + col];
    }
  }
}

}  // namespace kernbench::detail::KERNBENCH_SET
