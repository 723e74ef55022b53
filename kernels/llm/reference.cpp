#include "kernbench/kernels/llm/reference.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "kernbench/data/reference_math.hpp"
#include "kernbench/kernels/model/quantize.hpp"
#include "kernbench/kernels/moe/route.hpp"

namespace kernbench::llm {
namespace {

using Doubles = std::vector<double>;

double capped(double x, std::optional<double> cap) { return cap ? *cap * std::tanh(x / *cap) : x; }

double activation_of(double x, model::Activation activation) {
  switch (activation) {
    case model::Activation::gelu: return x * (1 + std::erf(x / std::numbers::sqrt2)) / 2;
    case model::Activation::gelu_tanh:
      return x * (1 + std::tanh((x + 0.044715 * std::pow(x, 3)) / std::sqrt(std::numbers::pi / 2))) / 2;
    case model::Activation::relu: return x > 0 ? x : 0;
    case model::Activation::clamped_swiglu: return std::min(x, 7.0) / (1 + std::exp(-1.702 * std::min(x, 7.0)));
    default: return x / (1 + std::exp(-x));
  }
}

/// Some columns of each run of `width`.
Doubles columns_of(const Doubles& x, Index width, Range columns) {
  Doubles some;
  for (auto run = x.begin(); run != x.end(); run += width)
    some.insert(some.end(), run + columns.first, run + columns.end());
  return some;
}

/// Its matrices have a row for each token of all the texts.
struct HostModel {
  using Stored = std::optional<model::Storage>;

  [[nodiscard]] Doubles vector(const std::string& name, Index size, std::optional<DType> type = {}) const {
    return weights(prefix + name, {size}).cast(type.value_or(dtype)).to<double>();
  }

  [[nodiscard]] Doubles normed(Doubles x, const std::string& module, Index width,
                               std::optional<double> epsilon = {}) const {
    const Doubles gain = vector(module + ".weight", width);
    for (auto run = x.begin(); run != x.end(); run += width) {
      const double mean = std::inner_product(run, run + width, run, 0.0) / static_cast<double>(width);
      const double size = std::sqrt(mean + epsilon.value_or(model.norm_epsilon));
      for (Index i = 0; i < width; ++i) run[i] *= (model.norm_offset + gain[i]) / size;
    }
    return x;
  }

  [[nodiscard]] Doubles projected(const Doubles& x, const std::string& module, Index inputs, Index outputs, bool biased,
                                  const Stored& stored = {}) const {
    const Doubles matrix =
        read_matrix(model, weights, prefix + module, {outputs, inputs}, format_of(model, stored, dtype)).values();
    const Doubles bias = biased ? vector(module + ".bias", outputs) : Doubles(outputs);
    Doubles y;
    for (Index row = 0; row < std::ssize(x) / inputs; ++row) y.insert(y.end(), bias.begin(), bias.end());
    const Blocks bands = blocks(std::ssize(x) / inputs, 128);
    parallel_for(bands.size(), threads, [&](Index i) {
      const auto [first, count] = bands[i];
      multiply_f64(&x[first * inputs], matrix.data(), &y[first * outputs], count, outputs, inputs, true, true);
    });
    return y;
  }

  /// Rotates the last `rotated` columns of each head.
  [[nodiscard]] Doubles turned(Doubles y, const model::Rotary& rotary, Index d_head, Index rotated) const {
    const Doubles rates = frequencies_of(rotary, rotated);
    const Index heads = std::ssize(y) / d_head / std::ssize(positions);
    for (Index head = 0; head < std::ssize(y) / d_head; ++head) {
      double* const pairs = &y[(head + 1) * d_head - rotated];
      for (Index i = 0; i < std::ssize(rates); ++i) {
        double& re = pairs[rotary.interleaved ? 2 * i : i];
        double& im = pairs[rotary.interleaved ? 2 * i + 1 : std::ssize(rates) + i];
        // As in transformers, the angle is an f32.
        const double angle = static_cast<float>(positions[head / heads]) * static_cast<float>(rates[i]);
        std::tie(re, im) = std::pair{rotary.amplitude * (re * std::cos(angle) - im * std::sin(angle)),
                                     rotary.amplitude * (re * std::sin(angle) + im * std::cos(angle))};
      }
    }
    return y;
  }

