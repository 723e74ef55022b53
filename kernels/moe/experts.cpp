#include "kernbench/kernels/moe/experts.hpp"

#include "kernbench/kernels/gemm/reference.hpp"
#include "kernbench/kernels/rowwise/elementwise.hpp"
#include "kernbench/runtime/requirements.hpp"
#include "kernbench/tl/select.hpp"

namespace kernbench::moe {

Result multiply(Context& ctx, const Plan& plan, Matrix matrix, const Tensor& x, const gemm::Weights& weights,
                const Tensor& out) {
  const Sizes& sizes = plan.seating().sizes();
  const Hop& last = plan.hops().back();
  const bool down = matrix == Matrix::down;
  if (!down) require_sharding(x, last.out().to(), "the experts' x");
  require_shape(x, {plan.inner().shape()[0], down ? sizes.width : sizes.hidden}, "the experts' x");
  require_sharding(out, down ? last.back().from() : plan.inner(), "the experts' out");
  const Index pitch = weights.layout().shape()[0] / sizes.experts;

  const auto products_of = [=](PeId pe) {
    std::vector<gemm::Product> products;
    const TensorRef target = out.on(pe);
    if (target.size() == 0) return products;
    const Range depth = down ? plan.seat_of(pe).width : Range{0, x.shape()[1]};
    const TensorRef rows = select(x.on(pe), plan.inner().part_of(pe)->rows, depth);
    for (const Plan::Batch& batch : plan.batches_of(pe)) {
      products.push_back(gemm::product_with(weights, pe, {batch.expert * pitch + depth.first, depth.count},
                                            rows.rows(batch.rows), target.rows(batch.rows)));
      if (!weights.bias || depth.first > 0) continue;
      const TensorRef bias = select(weights.bias.on(pe), Range{batch.expert, 1}, target.part().cols);
      products.back().refs.bias = bias.reshape({bias.size()});
    }
    return products;
  };
  return gemm::launch_products(ctx, out.pes(), Key{"experts", matrix, plan.digest(), x, key_of(weights), out},
                               products_of);
}

std::vector<double> experts_reference(const Sizes& sizes, const HostArray& x, const Choices& choices,
                                      const HostArray& gates, const HostArray& gate_up, const HostArray& down,
                                      model::Activation activation) {
  const Range hidden{0, sizes.hidden};
  const std::vector<double> weights = gates.to<double>();
  const auto as_row = [](const std::vector<double>& row) {
    return HostArray::of(row, {1, std::ssize(row)}, DType::f32);
  };
  std::vector<double> out(x.size());
  for (Index pair = 0; pair < std::ssize(choices); ++pair) {
    const Index token = pair / sizes.active;
    const auto widened = [&](Index first) {
      const HostArray matrix = gate_up.block({choices[pair] * sizes.hidden, sizes.hidden}, {first, sizes.width});
      return as_row(gemm::reference({x.block({token, 1}, hidden), matrix}, {}));
    };
    const HostArray inner = as_row(rowwise::gate_reference(widened(0), widened(sizes.width), activation));
    const std::vector<double> answer =
        gemm::reference({inner, down.block({choices[pair] * sizes.width, sizes.width}, hidden)}, {});
    for (Index i = 0; i < sizes.hidden; ++i) out[token * sizes.hidden + i] += weights.at(pair) * answer[i];
  }
  return out;
}

}  // namespace kernbench::moe
