#pragma once

#include <functional>
#include <vector>

#include "kernbench/kernels/gemm/coding.hpp"
#include "kernbench/kernels/gemm/gemm.hpp"

// Products with a model's weights, which may be quantised, and of which a PE may have several.

namespace kernbench::gemm {

/// For `x * matrix + bias`.
struct Weights {
  /// Inputs by outputs, in any layout. Packed, it lies as `packed_layout(unpacked)`.
  Tensor matrix;
  /// Optional. A PE holds the elements of its columns.
  Tensor bias{};
  /// Optional, and laid out as `scales_layout(layout(), coding)`.
  Tensor scales{};
  Coding coding{};
  Sharding unpacked{};

  /// Of the matrix that they stand for.
  [[nodiscard]] const Sharding& layout() const { return coding.packed() ? unpacked : matrix.sharding(); }
};

/// Of the bytes, and of the scales, that each PE needs for its part of a matrix. Neighbours may both have a row.
Sharding packed_layout(const Sharding& matrix);
/// Throws InputError unless `coding.scale_cols` divides the PEs' columns.
Sharding scales_layout(const Sharding& matrix, const Coding& coding);
/// The most columns that divide `wanted` and every PE's columns of the matrix.
Index common_scale_cols(const Sharding& matrix, Index wanted);

/// `out = a x b + bias` on one PE. With no `b`, it copies `a`.
struct Product {
  Operands<TensorRef> refs;
  Coding coding{};
};

/// Of `a` with these rows of the weights, and all the columns that `pe` has. It has no bias yet.
Product product_with(const Weights& weights, PeId pe, Range rows, const TensorRef& a, const TensorRef& out);

/// One after another.
Task<> products_kernel(TLContext& tl, std::vector<Product> products);

/// Each of `pes` works out `products_of(pe)`, from its own slice. `key` is as for a Reuse.
Result launch_products(Context& ctx, const std::vector<PeId>& pes, Key key,
                       const std::function<std::vector<Product>(PeId)>& products_of);
Key key_of(const Weights& weights);

/// `out = x * matrix + bias`, laid out as `product_layout` gives it. Each PE's share of K is one block, which may start
/// and end anywhere. Throws InputError for other shapes and layouts.
Result linear(Context& ctx, const Tensor& x, const Weights& weights, const Tensor& out);

/// `matrices` has one for each head, side by side.
struct PerHead {
  Index heads = 1;
  /// Every head takes all of `x`, and not its own run of the columns.
  bool shared_input = false;
  /// Each head's matrix is taken transposed.
  bool transposed = false;
};

struct PerHeadLayouts {
  Sharding x;
  Sharding out;
};

/// For an `x` of that shape, of which each PE multiplies the rows that it has in the vector `rows`. Throws InputError
/// unless the sizes agree, and the PEs hold whole matrices.
PerHeadLayouts per_head_layouts(const Shape& x, const Sharding& rows, const Sharding& matrices, const PerHead& how);

/// Multiplies each head's first columns by its matrix. Any columns after those follow the product unchanged.
Result per_head(Context& ctx, const Tensor& x, const Tensor& matrices, const Tensor& out, const PerHead& how);
std::vector<double> per_head_reference(const HostArray& x, const HostArray& matrices, const PerHead& how);

}  // namespace kernbench::gemm
