#include "kernbench/kernels/gemm/weights.hpp"

#include <fmt/format.h>

#include <numeric>
#include <span>

#include "kernbench/kernels/gemm/kernels.hpp"
#include "kernbench/kernels/gemm/share.hpp"
#include "kernbench/runtime/requirements.hpp"
#include "kernbench/tl/select.hpp"

namespace kernbench::gemm {
namespace {

Positions runs_covering(const Positions& positions, Index unit) {
  Positions runs;
  positions.for_each_stretch([&](Range stretch, Index /*local*/) {
    const Range wanted = covering(stretch, unit);
    const Index first = std::max(wanted.first, runs.span().end());
    runs.append(Range{first, wanted.end() - first});
  });
  return runs;
}

/// Of one head.
struct HeadSizes {
  HeadSizes(const Shape& x, const Shape& matrices, const PerHead& how)
      : stored(matrices[1] / std::max<Index>(how.heads, 1)),
        depth(how.transposed ? stored : matrices[0]),
        product(how.transposed ? matrices[0] : stored),
        in(how.shared_input ? x[1] : x[1] / std::max<Index>(how.heads, 1)),
        out(product + in - depth) {
    if (stored > 0 && stored * how.heads == matrices[1] && in >= depth && (how.shared_input || in * how.heads == x[1]))
      return;
    throw InputError(
        fmt::format("x of {} and matrices of {} do not make {} heads", to_string(x), to_string(matrices), how.heads));
  }

  [[nodiscard]] Range heads_of(const Part& matrices) const { return covering(matrices.cols.span(), stored); }

