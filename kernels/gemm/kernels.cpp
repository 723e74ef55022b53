#include "kernbench/kernels/gemm/kernels.hpp"

#include <algorithm>
#include <array>

#include "kernbench/kernels/gemm/blocking.hpp"
#include "kernbench/kernels/gemm/share.hpp"

namespace kernbench::gemm {
namespace {

Tile corner(const Tile& buffer, Index rows, Index cols) { return buffer.rows(0, rows).cols(0, cols); }

Range clipped(Range range, Index end) {
  const Index first = std::min(range.first, end);
  return {first, std::min(range.count, end - first)};
}

/// Every step of every output block, in order.
struct Schedule {
  Rounds<Blocks> rows;
  Rounds<Blocks> cols;
  Rounds<Steps> steps;
  const Supply* supply;
};

/// Loads each step's operands ahead of their use, into buffers that take turns.
class Feed {
 public:
  Feed(TLContext& tl, const Operands<TensorRef>& refs, const Work& work, TileSize block, const Schedule& schedule)
      : tl_(tl), refs_(refs), schedule_(schedule), work_(work) {
    const Coding& coding = work.coding;
    for (Index i = 0; i < steps_in_scratch; ++i) {
      Operands<Tile>& buffer = buffers_[i];
      buffer.a = tl.empty({block.m, block.k}, refs.a.dtype());
      buffer.b = tl.empty({coding.packed() ? packed_rows_room(block.k) : block.k, block.n}, refs.b.dtype());
      if (refs.scale) buffer.scale = tl.empty({scale_row_room(block.n, coding)}, refs.scale.dtype());
      // f8 holds every 4-bit number exactly.
      if (coding.packed()) decoded_[i].b = tl.empty({2 * packed_rows_room(block.k), block.n}, DType::f8);
      if (coding.packed() && is_integer(refs.scale.dtype())) decoded_[i].scale = tl.empty({1, block.n}, DType::f32);
    }
    while (asked_ < steps_in_scratch - 1) ask();
  }

  /// Starts the next step's loads, over the step before the one that was last taken.
  void ask() {
    const Index position = asked_++;
    const Index output = position / schedule_.steps.size();
    if (output >= schedule_.rows.size() * schedule_.cols.size()) return;
    const Range rows = clipped(schedule_.rows[output / schedule_.cols.size()], refs_.out.view().rows);
    const Range cols = clipped(schedule_.cols[output % schedule_.cols.size()], refs_.out.view().cols);
    const Range depth = schedule_.steps[position % schedule_.steps.size()];
    const Operands<Tile>& into = buffers_[position % steps_in_scratch];
    Operands<Pending<Tile>>& loads = loads_[position % steps_in_scratch];
    const Range b_rows = work_.coding.packed() ? covering(shifted(depth, work_.coding.first_k % 2), 2) : depth;
    const Tile a = corner(into.a, rows.count, depth.count);
    const Tile b = corner(into.b, b_rows.count, cols.count);
    const Supply* supply = schedule_.supply;
    loads.a = supply != nullptr ? supply->a({rows, depth}, a) : tl_.load(refs_.a.rows(rows).cols(depth), a);
    loads.b = supply != nullptr ? supply->b({b_rows, cols}, b) : tl_.load(refs_.b.rows(b_rows).cols(cols), b);
    if (!into.scale) return;
    // The load repeats each scale for its columns.
    const Index unit = work_.coding.scale_cols;
    const Range shared = covering(cols, unit);
    const Shape repeated{shared.count, unit};
    const TensorRef scales = refs_.scale.rows((depth.first + work_.phase()) / work_.group_size, 1).cols(shared);
    loads.scale =
        tl_.load(scales.trans().broadcast_to(repeated), into.scale.rows(0, repeated.size()).reshape(repeated));
  }

  const Operands<Pending<Tile>>& take() { return loads_[taken_++ % steps_in_scratch]; }

