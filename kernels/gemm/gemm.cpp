#include "kernbench/kernels/gemm/gemm.hpp"

#include <algorithm>
#include <optional>

#include "kernbench/kernels/gemm/kernels.hpp"
#include "kernbench/kernels/gemm/share.hpp"
#include "kernbench/runtime/requirements.hpp"

namespace kernbench::gemm {
namespace {

void require_layout(const Tensors& t, const Epilogue& epilogue) {
  require_matrix(t.a, "a");
  require_matrix(t.out, "out");
  require_shape(t.out, {t.a.shape()[0], t.out.shape()[1]}, "out");
  require_shape(t.b, {t.a.shape()[1], t.out.shape()[1]}, "b");
  require_summed(t.a, "a");
  require_summed(t.b, "b");
  require_product_layout(t.a.sharding(), t.b.sharding(), t.out, "out");
  const Index groups = t.scale ? std::max<Index>(t.scale.shape()[0], 1) : 1;
  const Operands<Sharding> needs = needs_of(t.a.sharding(), t.b.sharding(), t.out.sharding(), epilogue, groups);
  require_holding(t.a, needs.a, "a");
  require_holding(t.b, needs.b, "b");
  if (takes(epilogue, "bias")) require_holding(t.bias, needs.bias, "bias");
  if (takes(epilogue, "scale")) require_holding(t.scale, needs.scale, "scale");
  if (takes(epilogue, "residual")) require_holding(t.residual, needs.residual, "residual");
}

/// The blocks of the PE with the most to do, which serve the others too.
TileSize blocks_for(const Context& ctx, const Tensors& tensors, const Settings& settings) {
  const std::vector<Part>& parts = tensors.out.parts();
  const Part& largest = *std::ranges::max_element(parts, {}, &Part::size);
  if (largest.size() == 0) return settings.block;
  const Share share = share_of(shards_on(largest.pe, tensors), settings.epilogue);
  const Topology& topology = ctx.topology();
  Work work = work_of(share.refs, share.epilogue);
  work.epilogue = settings.epilogue;
  return choose_blocks(work, settings.block, topology, ctx.cost_model(), topology.scratch_bytes()).block;
}

}  // namespace

Operands<TensorRef> shards_on(PeId pe, const Tensors& all) {
  return {all.a.on(pe),
          all.b.on(pe),
          all.out.on(pe),
          all.bias.on_if_any(pe),
          all.scale.on_if_any(pe),
          all.residual.on_if_any(pe)};
}

Index group_size_of(const Epilogue& epilogue, Index k, Index groups) {
  std::optional<Index> size;
  for (const EpilogueOp& op : epilogue) {
    if (op.op != MathOp::dequant || op.operand.view.present()) continue;
    const Index own = dequant_group_size(k, groups, op.group_size);
    if (size.value_or(own) != own) throw InputError("dequant ops that share their scales must share a group_size");
    size = own;
  }
  return size.value_or(std::max<Index>(k, 1));
}

Result launch(Context& ctx, const Tensors& tensors, const Settings& settings) {
  ctx.topology().require_compute("gemm");
  static_cast<void>(bind(settings.epilogue, shards_on(0, tensors)));
  require_layout(tensors, settings.epilogue);
  Settings chosen = settings;
  if (settings.method == Method::blocked) chosen.block = blocks_for(ctx, tensors, settings);
  const auto on_pe = [tensors, chosen](TLContext& tl) { return kernel(tl, shards_on(tl.pe(), tensors), chosen); };
  const auto key_of = [tensors, chosen](PeId pe) {
    if (tensors.out.on(pe).size() == 0) return Key{};
    const auto [refs, epilogue] = share_of(shards_on(pe, tensors), chosen.epilogue);
    return Key{refs.a, refs.b, refs.out, refs.bias, refs.scale, refs.residual, epilogue};
  };
  const Key key{tensors.a,        tensors.b,     tensors.out,     tensors.bias, tensors.scale,
                tensors.residual, chosen.method, chosen.epilogue, chosen.block};
  return ctx.launch_on(tensors.out.pes(), "gemm", Reuse{key, each_pe_alone(tensors.out.pes(), key_of)}, on_pe);
}

}  // namespace kernbench::gemm
