// The calls of Step that work on heads.
#include <fmt/format.h>

#include "kernbench/kernels/llm/step.hpp"
#include "kernbench/kernels/rowwise/heads.hpp"
#include "kernbench/kernels/rowwise/pick.hpp"
#include "kernbench/runtime/requirements.hpp"

namespace kernbench::llm {
namespace {

Tensor some_rows(const Held& all, Range rows) { return rows.count == all->shape()[0] ? *all : all->rows(rows); }

}  // namespace

Heads Step::heads(const Held& qkv, const AttentionPlan& plan) {
  const Index q = plan.q().shape()[1];
  const Index k = plan.k().shape()[1];
  const Index v = plan.v().shape()[1];
  require_shape(*qkv, {plan.q().shape()[0], q + k + v}, "qkv");
  if (plan.packed()) {
    const Held all = lay(qkv, *plan.packed());
    return {plan, all.cols(0, q), all.cols(q, k), all.cols(q + k, v), all.cols(0, q + k)};
  }
  const Held all = sum(qkv);
  return {plan, lay(all.cols(0, q), plan.q()), lay(all.cols(q, k), plan.k()), lay(all.cols(q + k, v), plan.v())};
}

void Step::norm_in_place(std::string name, const Held& x, const Tensor& weight, const rowwise::Norm& norm) {
  count(std::move(name), operators_.rms_norm(*ctx_, *x, weight, *x, norm));
}

Heads Step::rms_norm(Heads heads, const Tensor& q_weight, const Tensor& k_weight, const rowwise::Norm& norm) {
  norm_in_place("qk_norm", heads.q, q_weight, norm);
  norm_in_place("qk_norm", heads.k, k_weight, norm);
  return heads;
}

Held Step::positions_beside(const Held& x, const AttentionPlan& plan) {
  for (const Places& known : places_) {
    if (known.plan == plan && known.beside == x->sharding()) return known.positions;
  }
  const auto contents = [&](const Region& region) {
    std::vector<double> places;
    for (Index row = region.rows.first; row < region.rows.end(); ++row) {
      places.push_back(static_cast<double>(plan.position(row)));
    }
    return HostArray::of(places, {region.rows.count}, DType::i32);
  };
  const Sharding layout = rowwise::rows_vector_beside(x->sharding());
  places_.push_back(
      {plan, x->sharding(), own(ctx_->generate(layout.shape(), DType::i32, contents, layout, "positions"))});
  return places_.back().positions;
}

void Step::rope_in_place(const Held& x, const AttentionPlan& plan, const Tensor& frequencies,
                         const rowwise::Rope& rope) {
  count("rope", operators_.rope(*ctx_, *x, *positions_beside(x, plan), frequencies, *x, rope));
}

Heads Step::rope(Heads heads, const Tensor& frequencies, double scale, bool interleaved) {
  for (const Held& x : heads.qk ? std::vector{heads.qk} : std::vector{heads.q, heads.k})
    rope_in_place(x, heads.plan, frequencies, {heads.plan.layer().d_head, interleaved, scale});
  return heads;
}

Result Step::on_replicas(std::string_view name, Index replicas, const std::function<bool(Index)>& takes_part,
                         const std::function<Result(Index)>& launch) {
  if (replicas == 1) return launch(0);
  return ctx_->overlap(name, [&] {
    for (Index replica = 0; replica < replicas; ++replica) {
      if (takes_part(replica)) launch(replica);
    }
  });
}

Result Step::on_caches(std::string_view name, const AttentionPlan& plan, std::size_t caches,
                       const std::function<Result(Index)>& launch) {
  if (caches != plan.replicas().size())
    throw InputError(fmt::format("this step was planned for {} caches, got {}", plan.replicas().size(), caches));
  const auto takes_part = [&](Index replica) { return plan.replicas()[replica].has_value(); };
  return on_replicas(name, std::ssize(plan.replicas()), takes_part, launch);
}

Held Step::attend(const Heads& heads, std::span<attention::KvCache> caches, const Tensor& sinks) {
  const AttentionPlan& plan = heads.plan;
  Held out = empty("attention", plan.out(), heads.q->dtype());
  count("attention", on_caches("attention", plan, caches.size(), [&](Index replica) {
          const auto own = [&](const Held& all) { return some_rows(all, plan.rows_of(replica)); };
          return operators_.attention(*ctx_, plan.replicas()[replica].value(), caches[replica], own(heads.q),
                                      own(heads.k), own(heads.v), own(out), sinks);
        }));
  return out;
}

void Step::append(const Heads& heads, std::span<attention::KvCache> caches) {
  const AttentionPlan& plan = heads.plan;
  count("kv_append", on_caches("kv_append", plan, caches.size(), [&](Index replica) {
          return operators_.append(*ctx_, plan.replicas()[replica].value(), caches[replica],
                                   some_rows(heads.k, plan.rows_of(replica)),
                                   some_rows(heads.v, plan.rows_of(replica)));
        }));
}

Held Step::cached_keys(std::span<const attention::KvCache> caches, const std::vector<Positions>& rows) {
  std::vector<Sharding> picked;
  std::vector<Range> places;
  for (std::size_t i = 0; i < caches.size(); ++i) {
    picked.push_back(rowwise::picked_layout(caches[i].k().sharding(), rows.at(i)));
    places.push_back({places.empty() ? 0 : places.back().end(), rows[i].size()});
  }
  Held out = empty("pick_rows", stacked(picked), caches.front().k().dtype());
  const auto takes_part = [&](Index replica) { return !rows[replica].empty(); };
  count("pick_rows", on_replicas("pick_rows", std::ssize(caches), takes_part, [&](Index replica) {
          return operators_.pick_rows(*ctx_, caches[replica].k(), rows[replica], some_rows(out, places[replica]));
        }));
  return out;
}

}  // namespace kernbench::llm