  [[nodiscard]] Doubles cached(const Doubles& x, const model::Attention& block) const {
    if (block.kv_dtype.value_or(dtype) == dtype) return x;
    return HostArray::of(x, {std::ssize(x)}, dtype).cast(block.kv_dtype.value_or(dtype)).to<double>();
  }

  [[nodiscard]] std::array<Doubles, 3> plain_qkv(const Doubles& x, const model::Attention& block,
                                                 const Stored& stored) const {
    const auto heads = [&](const std::string& letter, Index count, Index size) {
      return projected(x, "self_attn." + letter + "_proj", model.hidden, count * size, block.qkv_bias, stored);
    };
    const auto placed = [&](const std::string& letter, Index count) {
      Doubles y = heads(letter, count, block.d_head);
      if (block.qk_norm == model::QkNorm::head) y = normed(y, "self_attn." + letter + "_norm", block.d_head);
      return turned(y, block.rotary, block.d_head, block.d_head);
    };
    return {placed("q", block.h_q), cached(placed("k", block.h_kv), block),
            cached(heads("v", block.h_kv, block.d_v), block)};
  }

  /// Always expanded.
  [[nodiscard]] std::array<Doubles, 3> latent_qkv(const Doubles& x, const model::Attention& block,
                                                  const Stored& stored) const {
    const auto [q_rank, kv_rank, d_rope] = block.latent.value();
    const double epsilon = model::Latent::norm_epsilon;
    Doubles q = x;
    if (q_rank > 0) {
      q = projected(x, "self_attn.q_a_proj", model.hidden, q_rank, block.qkv_bias, stored);
      q = normed(q, "self_attn.q_a_layernorm", q_rank, epsilon);
    }
    q = projected(q, q_rank > 0 ? "self_attn.q_b_proj" : "self_attn.q_proj", q_rank > 0 ? q_rank : model.hidden,
                  block.h_q * block.d_head, false, stored);

    const Index width = kv_rank + d_rope;
    const Doubles both = projected(x, "self_attn.kv_a_proj_with_mqa", model.hidden, width, block.qkv_bias, stored);
    const Doubles latents =
        cached(normed(columns_of(both, width, {0, kv_rank}), "self_attn.kv_a_layernorm", kv_rank, epsilon), block);
    const Doubles ropes =
        cached(turned(columns_of(both, width, {kv_rank, d_rope}), block.rotary, d_rope, d_rope), block);
    const Index d_plain = block.d_head - d_rope;
    const Index each = d_plain + block.d_v;
    const Doubles heads = projected(latents, "self_attn.kv_b_proj", kv_rank, block.h_q * each, false);
    Doubles k;
    for (Index head = 0; head < std::ssize(heads) / each; ++head) {
      std::copy_n(heads.begin() + head * each, d_plain, std::back_inserter(k));
      std::copy_n(ropes.begin() + head / block.h_q * d_rope, d_rope, std::back_inserter(k));
    }
    return {turned(q, block.rotary, block.d_head, d_rope), k, columns_of(heads, each, {d_plain, block.d_v})};
  }

