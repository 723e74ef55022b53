#include "kernbench/kernels/moe/route.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "kernbench/kernels/rowwise/heads.hpp"
#include "kernbench/kernels/rowwise/streaming.hpp"
#include "kernbench/runtime/requirements.hpp"

namespace kernbench::moe {
namespace {

/// Keeps the sum of a token's scores from being 0.
constexpr double least_sum = 1e-20;

/// Puts the column of each row's largest value in `best`, marks it in `hit`, and takes it out of `values`.
Task<> take_best(TLContext& tl, Tile values, Tile counting, Tile best, Tile hit) {
  co_await tl.argmax(values, 1, best);
  co_await tl.eq(counting.rows(0, values.shape()[1]), best, hit);
  co_await tl.where(hit, -HUGE_VAL, values, values);
}

/// Takes the experts of all but the open groups out of `merits`.
Task<> close_groups(TLContext& tl, Sizes sizes, Tile merits, Tile counting) {
  const auto scope = tl.scratch_scope();
  const auto [rows, groups] = std::pair{merits.shape()[0], sizes.router.groups};
  const Tile members = merits.reshape({rows * groups, sizes.experts / groups});
  const Tile best = tl.empty({rows * groups, 1}, DType::i32);
  const Tile hit = tl.empty(members.shape(), DType::i8);
  const Tile others = co_await tl.cast(members, DType::f32);
  const Tile worth = co_await tl.max(members, {1, keep_dims});
  co_await take_best(tl, others, counting, best, hit);
  const Tile second = co_await tl.max(others, {1, keep_dims});
  co_await tl.add(worth, second, worth);

  const Tile marks = hit.reshape({hit.size()}).rows(0, rows * groups).reshape({rows, groups});
  for (Index i = 0; i < sizes.router.open_groups; ++i)
    co_await take_best(tl, worth.reshape({rows, groups}), counting, best.rows(0, rows), marks);
  const Tile open = co_await tl.eq(worth, -HUGE_VAL);
  co_await tl.where(open, members, -HUGE_VAL, members);
}

/// Positions, by falling value.
std::vector<Index> ranking(std::span<const double> values) {
  std::vector<Index> order(values.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, [&](Index a, Index b) { return values[a] > values[b]; });
  return order;
}

std::vector<Index> reference_choice(const Sizes& sizes, const std::vector<double>& merits,
                                    std::span<const std::int32_t> offered, double slack) {
  const auto [groups, open] = std::pair{sizes.router.groups, sizes.router.open_groups};
  const Index members = sizes.experts / groups;
  std::vector<double> worth(groups);
  for (Index group = 0; open < groups && group < groups; ++group) {
    const std::span own = std::span{merits}.subspan(group * members, members);
    const std::vector<Index> order = ranking(own);
    worth[group] = own[order[0]] + own[order[1]];
  }
  const std::vector<Index> by_worth = ranking(worth);
  const double last_open = worth[by_worth[open - 1]];
  const double first_closed = open < groups ? worth[by_worth[open]] : -HUGE_VAL;

  // No offered expert is in a group that is clearly closed, and none is clearly worse than one in an open group.
  bool plausible = std::ssize(offered) == sizes.active;
  double least = HUGE_VAL;
  for (const Index expert : offered) {
    plausible =
        plausible && worth[expert / members] >= last_open - 2 * slack && std::ranges::count(offered, expert) == 1;
    least = std::min(least, merits[expert]);
  }
  std::vector<Index> chosen;
  for (const Index expert : ranking(merits)) {
    const Index group = expert / members;
    if (std::ranges::find(by_worth, group) - by_worth.begin() < open) chosen.push_back(expert);
    const bool passed_over = merits[expert] > least + slack && std::ranges::count(offered, expert) == 0;
    if (passed_over && worth[group] > first_closed + 2 * slack) plausible = false;
  }
  chosen.resize(sizes.active);
  return plausible ? std::vector<Index>{offered.begin(), offered.end()} : chosen;
}

}  // namespace

Task<> route_kernel(TLContext& tl, Sizes sizes, TensorRef logits, TensorRef bias, TensorRef experts, TensorRef gates) {
  if (logits.size() == 0) co_return;
  rowwise::require_whole_heads(logits, sizes.experts, "route's logits");
  const model::Router& router = sizes.router;
  const auto body = [&](TLContext& own, Region block) -> Task<> {
    const Pending<Tile> loading = own.load(rowwise::block_of(logits, block));
    const Pending<Tile> biasing = bias ? own.load(bias) : Pending<Tile>{};
    const Tile counting = co_await own.arange(0, sizes.experts);
    // A softmax keeps the logits' order, and the logits never round to a tie at 0.
    const Tile merits = co_await loading;
    const Pending<Tile> scoring = router.sigmoid ? own.sigmoid(merits) : own.softmax(merits, 1);
    const Tile scores = co_await scoring;
    if (router.sigmoid) {
      const Tile shift = co_await biasing;
      co_await own.add(scores, shift, merits);
    }
    if (router.open_groups < router.groups) co_await close_groups(own, sizes, merits, counting);

    const Tile chosen = own.empty({block.rows.count, sizes.active}, DType::i32);
    const Tile weights = own.empty(chosen.shape(), DType::f32);
    const Tile hit = own.empty(merits.shape(), DType::i8);
    const Tile kept = own.empty(merits.shape(), DType::f32);
    for (Index slot = 0; slot < sizes.active; ++slot) {
      co_await take_best(own, merits, counting, chosen.cols(slot, 1), hit);
      co_await own.mul(scores, hit, kept);
      co_await own.sum(kept, 1, weights.cols(slot, 1));
    }
    const Pending<> stored = own.store(experts.rows(block.rows), chosen);
    if (router.normalised) {
      const Tile total = co_await own.sum(weights, {1, keep_dims});
      co_await own.add(total, least_sum, total);
      co_await own.div(weights, total, weights);
    }
    const Tile result = co_await own.mul(weights, router.scale, gates.dtype());
    co_await own.store(gates.rows(block.rows), result);
    co_await stored;
  };
  const Bytes word = size_of(DType::f32);
  const rowwise::Footprint footprint{.each_element = 3 * word + 1,
                                     .unit = sizes.experts,
                                     .each_row = (3 * sizes.active + 4 * router.groups + 1) * word,
                                     .each_block = 2 * sizes.experts * word};
  co_await rowwise::for_each_block(tl, logits, footprint, body);
}

Result route(Context& ctx, const Sizes& sizes, const RouteOperands& tensors) {
  const auto& [logits, bias, experts, gates] = tensors;
  require_shape(logits, {experts.shape()[0], sizes.experts}, "route's logits");
  rowwise::require_whole_heads(logits, sizes.experts, "route's logits");
  if (logits.dtype() != DType::f32 || experts.dtype() != DType::i32 || sizes.router.sigmoid != static_cast<bool>(bias))
    throw InputError("route needs logits in f32, experts in i32, and a bias just where the router is a sigmoid");
  if (bias) require_holding(bias, rowwise::whole_vector_beside(logits.sharding(), sizes.experts), "route's bias");
  for (const Part& part : logits.parts()) {
    for (const Tensor& out : {experts, gates}) {
      const Part* const own = out.sharding().part_of(part.pe);
      if (part.size() == 0 || (own != nullptr && own->rows == part.rows && own->cols.size() == sizes.active)) continue;
      throw InputError(fmt::format("PE {} must hold {} columns of tensor '{}' for its rows of the logits", part.pe,
                                   sizes.active, out.name()));
    }
  }
  const auto& [sigmoid, groups, open_groups, normalised, scale] = sizes.router;
  const Key key{sizes.active, sigmoid, groups, open_groups, normalised, bias};
  const auto inputs = [tensors](PeId pe, const TensorRef& /*own*/) {
    return Key{tensors.experts.on(pe), tensors.gates.on(pe)};
  };
  const auto kernel = [sizes, tensors](TLContext& tl, TensorRef values, TensorRef chosen, TensorRef weights) {
    return route_kernel(tl, sizes, values, tensors.bias.on_if_any(tl.pe()), chosen, weights);
  };
  return ctx.launch_on(logits.pes(), "route", rowwise::local_work(logits, key, inputs), kernel, logits, experts, gates);
}

std::vector<Gate> route_reference(const Sizes& sizes, std::span<const double> logits, std::span<const double> bias,
                                  std::span<const std::int32_t> offered, double slack) {
  const model::Router& router = sizes.router;
  const double largest = std::ranges::max(logits);
  std::vector<double> scores;
  for (const double logit : logits)
    scores.push_back(router.sigmoid ? 1 / (1 + std::exp(-logit)) : std::exp(logit - largest));
  std::vector<double> merits{logits.begin(), logits.end()};
  if (router.sigmoid) std::ranges::transform(scores, bias, merits.begin(), std::plus{});

  std::vector<Gate> gates;
  double sum = least_sum;
  // A sigmoid's slope is at most a quarter.
  for (const Index expert : reference_choice(sizes, merits, offered, router.sigmoid ? slack / 4 : slack))
    sum += gates.emplace_back(Gate{expert, scores[expert]}).weight;
  if (!router.normalised) sum = router.sigmoid ? 1 : std::reduce(scores.begin(), scores.end());
  for (Gate& gate : gates) gate.weight *= router.scale / sum;
  return gates;
}

}  // namespace kernbench::moe
