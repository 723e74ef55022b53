#include "kernbench/kernels/rowwise/layer_norm.hpp"

#include <cmath>
#include <numeric>

#include "kernbench/kernels/rowwise/heads.hpp"
#include "kernbench/kernels/rowwise/streaming.hpp"
#include "kernbench/runtime/requirements.hpp"

namespace kernbench::rowwise {

Task<> layer_norm_kernel(TLContext& tl, TensorRef x, TensorRef weight, TensorRef bias, TensorRef out, double epsilon) {
  if (out.size() == 0) co_return;
  x = select_like(x, out);
  require_whole_vector(weight, "layer_norm's weight");
  require_whole_vector(bias, "layer_norm's bias");
  require_whole_heads(out, weight.size(), "layer_norm's out");
  const auto scope = tl.scratch_scope();
  const Pending<Tile> loading = tl.load(weight);
  const Tile shift = co_await tl.load(bias);
  const Tile gain = co_await loading;
  const auto width = static_cast<double>(weight.size());
  const auto body = [&](TLContext& own, Region block) -> Task<> {
    const Tile values = co_await own.load(block_of(x, block));
    const Tile total = co_await own.sum(values, {1, keep_dims}, DType::f32);
    const Tile centred = co_await own.fma(total, -1 / width, values, DType::f32);
    const Tile work = co_await own.mul(centred, centred);
    const Tile factor = co_await own.sum(work, {1, keep_dims});
    co_await own.fma(factor, 1 / width, epsilon, factor);
    co_await own.rsqrt(factor, factor);
    co_await own.mul(centred, factor, work);
    const Tile result = co_await own.fma(work, gain, shift, out.dtype());
    co_await own.store(block_of(out, block), result);
  };
  const Bytes f32 = size_of(DType::f32);
  const Footprint footprint{
      .each_element = size_of(x.dtype()) + 2 * f32 + size_of(out.dtype()), .unit = weight.size(), .each_row = 2 * f32};
  co_await for_each_block(tl, out, footprint, body);
}

Result layer_norm(Context& ctx, const Tensor& x, const Tensor& weight, const Tensor& bias, const Tensor& out,
                  double epsilon) {
  const Index width = out.shape()[1];
  require_whole_heads(out, width, "layer_norm's out");
  require_holding(x, out.sharding(), "layer_norm's x");
  const Sharding vectors = whole_vector_beside(out.sharding(), width);
  require_holding(weight, vectors, "layer_norm's weight");
  require_holding(bias, vectors, "layer_norm's bias");
  const auto inputs = [=](PeId pe, const TensorRef& own) {
    return Key{select_like(x.on(pe), own), weight.on(pe), bias.on(pe)};
  };
  return ctx.launch_on(out.pes(), "layer_norm", local_work(out, Key{}, inputs), layer_norm_kernel, x, weight, bias, out,
                       epsilon);
}

std::vector<double> layer_norm_reference(const HostArray& x, const HostArray& weight, const HostArray& bias,
                                         double epsilon) {
  const std::vector<double> gain = weight.to<double>();
  const std::vector<double> shift = bias.to<double>();
  const auto width = static_cast<double>(gain.size());
  std::vector<double> values = x.to<double>();
  for (const Range run : blocks(x.size(), weight.size())) {
    const std::span row = std::span{values}.subspan(run.first, run.count);
    const double mean = std::reduce(row.begin(), row.end()) / width;
    for (double& value : row) value -= mean;
    const double spread = std::sqrt(std::inner_product(row.begin(), row.end(), row.begin(), 0.0) / width + epsilon);
    for (std::size_t i = 0; i < row.size(); ++i) row[i] = row[i] / spread * gain[i] + shift.at(i);
  }
  return values;
}

}  // namespace kernbench::rowwise