  /// The row of scales for these columns, from what was loaded.
  [[nodiscard]] Tile scales_of(const Tile& loaded, Range cols) const {
    return loaded.reshape({1, loaded.size()}).cols(cols.first % work_.coding.scale_cols, cols.count);
  }

  /// Turns the packed operands of the step that was last taken into numbers.
  Task<> decode(Operands<Tile>& in, Range depth) {
    const Operands<Tile>& into = decoded_[(taken_ - 1) % steps_in_scratch];
    const auto [pairs, cols] = std::pair{in.b.shape()[0], in.b.shape()[1]};
    std::array<Pending<>, 2> halves;
    for (const Index high : {0, 1}) {
      const Tile rows = into.b.slice(0, {high, pairs}, 2).cols(0, cols);
      halves[high] =
          work_.coding.packing == Packing::i4 ? tl_.unpack_i4(in.b, high, rows) : tl_.unpack_f4(in.b, high, rows);
    }
    if (into.scale) in.scale = co_await tl_.exp2(in.scale, into.scale.cols(0, cols));
    for (const Pending<>& half : halves) co_await half;
    in.b = into.b.rows((depth.first + work_.coding.first_k) % 2, depth.count).cols(0, cols);
  }

 private:
  static Range shifted(Range range, Index by) { return {range.first + by, range.count}; }

  TLContext& tl_;
  const Operands<TensorRef>& refs_;
  const Schedule& schedule_;
  const Work& work_;
  std::array<Operands<Tile>, steps_in_scratch> buffers_;
  std::array<Operands<Tile>, steps_in_scratch> decoded_;
  std::array<Operands<Pending<Tile>>, steps_in_scratch> loads_;
  Index asked_ = 0;
  Index taken_ = 0;
};

/// Half of the output block: its sums, and what it needs to finish them.
class Half {
 public:
  Half(TLContext& tl, const Operands<TensorRef>& refs, const Region& place) : tl_(tl), refs_(refs), place_(place) {
    const Shape shape{place.rows.count, place.cols.count};
    buffers_.out = tl.empty(shape, DType::f32);
    staging_ = tl.empty(shape, refs.out.dtype());
    if (refs.bias) buffers_.bias = tl.empty({place.cols.count}, refs.bias.dtype());
    if (refs.residual) buffers_.residual = tl.empty(shape, refs.residual.dtype());
  }

  /// Writes out the block before, and turns to `block`, of which it may have little or nothing.
  Task<> begin(Region block) {
    co_await product;
    if (sums_) {
      co_await stored;
      const Tile result = co_await tl_.cast(sums_, corner(staging_, own_.rows.count, own_.cols.count));
      stored = tl_.store(target_, result);
    }
    own_ = {clipped(place_.rows, block.rows.count), clipped(place_.cols, block.cols.count)};
    sums_ = {};
    if (own_.rows.count == 0 || own_.cols.count == 0) co_return;
    const Range rows{block.rows.first + own_.rows.first, own_.rows.count};
    const Range cols{block.cols.first + own_.cols.first, own_.cols.count};
    sums_ = corner(buffers_.out, rows.count, cols.count);
    target_ = refs_.out.rows(rows).cols(cols);
    if (refs_.bias) bias = tl_.load(refs_.bias.rows(cols), buffers_.bias.rows(0, cols.count));
    if (refs_.residual)
      residual = tl_.load(refs_.residual.rows(rows).cols(cols), corner(buffers_.residual, rows.count, cols.count));
  }

  /// Adds one step's product to the sums, once `product` has been awaited.
  void multiply(Operands<Tile> in, const Epilogue& epilogue, bool first) {
    if (!sums_) return;
    if (in.scale) in.scale = in.scale.cols(own_.cols);
    product = tl_.dot(in.a.rows(own_.rows), in.b.cols(own_.cols),
                      {.acc = first ? Tile{} : sums_, .out = sums_, .epilogue = bind(epilogue, in)});
  }

