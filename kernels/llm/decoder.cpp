#include "kernbench/kernels/llm/decoder.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <set>

#include "kernbench/kernels/llm/latent.hpp"

namespace kernbench::llm {

/// The Feeds of a pass as rows of its tensors, replica by replica.
struct Decoder::Batch {
  struct Entry {
    /// Its place among the Feeds.
    std::size_t feed = 0;
    Range rows;
    bool predicts = false;
  };

  std::vector<Entry> entries{};
  std::vector<std::int32_t> tokens{};
  moe::Choices experts{};
  Positions predicting{};
  // For each replica.
  std::vector<std::vector<attention::Sequence>> sequences{};
  std::vector<Index> rows{};
  std::vector<Index> predictions{};
};

/// A pass on one stage.
struct Decoder::Visit {
  Step& step;
  Stage& stage;
  const Batch& batch;
  Pass& pass;
  RowLayouts layouts;
  /// For each of the stage's kinds.
  std::vector<AttentionPass> attention{};

  /// Of an average layer.
  [[nodiscard]] Duration attention_floor() const {
    Duration all{};
    Index layers = 0;
    for (const LayerState& layer : stage.layers) {
      const AttentionPass& own = attention[layer.kind];
      all += (own.expansion ? own.expansion->fresh : own.plan).floor() * layer.copies;
      layers += layer.copies;
    }
    return all / std::max<Index>(layers, 1);
  }
};

Result Pass::result() const { return std::accumulate(legs.begin(), legs.end(), Result{}); }

Decoder::Decoder(Context& ctx, const model::Description& model, const Setup& setup, const model::Weights& weights,
                 const Operators& operators)
    : ctx_(&ctx),
      model_(model),
      setup_(setup),
      norm_{model.norm_epsilon, model.norm_offset},
      expert_layers_(model::expert_layers(model)) {
  model::require_runnable(model);
  validate(setup.plan, ctx.topology());
  moe::validate(setup.routing);
  attention::require_size("sequences", setup.sequences, attention::most_of_a_kind);
  if (ctx.options().values && !weights) throw InputError("a Decoder needs weights, unless its Context is timing-only");
  if (ctx.options().values && setup.fold_layers) throw InputError("only a timing-only Context can fold layers");
  lengths_.resize(setup.sequences);
  for (Index stage = 0; stage < setup.plan.pp; ++stage) {
    stages_.emplace_back(ctx, model, setup, stage, weights);
    steps_.emplace_back(ctx, operators);
  }
}

void Decoder::layer(const Visit& visit, LayerState& w, Held& x) const {
  Step& step = visit.step;
  const AttentionKind& kind = visit.stage.kinds[w.kind];
  const auto linear = [&](const char* name, Held in, const Linear& weights) {
    return step.linear(name, std::exchange(in, {}), weights, visit.layouts.rows);
  };
  const auto add_back = [&](Held y, const Tensor& post_norm) {
    y = step.lay(y, x->sharding());
    if (post_norm) y = step.rms_norm(y, post_norm, norm_);
    if (model_.residual_scale != 1) y = step.convert("scale", y, {model_.residual_scale});
    x = step.add(x, y);
  };
  const auto attend = [&](const Held& normed) {
    if (w.latent) return attend_latent(step, normed, w, kind, visit.attention[w.kind], visit.layouts);
    Heads heads = step.heads(linear("qkv", normed, w.qkv), visit.attention[w.kind].plan);
    if (w.q_norm) heads = step.rms_norm(heads, w.q_norm, w.k_norm, norm_);
    heads = step.rope(heads, kind.frequencies, kind.rotary.amplitude, kind.rotary.interleaved);
    return step.attend(heads, w.caches, w.sinks);
  };
  Held y = attend(step.rms_norm(x, w.attention_norm, norm_));
  y = linear("out", std::move(y), w.out);
  add_back(std::move(y), w.attention_post_norm);

  y = step.rms_norm(x, w.mlp_norm, norm_);
  if (w.experts) add_back(experts(visit, w, y), {});
  if (!w.gate_up.matrix) return;
  y = linear("gate_up", std::move(y), w.gate_up);
  y = step.gate(y, w.activation);
  y = linear("down", std::move(y), w.down);
  add_back(std::move(y), w.mlp_post_norm);
}

// The host reads the router's choices, or makes them up, and plans their way in no time.
Held Decoder::experts(const Visit& visit, const LayerState& w, const Held& x) const {
  const ExpertWeights& weights = w.experts.value();
  const Sharding& homes = visit.layouts.homes;
  const Routed routed = visit.step.route(x, weights, homes);
  const Index active = expert_layers_.first.active;
  const auto place = [&](Index token) { return token * expert_layers_.choices() + w.expert_layer * active; };

  moe::Choices choices = ctx_->options().values ? ctx_->to_host<std::int32_t>(*routed.experts) : moe::Choices{};
  for (Index token = 0; place(token) < std::ssize(visit.batch.experts); ++token)
    std::copy_n(visit.batch.experts.begin() + place(token), active, std::back_inserter(choices));
  ExpertPlans& plans = visit.stage.expert_plans;
  const moe::Plan plan = choices.empty() ? plans.drawn(weights.seating, homes, setup_.routing, w.number)
                                         : plans.chosen(weights.seating, homes, std::move(choices));
  for (Index copy = 0; copy < w.copies; ++copy) visit.pass.load += plan.load();
  for (const Batch::Entry& entry : visit.batch.entries) {
    if (!ctx_->options().values && !setup_.tells_experts) break;
    moe::Choices& told = visit.pass.answers[entry.feed].experts;
    told.resize(entry.rows.count * expert_layers_.choices());
    for (Index token = 0; token < entry.rows.count; ++token)
      std::copy_n(plan.choices().begin() + (entry.rows.first + token) * active, active, told.begin() + place(token));
  }
  return visit.step.experts(x, routed.gates, weights, plan);
}

Held Decoder::head(Step& step, const Held& x, const Sharding& rows) const {
  const Stage& stage = stages_.back();
  Held logits = step.sum(step.linear("head", step.rms_norm(x, stage.last_norm, norm_), stage.head, rows, DType::f32));
  if (!model_.logit_softcap && model_.logit_scale == 1) return logits;
  return step.convert(model_.logit_softcap ? "softcap" : "scale", logits, {model_.logit_scale, model_.logit_softcap});
}

Pass Decoder::forward(const std::vector<Feed>& feeds, Logits logits) {
  const Batch batch = gather(feeds);
  Pass pass{{}, std::vector<Answer>(feeds.size())};
  Held x;
  for (std::size_t number = 0; number < stages_.size(); ++number) {
    Stage& stage = stages_[number];
    Step& step = steps_[number];
    Visit visit{step, stage, batch, pass, stage.layouts.rows(batch.rows)};
    const RowLayouts& layouts = visit.layouts;
    const Sharding& rows = layouts.rows;
    if (number == 0) {
      const Held tokens = step.own(ctx_->from_host(batch.tokens, rows.shape(), DType::i32, rows, "tokens"));
      x = step.lay(step.embed(tokens, stage.embedding, model_.embedding_scale), layouts.residual);
    } else {
      x = step.lay(x, layouts.residual, "hand_over");
      pass.legs.push_back(steps_[number - 1].finish());
      pass.legs.push_back(step.finish());
    }
    for (const AttentionKind& kind : stage.kinds)
      visit.attention.push_back(plan_attention(*ctx_, kind, stage.layouts, batch.sequences));
    ctx_->foresee(visit.attention_floor());
    for (LayerState& state : stage.layers) step.repeat(state.copies, [&] { layer(visit, state, x); });
    if (number + 1 == stages_.size()) answer(x, batch, rows, logits, pass);
  }
  x = {};
  pass.legs.push_back(steps_.back().finish());
  for (const Feed& feed : feeds) lengths_[feed.sequence] += std::ssize(feed.tokens);
  return pass;
}

void Decoder::answer(const Held& x, const Batch& batch, const Sharding& rows, Logits wanted, Pass& pass) {
  const Range vocabulary{0, model_.vocabulary};
  if (!batch.predicting.empty()) {
    Step& step = steps_.back();
    const Held logits =
        head(step, step.pick_rows(x, batch.predicting), stages_.back().layouts.rows(batch.predictions).rows);
    const Held tokens = step.argmax(logits);
    if (!ctx_->options().values) return;
    const HostArray scores = ctx_->to_host(*logits);
    const std::vector<std::int32_t> chosen = ctx_->to_host<std::int32_t>(*tokens);
    for (Index row = 0; const Batch::Entry& entry : batch.entries) {
      if (!entry.predicts) continue;
      pass.answers[entry.feed].token = chosen[row];
      pass.answers[entry.feed].logits = scores.block({row, 1}, vocabulary);
      ++row;
    }
  }
  if (wanted != Logits::all || !ctx_->options().values || batch.predicting.size() == std::ssize(batch.tokens)) return;
  Step uncounted{*ctx_, steps_.back().operators()};
  const HostArray scores = ctx_->to_host(*head(uncounted, x, rows));
  uncounted.finish();
  for (const Batch::Entry& entry : batch.entries) {
    HostArray& logits = pass.answers[entry.feed].logits;
    const HostArray predicted = std::exchange(logits, scores.block(entry.rows, vocabulary));
    // The row that chose the token may have been rounded otherwise.
    if (entry.predicts) logits.set_block({entry.rows.count - 1, 1}, vocabulary, predicted);
  }
}

Decoder::Batch Decoder::gather(const std::vector<Feed>& feeds) const {
  const Index replicas = setup_.plan.dp;
  std::vector<std::vector<std::size_t>> of_replica(replicas);
  std::set<Index> seen;
  for (std::size_t i = 0; i < feeds.size(); ++i) {
    const Feed& feed = feeds[i];
    if (std::ssize(feed.tokens) > setup_.capacity - length(feed.sequence)) {
      throw InputError(fmt::format("sequence {} has {} tokens and cannot take {} more: the capacity is {}",
                                   feed.sequence, length(feed.sequence), feed.tokens.size(), setup_.capacity));
    }
    if (feed.tokens.empty()) throw InputError(fmt::format("sequence {} is fed no tokens", feed.sequence));
    if (!seen.insert(feed.sequence).second) throw InputError(fmt::format("sequence {} is fed twice", feed.sequence));
    for (const std::int32_t token : feed.tokens) model::require_token(model_, token);
    require_experts(feed, !feeds.front().experts.empty());
    of_replica[feed.sequence % replicas].push_back(i);
  }
  if (feeds.empty()) throw InputError("a pass needs at least one Feed");

  Batch batch;
  for (std::vector<std::size_t>& own : of_replica) {
    // In the order of the shelves, a group's tokens are those whose keys lie near it.
    const Index shelves = stages_.front().kinds.front().caches[batch.rows.size()].shelves();
    std::ranges::stable_sort(own, {}, [&](std::size_t i) { return feeds[i].sequence / replicas % shelves; });
    std::vector<attention::Sequence>& sequences = batch.sequences.emplace_back();
    Index& rows = batch.rows.emplace_back();
    Index& predictions = batch.predictions.emplace_back();
    for (const std::size_t i : own) {
      const Feed& feed = feeds[i];
      const Range span{std::ssize(batch.tokens), std::ssize(feed.tokens)};
      batch.entries.push_back({i, span, feed.predicts});
      batch.tokens.insert(batch.tokens.end(), feed.tokens.begin(), feed.tokens.end());
      batch.experts.insert(batch.experts.end(), feed.experts.begin(), feed.experts.end());
      sequences.push_back({feed.sequence / replicas, span.count, lengths_[feed.sequence]});
      rows += span.count;
      if (!feed.predicts) continue;
      batch.predicting.append(Range{span.end() - 1, 1});
      ++predictions;
    }
  }
  return batch;
}

void Decoder::require_experts(const Feed& feed, bool given) const {
  if (given && ctx_->options().values)
    throw InputError("with values the router decides, so a Feed cannot give experts");
  const Index wanted = given ? std::ssize(feed.tokens) * expert_layers_.choices() : 0;
  if (std::ssize(feed.experts) != wanted) {
    throw InputError(
        fmt::format("sequence {} needs {} choices of experts, got {}", feed.sequence, wanted, feed.experts.size()));
  }
  if (given) require_choices(moe::Sizes::of(expert_layers_.first, model_.hidden), feed.experts);
}

Index Decoder::length(Index sequence) const {
  if (sequence >= 0 && sequence < setup_.sequences) return lengths_[sequence];
  throw InputError(fmt::format("there is no sequence {}; this Decoder has 0 to {}", sequence, setup_.sequences - 1));
}

void Decoder::set_length(Index sequence, Index length) {
  if (length == this->length(sequence)) return;
  for (Stage& stage : stages_) {
    for (LayerState& layer : stage.layers) {
      layer.caches[sequence % setup_.plan.dp].set_length(sequence / setup_.plan.dp, length);
    }
  }
  lengths_[sequence] = length;
}

void Decoder::resize_cache(Index sequences, Index capacity) {
  attention::require_size("sequences", sequences, attention::most_of_a_kind);
  setup_.sequences = sequences;
  setup_.capacity = capacity;
  lengths_.assign(sequences, 0);
  for (Index number = 0; Stage & stage : stages_) {
    for (Index replica = 0; replica < setup_.plan.dp; ++replica) {
      for (AttentionKind& kind : stage.kinds) {
        kind.caches[replica] = cache_plan(ctx_->topology(), ctx_->cost_model(), kind.layer, setup_, number, replica);
      }
      for (LayerState& layer : stage.layers) {
        layer.caches[replica].free();
        layer.caches[replica] = {*ctx_, stage.kinds[layer.kind].caches[replica]};
      }
    }
    ++number;
  }
}

}  // namespace kernbench::llm
