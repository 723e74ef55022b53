#include "kernbench/kernels/rowwise/rope.hpp"

#include <fmt/format.h>

#include <cmath>

#include "kernbench/kernels/rowwise/heads.hpp"
#include "kernbench/kernels/rowwise/streaming.hpp"
#include "kernbench/runtime/requirements.hpp"

namespace kernbench::rowwise {
namespace {

/// The columns of a head that hold the first (0) or second (1) member of each pair.
Tile members(const Tile& head, Index which, Index pairs, const Rope& rope) {
  return rope.interleaved ? head.slice(1, {rope.first + which, pairs}, 2)
                          : head.cols(rope.first + which * pairs, pairs);
}

}  // namespace

HostArray rope_frequencies(Index dims, double theta) {
  std::vector<double> frequencies(std::max<Index>(dims / 2, 0));
  for (std::size_t i = 0; i < frequencies.size(); ++i) {
    frequencies[i] = std::pow(theta, -2 * static_cast<double>(i) / static_cast<double>(dims));
  }
  return HostArray::of(frequencies, {std::ssize(frequencies)}, DType::f32);
}

Task<> rope_kernel(TLContext& tl, TensorRef x, TensorRef positions, TensorRef frequencies, TensorRef out, Rope rope) {
  if (out.size() == 0) co_return;
  x = select_like(x, out);
  positions = select(positions, out.part().rows);
  const Index pairs = frequencies.size();
  require_whole_vector(frequencies, "rope's frequencies");
  require_whole_heads(out, rope.d_head, "rope's out");

  const auto body = [&](TLContext& own, Region block) -> Task<> {
    const Pending<Tile> places = own.load(positions.rows(block.rows));
    const Pending<Tile> rates = own.load(frequencies);
    const Pending<Tile> loading = own.load(block_of(x, block));
    const Tile place = co_await places;
    const Tile rate = co_await rates;
    const Tile sin = co_await own.mul(place.reshape({block.rows.count, 1}), rate, DType::f32);
    const Tile cos = co_await own.cos(sin);
    co_await own.sin(sin, sin);
    if (rope.scale != 1) co_await own.mul(cos, rope.scale, cos);
    if (rope.scale != 1) co_await own.mul(sin, rope.scale, sin);
    const Tile minus_sin = co_await own.mul(sin, -1);
    const Tile work = own.empty(sin.shape(), DType::f32);

    const Tile values = co_await loading;
    const Tile result = own.empty(values.shape(), out.dtype());
    if (2 * pairs < rope.d_head) co_await own.copy_to(result, values);
    for (const Range head : blocks(block.cols.count, rope.d_head)) {
      for (const Index which : {0, 1}) {
        co_await own.mul(members(values.cols(head), 1 - which, pairs, rope), which == 0 ? minus_sin : sin, work);
        co_await own.fma(members(values.cols(head), which, pairs, rope), cos, work,
                         members(result.cols(head), which, pairs, rope));
      }
    }
    co_await own.store(block_of(out, block), result);
  };
  const Footprint footprint{.each_element = size_of(x.dtype()) + size_of(out.dtype()),
                            .unit = rope.d_head,
                            .each_row = (4 * pairs + 1) * size_of(DType::f32),
                            .each_block = frequencies.bytes()};
  co_await for_each_block(tl, out, footprint, body);
}

Result rope(Context& ctx, const Tensor& x, const Tensor& positions, const Tensor& frequencies, const Tensor& out,
            const Rope& rope) {
  const Index pairs = frequencies.shape()[0];
  if (pairs < 1 || rope.first < 0 || 2 * pairs > rope.d_head - rope.first) {
    throw InputError(fmt::format("rope needs from 1 to d_head / 2 frequencies, got {} for a d_head of {}", pairs,
                                 rope.d_head - rope.first));
  }
  require_whole_heads(out, rope.d_head, "rope's out");
  require_holding(x, out.sharding(), "rope's x");
  require_holding(positions, rows_vector_beside(out.sharding()), "rope's positions");
  require_holding(frequencies, whole_vector_beside(out.sharding(), pairs), "rope's frequencies");
  const auto inputs = [=](PeId pe, const TensorRef& own) {
    return Key{select_like(x.on(pe), own), select(positions.on(pe), own.part().rows), frequencies.on(pe)};
  };
  const Key settings{rope.d_head, rope.interleaved, rope.scale, rope.first};
  return ctx.launch_on(out.pes(), "rope", local_work(out, settings, inputs), rope_kernel, x, positions, frequencies,
                       out, rope);
}

std::vector<double> rope_reference(const HostArray& x, const HostArray& positions, const HostArray& frequencies,
                                   const Rope& rope) {
  const std::vector<float> places = positions.to<float>();
  const std::vector<float> rates = frequencies.to<float>();
  std::vector<double> values = x.to<double>();
  for (const Range head : blocks(x.size(), rope.d_head)) {
    for (Index i = 0; i < std::ssize(rates); ++i) {
      const double angle = places.at(head.first / x.shape()[1]) * rates[i];
      double& first = values.at(head.first + rope.first + (rope.interleaved ? 2 * i : i));
      double& second = values.at(head.first + rope.first + (rope.interleaved ? 2 * i + 1 : std::ssize(rates) + i));
      const double turned = first * std::cos(angle) - second * std::sin(angle);
      second = rope.scale * (second * std::cos(angle) + first * std::sin(angle));
      first = rope.scale * turned;
    }
  }
  return values;
}

}  // namespace kernbench::rowwise
