#include "kernbench/kernels/gemm/share.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "kernbench/runtime/requirements.hpp"
#include "kernbench/tl/select.hpp"

namespace kernbench::gemm {
namespace {

/// The rows of the scales that go with `inner`, which counts its groups from its own start.
Range groups_of(const Positions& inner, Index group_size, PeId pe) {
  const Range span = inner.span();
  const Range groups{span.first / group_size,
                     std::max<Index>(ceil_div(span.end(), group_size) - span.first / group_size, 1)};
  if (groups.count == 1 || (inner.contiguous() && span.first % group_size == 0)) return groups;
  throw InputError(
      fmt::format("gemm's factors have the wrong layout: PE {}'s share of K must be a block of whole dequant "
                  "groups of {}, but it has {} from {} to {}; reshard them with that unit",
                  pe, group_size, inner.size(), span.first, span.end() - 1));
}

bool adds(const EpilogueOp& op) { return op.op == MathOp::bias || op.op == MathOp::residual; }

}  // namespace

bool is_linear(const Epilogue& epilogue) {
  return std::all_of(epilogue.begin(), epilogue.end(), [](const EpilogueOp& op) {
    return adds(op) || op.op == MathOp::scale || op.op == MathOp::dequant;
  });
}

bool takes(const Epilogue& epilogue, std::string_view operand) {
  return std::any_of(epilogue.begin(), epilogue.end(), [&](const EpilogueOp& op) {
    return epilogue_info(op.op).operand == operand && !op.operand.view.present();
  });
}

Operands<TensorRef> used_by(const Epilogue& epilogue, Operands<TensorRef> refs) {
  static_cast<void>(bind(epilogue, refs));
  if (!takes(epilogue, "bias")) refs.bias = {};
  if (!takes(epilogue, "scale")) refs.scale = {};
  if (!takes(epilogue, "residual")) refs.residual = {};
  return refs;
}

void require_product_layout(const Sharding& a, const Sharding& b, const Tensor& out, std::string_view role) {
  const Sharding product = product_layout(a, b);
  if (!holds(product, out.sharding())) require_sharding(out, product, role);
}

Operands<Sharding> needs_of(const Sharding& a, const Sharding& b, const Sharding& out, const Epilogue& epilogue,
                            Index groups) {
  if (out.terms() > 1 && !is_linear(epilogue)) {
    throw InputError(
        "where PEs split K, the output is partial sums, to which no activation can be applied; add them up first");
  }
  const auto inner = [&](const Part& part) { return inner_positions(a, *a.part_of(part.pe), *b.part_of(part.pe)); };
  const Index width = out.shape()[1];
  Operands<Sharding> needs{out.derive(a.shape(),
                                      [&](const Part& part) {
                                        return Part{part.pe, part.rows, inner(part)};
                                      }),
                           out.derive(b.shape(),
                                      [&](const Part& part) {
                                        return Part{part.pe, inner(part), part.cols};
                                      }),
                           out};
  if (takes(epilogue, "bias")) {
    needs.bias = out.derive({width}, [](const Part& part) {
      return Part{part.pe, part.term == 0 ? part.cols : Positions{}};
    });
  }
  if (takes(epilogue, "scale")) {
    const Index size = group_size_of(epilogue, b.shape()[0], groups);
    needs.scale = out.derive({groups, width}, [&](const Part& part) {
      return Part{part.pe, groups_of(inner(part), size, part.pe), part.cols};
    });
  }
  if (takes(epilogue, "residual")) {
    needs.residual = out.derive(out.shape(), [](const Part& part) {
      return Part{part.pe, part.term == 0 ? part.rows : Positions{}, part.cols};
    });
  }
  return needs;
}

Share share_of(const Operands<TensorRef>& shards, const Epilogue& epilogue) {
  const Part& out = shards.out.part();
  const Positions& inner = inner_positions(shards.a.sharding(), shards.a.part(), shards.b.part());
  const Index depth = shards.b.whole_shape()[0];
  const Index group_size = shards.scale ? group_size_of(epilogue, depth, shards.scale.whole_shape()[0]) : 0;

  Share share{{select(shards.a, out.rows, inner), select(shards.b, inner, out.cols), shards.out}, {}};
  for (EpilogueOp op : epilogue) {
    if (op.op == MathOp::dequant && !op.operand.view.present()) op.group_size = group_size;
    if (out.term == 0 || !adds(op)) share.epilogue.push_back(op);
  }
  const Operands<TensorRef> used = used_by(share.epilogue, shards);
  if (used.bias) share.refs.bias = select(used.bias, out.cols);
  if (used.scale) share.refs.scale = select(used.scale, groups_of(inner, group_size, out.pe), out.cols);
  if (used.residual) share.refs.residual = select_like(used.residual, shards.out);
  return share;
}

Work work_of(const Operands<TensorRef>& refs, const Epilogue& epilogue, const Coding& coding) {
  const Index k = refs.a.shape()[1];
  Work work{{refs.a.shape()[0], k, refs.b.shape()[1]},
            refs.a.dtype(),
            refs.b.dtype(),
            refs.out.dtype(),
            epilogue,
            coding.group_size,
            coding};
  if (refs.scale && coding.group_size == 0) work.group_size = group_size_of(epilogue, k, refs.scale.shape()[0]);
  return work;
}

}  // namespace kernbench::gemm
