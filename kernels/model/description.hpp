#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "kernbench/base/dtype.hpp"
#include "kernbench/kernels/model/activation.hpp"
#include "kernbench/kernels/model/rotary.hpp"
#include "kernbench/kernels/model/weight_format.hpp"

namespace kernbench::model {

/// The weights of the norms on Q and on K.
enum class QkNorm : std::uint8_t {
  none,
  /// One head's size, which all heads share.
  head,
  /// Each head has its own.
  each_head,
  /// One norm runs over all the heads side by side.
  all_heads,
};

/// Multi-head latent attention, which caches `kv_rank + d_rope` elements a token for all its heads.
struct Latent {
  /// 0 where Q is not compressed.
  Index q_rank = 0;
  Index kv_rank = 0;
  /// The last part of `d_head`, which is rotated.
  Index d_rope = 0;

  /// Of the norms after each compression, whatever the model's other norms have.
  static constexpr double norm_epsilon = 1e-6;

  bool operator==(const Latent&) const = default;
};

struct Attention {
  Index h_q = 0;
  Index h_kv = 0;
  Index d_head = 0;
  Index d_v = 0;

  bool causal = true;
  /// A query sees so many keys, its own among them. Unless causal, it sees as far ahead too.
  std::optional<Index> window{};
  /// A query sees only the keys of its own run of so many tokens.
  std::optional<Index> chunk{};
  /// Empty for `1 / sqrt(d_head)`.
  std::optional<double> scale{};
  std::optional<double> softcap{};
  /// Each head has a learned score that takes weight and gives no value.
  bool sinks = false;
  /// Beside its window, a query sees the sequence's first few tokens.
  bool sink_tokens = false;
  std::optional<Latent> latent{};
  /// The keys are an image's.
  bool cross = false;
  /// It reads an earlier layer's cache, and has neither a cache nor K and V projections.
  bool borrows_cache = false;

  bool qkv_bias = false;
  bool out_bias = false;
  QkNorm qk_norm = QkNorm::none;
  /// A second half of the Q projection gates the output.
  bool gated = false;
  /// V is made by K's projection.
  bool v_from_k = false;
  Rotary rotary{};
  /// What the cache holds, if not the type that the model runs in.
  std::optional<DType> kv_dtype{};

  bool operator==(const Attention&) const = default;
};

/// A block that keeps a state of fixed size in place of a cache. Only its size is described.
struct Recurrent {
  /// For messages: "a Mamba block", "linear attention".
  std::string name;
  Index parameters = 0;
  /// Elements for each sequence.
  Index state = 0;

  bool operator==(const Recurrent&) const = default;
};

struct Mlp {
  Index width = 0;
  /// Three matrices, not two.
  bool gated = true;
  bool bias = false;
  Activation activation = Activation::silu;

  bool operator==(const Mlp&) const = default;
};

/// How a token's logits become its experts, and their weights.
struct Router {
  /// Scores are the logits' sigmoids, and a learned bias counts in the choice. Otherwise they are their softmax.
  bool sigmoid = false;
  /// The experts form so many equal groups. A token takes its own from the `open_groups` whose two best add up to most.
  Index groups = 1;
  Index open_groups = 1;
  /// The scores of its experts are made to sum to 1, and then scaled.
  bool normalised = true;
  double scale = 1;

  bool operator==(const Router&) const = default;
};

struct Experts {
  Index count = 0;
  /// For each token.
  Index active = 0;
  Mlp each{};
  /// The width that they read and write, where it is less than the hidden size.
  std::optional<Index> latent{};
  Router router{};

  bool operator==(const Experts&) const = default;
};

/// How the matrices of a block are stored, if not in the model's own type.
struct Storage {
  /// What a weight takes with its share of the scales.
  double bits = 0;
  /// Empty for a method that cannot be run.
  std::optional<WeightFormat> format{};

  static Storage of(const WeightFormat& known) { return {8 * known.bytes_per_weight(), known}; }