  [[nodiscard]] Doubles attended(const Doubles& x, const model::Attention& block, const Stored& stored) const {
    const std::array<Doubles, 3> qkv = block.latent ? latent_qkv(x, block, stored) : plain_qkv(x, block, stored);
    const Doubles sinks =
        block.sinks ? vector("self_attn.sinks", block.h_q, DType::f32) : Doubles(block.h_q, -HUGE_VAL);
    const double scale = block.scale.value_or(1 / std::sqrt(static_cast<double>(block.d_head)));
    Doubles mixed(positions.size() * block.h_q * block.d_v);
    parallel_for(std::ssize(positions) * block.h_q, threads, [&](Index query) {
      const auto& [q, k, v] = qkv;
      const Index row = query / block.h_q;
      const auto key = [&](Index back) {
        return (row - back) * block.h_kv + query % block.h_q / (block.h_q / block.h_kv);
      };
      Doubles scores(std::min(positions[row] + 1, block.window.value_or(positions[row] + 1)));
      const double* const own = &q[query * block.d_head];
      for (Index back = 0; back < std::ssize(scores); ++back) {
        scores[back] = capped(scale * std::inner_product(own, own + block.d_head, &k[key(back) * block.d_head], 0.0),
                              block.softcap);
      }
      const double largest = std::ranges::max(scores);
      double total = std::exp(sinks[query % block.h_q] - largest);
      for (double& score : scores) total += score = std::exp(score - largest);
      for (Index back = 0; back < std::ssize(scores); ++back) {
        const double share = scores[back] / total;
        const double* const value = &v[key(back) * block.d_v];
        for (Index i = 0; i < block.d_v; ++i) mixed[query * block.d_v + i] += share * value[i];
      }
    });
    return projected(mixed, "self_attn.o_proj", block.h_q * block.d_v, model.hidden, block.out_bias, stored);
  }

  [[nodiscard]] Doubles fed_forward(const Doubles& x, const std::string& name, const model::Mlp& mlp,
                                    const Stored& stored) const {
    Doubles up = projected(x, name + "up_proj", model.hidden, mlp.width, mlp.bias, stored);
    const Doubles gate = projected(x, name + "gate_proj", model.hidden, mlp.width, mlp.bias, stored);
    for (std::size_t i = 0; i < up.size(); ++i) {
      if (mlp.activation == model::Activation::clamped_swiglu) up[i] = std::clamp(up[i], -7.0, 7.0) + 1;
      up[i] *= activation_of(gate[i], mlp.activation);
    }
    return projected(up, name + "down_proj", mlp.width, model.hidden, mlp.bias, stored);
  }

  [[nodiscard]] Doubles mixed_by_experts(const Doubles& x, const model::Experts& block, const Stored& stored) const {
    const Index hidden = model.hidden;
    const Doubles logits = projected(x, "mlp.gate", hidden, block.count, block.each.bias);
    const Doubles bias =
        block.router.sigmoid ? vector("mlp.gate.e_score_correction_bias", block.count, DType::f32) : Doubles{};
    std::vector<std::vector<std::pair<Index, double>>> tokens(block.count);
    for (Index row = 0; row < std::ssize(positions); ++row) {
      const std::span own = std::span{logits}.subspan(row * block.count, block.count);
      const double size = std::abs(std::ranges::max(own, {}, [](double logit) { return std::abs(logit); }));
      std::span<const std::int32_t> offered{followed};
      if (!offered.empty())
        offered =
            offered.subspan(row * (followed.size() / positions.size()) + expert_layer * block.active, block.active);
      for (const moe::Gate& gate :
           route_reference(moe::Sizes::of(block, hidden), own, bias, offered, 4 * tolerance * size))
        tokens[gate.expert].emplace_back(row, gate.weight);
    }
    Doubles y(x.size());
    for (Index expert = 0; expert < block.count; ++expert) {
      if (tokens[expert].empty()) continue;
      Doubles own;
      for (const auto& [row, weight] : tokens[expert])
        std::copy_n(x.begin() + row * hidden, hidden, std::back_inserter(own));
      own = fed_forward(own, fmt::format("mlp.experts.{}.", expert), block.each, stored);
      for (auto answer = own.begin(); const auto& [row, weight] : tokens[expert]) {
        for (Index i = 0; i < hidden; ++i) y[row * hidden + i] += weight * *answer++;
      }
    }
    return y;
  }

