#include "kernbench/kernels/examples/rms_norm.hpp"

#include <algorithm>
#include <cmath>

#include "kernbench/runtime/requirements.hpp"

namespace kernbench::examples {
namespace {

Task<> rms_norm_kernel(TLContext& tl, TensorRef x, TensorRef weight, TensorRef y, double epsilon, Index block) {
  if (x.size() == 0) co_return;
  const double per_column = 1.0 / static_cast<double>(x.shape()[1]);
  const Tile gain = co_await tl.load(weight);
  for (const Range rows : blocks(x.shape()[0], block)) {
    const auto scope = tl.scratch_scope();
    const Tile values = co_await tl.load(x.rows(rows));
    const Tile work = co_await tl.mul(values, values, DType::f32);
    const Tile factor = co_await tl.sum(work, {1, keep_dims});
    co_await tl.fma(factor, per_column, epsilon, factor);
    co_await tl.rsqrt(factor, factor);
    co_await tl.mul(values, factor, work);
    const Tile result = co_await tl.mul(work, gain, y.dtype());
    co_await tl.store(y.rows(rows), result);
  }
}

}  // namespace

Result rms_norm(Context& ctx, const Tensor& x, const Tensor& weight, const Tensor& y, const RmsNormSettings& settings) {
  require_rows_like(x, x, "x");
  require_shape(weight, {x.shape()[1]}, "weight");
  require_shape(y, x.shape(), "y");
  require_rows_like(y, x, "y");
  require_whole_beside(weight, x, "weight");
  // A row takes three tiles of at most f32, and a factor. The other half of scratch is for the weight.
  const Bytes row_bytes = (3 * x.shape()[1] + 1) * size_of(DType::f32);
  const Index block = std::max<Index>(ctx.topology().scratch_bytes() / 2 / row_bytes, 1);
  return ctx.launch("rms_norm", rms_norm_kernel, x, weight, y, settings.epsilon, block);
}

std::vector<double> rms_norm_reference(const HostArray& x, const HostArray& weight, const RmsNormSettings& settings) {
  const std::vector<double> gain = weight.to<double>();
  std::vector<double> y = x.to<double>();
  for (Index row = 0; row < x.shape()[0]; ++row) {
    double* const values = y.data() + row * weight.size();
    double squares = 0;
    for (Index i = 0; i < weight.size(); ++i) squares += values[i] * values[i];
    const double rms = std::sqrt(squares / static_cast<double>(weight.size()) + settings.epsilon);
    for (Index i = 0; i < weight.size(); ++i) values[i] *= gain[i] / rms;
  }
  return y;
}

}  // namespace kernbench::examples