  bool operator==(const Storage&) const = default;
};

struct LayerStorage {
  /// Attention or the recurrent block.
  std::optional<Storage> mixer{};
  std::optional<Storage> mlp{};
  std::optional<Storage> experts{};

  bool operator==(const LayerStorage&) const = default;
};

inline constexpr std::array stored_blocks{&LayerStorage::experts, &LayerStorage::mlp, &LayerStorage::mixer};

/// Any of the blocks may be missing.
struct Layer {
  std::optional<Attention> attention{};
  std::optional<Recurrent> recurrent{};
  /// Beside experts, this is the shared ones, side by side.
  std::optional<Mlp> mlp{};
  std::optional<Experts> experts{};
  /// Of the hidden state: 2 is one before each block, and 4 adds one after each.
  Index norms = 2;
  /// Weights that belong to none of the above, such as Gemma's embeddings for each layer.
  Index other_parameters = 0;
  LayerStorage stored{};

  bool operator==(const Layer&) const = default;
};

/// A language model, or the one inside a multimodal model, as plain data.
struct Description {
  std::string family{};
  /// 0 where the file does not say.
  Index hidden = 0;
  Index vocabulary = 0;
  /// The width of a token's embedding, which is projected to `hidden` if they differ.
  Index embedding = 0;
  std::vector<Layer> layers{};
  /// The output head is the embedding matrix, or there is none.
  bool tied = false;
  /// Norms have a bias as well as a weight.
  bool norm_bias = false;
  /// Outside the layers, the embedding and the head's matrix: the last norm, learned positions and so on.
  Index other_parameters = 0;

  /// Whether the sizes of all the weights are known.
  bool sized = true;
  /// Of the weights that are not quantised, if the file says.
  std::optional<DType> dtype{};
  /// The name of the method, or empty. `Layer::stored` has the sizes, unless the method is one that we cannot size.
  std::string quantization{};
  bool quantization_sized = true;
  /// Of the checkpoint's f8 matrices, where they have block scales.
  std::optional<WeightFormat> checkpoint_format{};

  // Only `describe_to_run` reads these, and each block's `rotary`, `activation` and `router`.

  double norm_epsilon = 1e-6;
  /// Added to every norm's weight.
  double norm_offset = 0;
  double embedding_scale = 1;
  /// On what each block adds to the hidden state.
  double residual_scale = 1;
  /// Logits are scaled, and then capped.
  double logit_scale = 1;
  std::optional<double> logit_softcap{};
  /// The file's `max_position_embeddings`, or what YaRN stretches that to.
  std::optional<Index> max_context{};
};

/// Latent attention with its up-projections folded into Q and the output, so that all heads share the cached vector.
Attention absorbed(Attention latent);

/// What keeps a layer's attention from being simulated, such as "cross-attention"; empty if nothing does.
std::string attention_obstacle(const Layer& layer);

/// Throws InputError, naming the first thing that keeps the model from being a decoder with RMSNorm, rotary positions,
/// and gated MLPs or experts.
void require_runnable(const Description& model);

struct ExpertLayers {
  Index count = 0;
  Experts first{};

  /// The experts that one token takes in all of them.
  [[nodiscard]] Index choices() const { return count * first.active; }
};

/// Throws InputError unless they all have the same `count` and `active`.
ExpertLayers expert_layers(const Description& model);

/// The format of the first block that has one.
std::optional<WeightFormat> weight_format_of(const Description& model);
/// Stores the layers' matrices so. With `every_block` false, only those stored in its type or in none that runs.
void set_weight_format(Description& model, const WeightFormat& format, bool every_block = true);
/// Of a block in a model that runs in `dtype`. Throws InputError, naming the method, if it cannot be run.
WeightFormat format_of(const Description& model, const std::optional<Storage>& block, DType dtype);

/// Throws InputError unless the vocabulary has it.
void require_token(const Description& model, Index token);

}  // namespace kernbench::model
