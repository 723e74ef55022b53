#include "kernbench/kernels/rowwise/rms_norm.hpp"

#include <cmath>

#include "kernbench/kernels/rowwise/heads.hpp"
#include "kernbench/kernels/rowwise/norm_steps.hpp"
#include "kernbench/kernels/rowwise/streaming.hpp"
#include "kernbench/runtime/requirements.hpp"

namespace kernbench::rowwise {
namespace {

constexpr Bytes f32_bytes = size_of(DType::f32);

/// One run that is too long for scratch, so that it is read twice, `piece` columns at a time.
Task<> normalise_long_run(TLContext& tl, TensorRef x, TensorRef weight, TensorRef out, Index piece, Norm norm) {
  const Tile factor = co_await tl.zeros({1, 1});
  for (const Range cols : blocks(weight.size(), piece)) {
    const auto scope = tl.scratch_scope();
    const Tile values = co_await tl.load(x.cols(cols));
    const Tile squares = co_await tl.mul(values, values, DType::f32);
    const Tile sum = co_await tl.sum(squares);
    co_await tl.add(factor, sum, factor);
  }
  co_await invert_rms(tl, factor, weight.size(), norm);
  for (const Range cols : blocks(weight.size(), piece)) {
    const auto scope = tl.scratch_scope();
    const Pending<Tile> loading = tl.load(weight.rows(cols));
    const Tile values = co_await tl.load(x.cols(cols));
    const Tile gain = co_await loading;
    co_await store_scaled(tl, values, factor, gain, tl.empty(values.shape(), DType::f32), out.cols(cols), norm);
  }
}

}  // namespace

Task<> rms_norm_kernel(TLContext& tl, TensorRef x, TensorRef weight, TensorRef out, Norm norm) {
  if (out.size() == 0) co_return;
  x = select_like(x, out);
  const Index width = weight.size();
  require_whole_vector(weight, "rms_norm's weight");
  require_whole_heads(out, width, "rms_norm's out");
  const auto scope = tl.scratch_scope();
  // A run's factor is charged to its elements, and the gain in f32 to each block.
  const Footprint footprint{
      .each_element = size_of(x.dtype()) + f32_bytes + size_of(out.dtype()) + ceil_div(f32_bytes, width),
      .unit = width,
      .each_block = norm.offset != 0 ? width * f32_bytes : 0};
  if (!Tiling{1, width, footprint, tl.scratch_available() - weight.bytes() - f32_bytes}.fits) {
    const Index piece = std::max<Index>(tl.scratch_available() / (footprint.each_element + 3 * f32_bytes), 1);
    for (Index run = 0; run < out.size() / width; ++run) {
      const auto run_scope = tl.scratch_scope();
      const Region block{{run * width / out.shape()[1], 1}, {run * width % out.shape()[1], width}};
      co_await normalise_long_run(tl, block_of(x, block), weight, block_of(out, block), piece, norm);
    }
    co_return;
  }

  const Tile gain = tl.empty({width}, weight.dtype());
  Pending<> gain_loaded;
  const auto body = [&](TLContext& own, Region block) -> Task<> {
    const Pending<Tile> loading = own.load(block_of(x, block));
    if (!gain_loaded) gain_loaded = own.load(weight, gain);
    Tile values = co_await loading;
    values = values.reshape({values.size() / width, width});
    const Tile work = co_await own.mul(values, values, DType::f32);
    const Tile factor = co_await own.sum(work, {1, keep_dims});
    co_await invert_rms(own, factor, width, norm);
    co_await gain_loaded;
    co_await store_scaled(own, values, factor, gain, work, block_of(out, block), norm);
  };
  co_await for_each_block(tl, out, footprint, body);
}

Result rms_norm(Context& ctx, const Tensor& x, const Tensor& weight, const Tensor& out, const Norm& norm) {
  const Index width = weight.shape()[0];
  require_whole_heads(out, width, "rms_norm's out");
  require_holding(x, out.sharding(), "rms_norm's x");
  require_holding(weight, whole_vector_beside(out.sharding(), width), "rms_norm's weight");
  const auto inputs = [=](PeId pe, const TensorRef& own) { return Key{select_like(x.on(pe), own), weight.on(pe)}; };
  return ctx.launch_on(out.pes(), "rms_norm", local_work(out, Key{norm.offset}, inputs), rms_norm_kernel, x, weight,
                       out, norm);
}

std::vector<double> rms_norm_reference(const HostArray& x, const HostArray& weight, const Norm& norm) {
  const std::vector<double> gain = weight.to<double>();
  std::vector<double> values = x.to<double>();
  for (const Range run : blocks(x.size(), weight.size())) {
    double squares = 0;
    for (Index i = run.first; i < run.end(); ++i) squares += values[i] * values[i];
    const double rms = std::sqrt(squares / static_cast<double>(run.count) + norm.epsilon);
    for (Index i = 0; i < run.count; ++i) values[run.first + i] *= (norm.offset + gain[i]) / rms;
  }
  return values;
}

}  // namespace kernbench::rowwise