  Pending<> product;
  Pending<> stored;
  Pending<Tile> bias;
  Pending<Tile> residual;

 private:
  TLContext& tl_;
  const Operands<TensorRef>& refs_;
  /// Within a whole block, and within the present one.
  Region place_;
  Region own_;
  Operands<Tile> buffers_;
  Tile staging_;
  Tile sums_;
  TensorRef target_;
};

}  // namespace

Task<> composite_kernel(TLContext& tl, Operands<TensorRef> refs, Epilogue epilogue) {
  const Epilogue fused = bind(epilogue, refs);
  co_await tl.composite({.a = refs.a, .b = refs.b, .out = refs.out, .epilogue = fused});
}

Task<> blocked_kernel(TLContext& tl, Operands<TensorRef> refs, Epilogue epilogue, TileSize wanted, Coding coding,
                      const Supply* supply) {
  if (refs.out.size() == 0 && supply == nullptr) co_return;
  const auto scope = tl.scratch_scope();
  refs = used_by(epilogue, refs);
  const Work work = supply != nullptr ? supply->work : work_of(refs, epilogue, coding);
  const TileSize block =
      choose_blocks(work, wanted, tl.topology(), CostModel{tl.topology()}, tl.scratch_available()).block;
  Epilogue each_step;
  for (EpilogueOp& op : epilogue) {
    if (op.op == MathOp::dequant) op.group_size = 0;  // A step has one row of scales.
    if (op.scope == Scope::k_tile) each_step.push_back(op);
  }

  Schedule schedule{tl.rounds("gemm rows", blocks(work.size.m, block.m)),
                    tl.rounds("gemm columns", blocks(work.size.n, block.n)),
                    tl.rounds("gemm steps", Steps{work, block.k}), supply};
  Feed feed{tl, refs, work, block, schedule};
  const std::array<Region, 2> places = halves_of(block, tl.topology().pe.gemm);
  std::array<Half, 2> halves{Half{tl, refs, places[0]}, Half{tl, refs, places[1]}};
  for (const Range rows : schedule.rows) {
    for (const Range cols : schedule.cols) {
      for (const Range depth : schedule.steps) {
        const bool first = depth.first == 0;
        const bool last = depth.end() == work.size.k;
        const Operands<Pending<Tile>>& loads = feed.take();
        Operands<Tile> in;
        in.a = co_await loads.a;
        in.b = co_await loads.b;
        in.scale = co_await loads.scale;
        if (in.scale) in.scale = feed.scales_of(in.scale, clipped(cols, refs.out.view().cols));
        if (coding.packed()) co_await feed.decode(in, depth);
        for (Half& half : halves) {
          if (first) co_await half.begin({clipped(rows, refs.out.view().rows), clipped(cols, refs.out.view().cols)});
          if (last) in.bias = co_await half.bias;
          if (last) in.residual = co_await half.residual;
          co_await half.product;
          half.multiply(in, last ? epilogue : each_step, first);
        }
        feed.ask();
      }
    }
  }
  // The second half is cast while the first is stored.
  for (Half& half : halves) co_await half.begin({{}, {}});
  for (Half& half : halves) co_await half.stored;
}

Task<> kernel(TLContext& tl, Operands<TensorRef> shards, Settings settings) {
  if (shards.out.size() == 0) co_return;
  const Shape out = shards.out.whole_shape();
  const Shape b = shards.b.whole_shape();
  if (b != Shape{b[0], out[1]} || shards.a.whole_shape() != Shape{out[0], b[0]} || out.rank() != 2) {
    throw InputError(to_string(shards.a.whole_shape()) + " x " + to_string(b) + " is not " + to_string(out));
  }
  const Share share = share_of(shards, settings.epilogue);
  if (settings.method == Method::composite) {
    co_await composite_kernel(tl, share.refs, share.epilogue);
  } else {
    co_await blocked_kernel(tl, share.refs, share.epilogue, settings.block);
  }
}

}  // namespace kernbench::gemm