  /// The columns that its matrix takes.
  Index stored;
  Index depth;
  Index product;
  Index in;
  Index out;
};

}  // namespace

Sharding packed_layout(const Sharding& matrix) {
  return matrix.derive({ceil_div(matrix.shape()[0], 2), matrix.shape()[1]}, [](const Part& part) {
    return Part{part.pe, runs_covering(part.rows, 2), part.cols};
  });
}

Index common_scale_cols(const Sharding& matrix, Index wanted) {
  for (const Part& part : matrix.parts()) {
    if (wanted == 1) break;
    part.cols.for_each_stretch(
        [&](Range cols, Index /*local*/) { wanted = std::gcd(wanted, std::gcd(cols.first, cols.count)); });
  }
  return wanted;
}

Sharding scales_layout(const Sharding& matrix, const Coding& coding) {
  if (coding.group_size < 1 || coding.scale_cols < 1 ||
      common_scale_cols(matrix, coding.scale_cols) != coding.scale_cols) {
    throw InputError(
        fmt::format("scales need a group_size, and a scale_cols that divides every PE's columns; got {} and {}",
                    coding.group_size, coding.scale_cols));
  }
  const Shape shape{ceil_div(matrix.shape()[0], coding.group_size), matrix.shape()[1] / coding.scale_cols};
  return matrix.derive(shape, [&](const Part& part) {
    return Part{part.pe, runs_covering(part.rows, coding.group_size), runs_covering(part.cols, coding.scale_cols)};
  });
}

Product product_with(const Weights& weights, PeId pe, Range rows, const TensorRef& a, const TensorRef& out) {
  if (weights.scales ? std::min(weights.coding.group_size, weights.coding.scale_cols) < 1 : weights.coding.packed())
    throw InputError("packed weights need scales, and scales need a group_size and a scale_cols of 1 or more");
  const auto rows_of = [&](const Tensor& tensor, Index unit) {
    const TensorRef shard = tensor.on(pe);
    return select(shard, covering(rows, unit), shard.part().cols);
  };
  Product product{{a, rows_of(weights.matrix, weights.coding.packed() ? 2 : 1), out}, weights.coding};
  if (!weights.scales) return product;
  product.refs.scale = rows_of(weights.scales, weights.coding.group_size);
  product.coding.first_k = rows.first % (2 * weights.coding.group_size);
  return product;
}

Task<> products_kernel(TLContext& tl, std::vector<Product> products) {
  const auto work = [](const Product& one) {
    return round_up(one.refs.a.shape()[0], 32) * (one.refs.b ? one.refs.b.size() : one.refs.a.shape()[1]);
  };
  for (const Product& product : tl.rounds("products", std::span<const Product>{products}, work)) {
    if (!product.refs.b) {
      co_await tl.composite({.math = MathOp::copy, .a = product.refs.a, .out = product.refs.out});
      continue;
    }
    Epilogue epilogue;
    if (product.refs.scale) epilogue.push_back(epilogue_op(MathOp::dequant));
    if (product.refs.bias) epilogue.push_back(epilogue_op(MathOp::bias));
    co_await blocked_kernel(tl, product.refs, epilogue, {0, 0, 0}, product.coding);
  }
}

Key key_of(const Weights& weights) {
  const Coding& coding = weights.coding;
  return Key{weights.matrix, weights.bias,      weights.scales,   weights.layout(),
             coding.packing, coding.group_size, coding.scale_cols};
}

Result launch_products(Context& ctx, const std::vector<PeId>& pes, Key key,
                       const std::function<std::vector<Product>(PeId)>& products_of) {
  ctx.topology().require_compute("gemm");
  const auto key_of_pe = [products_of](PeId pe) {
    Key own;
    for (const auto& [refs, coding] : products_of(pe))
      own.add(Key{refs.a, refs.b, refs.out, refs.bias, refs.scale, coding.first_k});
    return own;
  };
  const auto kernel = [products_of](TLContext& tl) { return products_kernel(tl, products_of(tl.pe())); };
  return ctx.launch_on(pes, "products", Reuse{std::move(key), each_pe_alone(pes, key_of_pe)}, kernel);
}

Result linear(Context& ctx, const Tensor& x, const Weights& weights, const Tensor& out) {
  const Sharding& layout = weights.layout();
  require_shape(x, {out.shape()[0], layout.shape()[0]}, "linear's x");
  require_shape(out, {x.shape()[0], layout.shape()[1]}, "linear's out");
  require_summed(x, "linear's x");
  require_product_layout(x.sharding(), layout, out, "linear's out");
  const auto products_of = [=](PeId pe) {
    const TensorRef target = out.on(pe);
    if (target.size() == 0) return std::vector<Product>{};
    const Part* const held = weights.layout().part_of(pe);
    if (held == nullptr || held->cols != target.part().cols || !held->rows.contiguous()) {
      throw InputError(
          fmt::format("PE {} must hold one block of the weights' rows, and the columns that it has of out", pe));
    }
    const TensorRef a = select(x.on(pe), target.part().rows, held->rows);
    Product product = product_with(weights, pe, held->rows.span(), a, target);
    if (weights.bias && target.part().term == 0) product.refs.bias = select(weights.bias.on(pe), held->cols);
    return std::vector{product};
  };
  return launch_products(ctx, out.pes(), Key{"linear", x, key_of(weights), out}, products_of);
}

PerHeadLayouts per_head_layouts(const Shape& x, const Sharding& rows, const Sharding& matrices, const PerHead& how) {
  const HeadSizes sizes{x, matrices.shape(), how};
  const auto by_heads = [&](Index width, bool shared) {
    return matrices.derive({x[0], shared ? width : how.heads * width}, [&](const Part& part) {
      const Range heads = sizes.heads_of(part);
      if (part.size() != heads.count * sizes.stored * matrices.shape()[0])
        throw InputError(fmt::format("PE {} must hold the whole matrices of a run of heads", part.pe));
      const Part* const own = rows.part_of(part.pe);
      return Part{part.pe, own != nullptr && own->size() > 0 ? own->rows : Positions{},
                  shared ? Range{0, width} : Range{heads.first * width, heads.count * width}};
    });
  };
  return {by_heads(sizes.in, how.shared_input), by_heads(sizes.out, false)};
}

Result per_head(Context& ctx, const Tensor& x, const Tensor& matrices, const Tensor& out, const PerHead& how) {
  const HeadSizes sizes{x.shape(), matrices.shape(), how};
  require_shape(out, {x.shape()[0], how.heads * sizes.out}, "per_head's out");
  require_summed(x, "per_head's x");
  const auto products_of = [=](PeId pe) {
    std::vector<Product> products;
    const TensorRef target = out.on(pe);
    if (target.size() == 0) return products;
    const Range heads = covering(target.part().cols.span(), sizes.out);
    for (Index head = heads.first; head < heads.end(); ++head) {
      const TensorRef a = select(x.on(pe), target.part().rows, Range{how.shared_input ? 0 : head * sizes.in, sizes.in});
      const TensorRef b =
          select(matrices.on(pe), Range{0, matrices.shape()[0]}, Range{head * sizes.stored, sizes.stored});
      const TensorRef own = select(target, target.part().rows, Range{head * sizes.out, sizes.out});
      products.push_back({{a.cols(0, sizes.depth), how.transposed ? b.trans() : b, own.cols(0, sizes.product)}});
      const Index carried = sizes.in - sizes.depth;
      if (carried > 0) products.push_back({{a.cols(sizes.depth, carried), {}, own.cols(sizes.product, carried)}});
    }
    return products;
  };
  return launch_products(ctx, out.pes(), Key{"per head", x, matrices, out, how.heads, how.shared_input, how.transposed},
                         products_of);
}

std::vector<double> per_head_reference(const HostArray& x, const HostArray& matrices, const PerHead& how) {
  const HeadSizes sizes{x.shape(), matrices.shape(), how};
  const std::vector<double> inputs = x.to<double>();
  const std::vector<double> weights = matrices.to<double>();
  const Index pitch = matrices.shape()[1];
  std::vector<double> out;
  for (const Range row : blocks(x.size(), x.shape()[1])) {
    for (Index head = 0; head < how.heads; ++head) {
      const auto own = inputs.begin() + row.first + (how.shared_input ? 0 : head * sizes.in);
      for (Index col = 0; col < sizes.product; ++col) {
        double& sum = out.emplace_back();
        for (Index k = 0; k < sizes.depth; ++k)
          sum += own[k] * weights[head * sizes.stored + (how.transposed ? col * pitch + k : k * pitch + col)];
      }
      out.insert(out.end(), own + sizes.depth, own + sizes.in);
    }
  }
  return out;
}

}  // namespace kernbench::gemm