  void run_layer(Doubles& x, const model::Layer& layer) {
    const bool post_norms = layer.norms == 4;
    const auto add = [&](Doubles y, const char* post_norm) {
      if (post_norms) y = normed(y, post_norm, model.hidden);
      for (std::size_t i = 0; i < x.size(); ++i) x[i] += model.residual_scale * y[i];
    };
    add(attended(normed(x, "input_layernorm", model.hidden), layer.attention.value(), layer.stored.mixer),
        "post_attention_layernorm");
    const Doubles y = normed(x, post_norms ? "pre_feedforward_layernorm" : "post_attention_layernorm", model.hidden);
    if (layer.mlp) {
      add(fed_forward(y, layer.experts ? "mlp.shared_experts." : "mlp.", *layer.mlp, layer.stored.mlp),
          "post_feedforward_layernorm");
    }
    if (!layer.experts) return;
    add(mixed_by_experts(y, *layer.experts, layer.stored.experts), "");
    ++expert_layer;
  }

  const model::Description& model;
  const model::Weights& weights;
  DType dtype;
  Index threads;
  double tolerance;
  std::vector<Index> positions{};
  /// A run's choices for all the tokens, or none.
  moe::Choices followed{};
  Index expert_layer = 0;
  std::string prefix{};
};

}  // namespace

std::vector<double> reference(const model::Description& model, const model::Weights& weights, DType dtype,
                              const std::vector<Tokens>& texts, Index rows, Index threads,
                              const std::vector<moe::Choices>& experts) {
  model::require_runnable(model);
  HostModel host{model, weights, dtype, threads,
                 logit_tolerance(dtype, model.layers.front().attention.value().kv_dtype)};
  for (const moe::Choices& own : experts) host.followed.insert(host.followed.end(), own.begin(), own.end());
  const HostArray table =
      read_matrix(model, weights, "embed_tokens", {model.vocabulary, model.hidden}, model::WeightFormat::plain(dtype))
          .codes;
  Doubles x;
  for (const Tokens& text : texts) {
    if (rows > std::ssize(text)) throw InputError(fmt::format("a text of {} tokens has no {} rows", text.size(), rows));
    for (Index position = 0; position < std::ssize(text); ++position) {
      model::require_token(model, text[position]);
      host.positions.push_back(position);
      for (const double value : table.block({text[position], 1}, {0, model.hidden}).to<double>()) {
        x.push_back(value * model.embedding_scale);
      }
    }
  }
  if (const model::ExpertLayers layers = expert_layers(model); !host.followed.empty()) {
    if (std::ssize(host.followed) != std::ssize(host.positions) * layers.choices())
      throw InputError(fmt::format("the reference needs {} choices of experts for each token", layers.choices()));
    const auto unknown = [&](Index expert) { return expert < 0 || expert >= layers.first.count; };
    if (std::ranges::any_of(host.followed, unknown)) throw InputError("the reference was given an unknown expert");
  }
  for (std::size_t layer = 0; layer < model.layers.size(); ++layer) {
    host.prefix = fmt::format("layers.{}.", layer);
    host.run_layer(x, model.layers[layer]);
  }
  host.prefix.clear();

  Doubles last;
  auto end = x.begin();
  for (const Tokens& text : texts) {
    end += std::ssize(text) * model.hidden;
    last.insert(last.end(), end - rows * model.hidden, end);
  }
  Doubles logits = host.projected(host.normed(last, "norm", model.hidden), model.tied ? "embed_tokens" : "lm_head",
                                  model.hidden, model.vocabulary, false);
  for (double& logit : logits) logit = capped(model.logit_scale * logit, model.logit_softcap);
  return logits;
}

double logit_tolerance(DType dtype, std::optional<DType> kv_dtype) {
  const auto of = [](DType type) { return std::array{1e-4, 6e-3, 4e-2, 0.6}.at(static_cast<std::size_t>(type)); };
  return std::max(of(dtype), std::sqrt(of(dtype) * of(kv_dtype.value_or(dtype))));
}

}  // namespace kernbench::llm
