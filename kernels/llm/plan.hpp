#pragma once

#include <optional>
#include <string>
#include <vector>

#include "kernbench/kernels/attention/cache_plan.hpp"
#include "kernbench/kernels/model/description.hpp"
#include "kernbench/kernels/moe/draws.hpp"

namespace kernbench::llm {

/// How a model is spread over the first `pes()` PEs. They are numbered by replica, stage, group and place in the group,
/// the last fastest. No number need divide any size.
struct Plan {
  /// The PEs of a group, which share each weight matrix.
  Index tp = 1;
  /// Groups in a stage, which split a step's tokens and share one KV cache.
  Index cp = 1;
  /// Stages, which take runs of layers.
  Index pp = 1;
  /// Replicas. Sequence `s` is on replica `s % dp`.
  Index dp = 1;
  /// A group is a grid. So many neighbours split the hidden size, and `tp_wide()` such sets split the heads, the MLP's
  /// width and the vocabulary.
  Index tp_hidden = 1;
  /// A stage's PEs are cut into so many runs, each of which holds some of the experts and splits their width.
  Index ep = 1;

  [[nodiscard]] Index tp_wide() const { return tp / tp_hidden; }
  [[nodiscard]] Index pes() const { return tp * cp * pp * dp; }
  /// Of one stage of one replica.
  [[nodiscard]] std::vector<PeId> pes_of(Index stage, Index replica) const;
  /// Between a group's sums, its `tp_wide()` sets of PEs split the rows of the residual stream if these divide, or are
  /// at least so many. Otherwise each keeps them all.
  [[nodiscard]] Index rows_to_scatter() const { return 4 * tp_wide(); }
  /// The most of so many rows that a PE then has.
  [[nodiscard]] Index residual_rows(Index rows) const {
    return rows % tp_wide() == 0 || rows >= rows_to_scatter() ? rows / tp_wide() + rows % tp_wide() : rows;
  }

  bool operator==(const Plan&) const = default;
};

/// Throws InputError for a number below 1, a `tp_hidden` that does not divide `tp`, an `ep` past the PEs of a stage, or
/// more PEs than there are.
void validate(const Plan& plan, const Topology& topology);

/// What a Decoder is built for.
struct Setup {
  Plan plan{};
  /// f16, bf16 or f32.
  DType dtype = DType::bf16;
  /// The KV cache has room for so many sequences of `capacity` tokens.
  Index sequences = 1;
  Index capacity = 4096;
  /// In a timing-only Context, what chooses the experts of tokens that are fed without any.
  moe::Draws routing{};
  /// Whether Answers give the experts there too.
  bool tells_experts = false;
  /// For a timing-only Context: of a stage's equal later layers, only one is laid out and run, and its Result counts
  /// for them all. Passes are the same, but the Context's clock, HBM and observers see only those layers. Experts
  /// must be drawn, and not fed or told.
  bool fold_layers = false;
};

/// As it is cached, which for latent attention is absorbed.
attention::Layer attention_layer(const model::Attention& block, DType dtype);
/// Of latent attention, with keys and values for every head.
std::optional<attention::Layer> expanded_layer(const model::Attention& block, DType dtype);
/// For the last `tokens` of a sequence of `length`, whose earlier latents have to be expanded again. A lone token is
/// never said to save any.
double flops_saved_by_expanding(const attention::Layer& cached, const attention::Layer& expanded, Index tokens,
                                Index length);
/// Of one stage of one replica.
attention::CachePlan cache_plan(const Topology& topology, const CostModel& costs, const attention::Layer& layer,
                                const Setup& setup, Index stage = 0, Index replica = 0);

/// Some sequences of one length, each of which is fed a prompt and then its own answers.
struct Job {
  Index batch = 1;
  /// The tokens that each has in the cache at the start.
  Index past = 0;
  Index prompt = 1;
  /// The first of these comes from the prompt's last token, and each other takes a step.
  Index generate = 1;
  /// The most tokens of each prompt in one step.
  std::optional<Index> chunk{};
  /// Each replica's tokens of a step are cut into so many passes, which follow one another through the stages.
  Index microbatches = 1;

  /// The tokens that a sequence has been fed at the end.
  [[nodiscard]] Index length() const { return past + prompt + generate - 1; }
  [[nodiscard]] Blocks chunks() const { return blocks(prompt, chunk.value_or(prompt)); }
  [[nodiscard]] Setup setup(const Plan& plan, DType dtype) const { return {plan, dtype, batch, length()}; }
};

/// Throws InputError for a size that makes no sense or is past the limits.
void validate(const Job& job);

}  // namespace kernbench::llm
