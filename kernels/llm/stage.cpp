#include "kernbench/kernels/llm/stage.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "kernbench/kernels/llm/loader.hpp"

namespace kernbench::llm {
namespace {

using model::WeightFormat;

Linear load_linear(const Loader& load, std::string role, std::vector<Loader::Module> modules, const Sharding& layout,
                   const WeightFormat& format, bool biased = false) {
  return load.linear(
      {std::move(role), std::move(modules), layout, format, biased ? load.layouts.bias_of(layout) : Sharding{}});
}

void load_attention(const Loader& load, const model::Attention& block, const WeightFormat& format,
                    const attention::CachePlan& cache, LayerState& state) {
  StageLayouts& layouts = load.layouts;
  if (block.qk_norm == model::QkNorm::head) {
    state.q_norm = load.vector("self_attn.q_norm.weight", layouts.everywhere(block.d_head));
    state.k_norm = load.vector("self_attn.k_norm.weight", layouts.everywhere(block.d_head));
  }
  if (block.sinks) state.sinks = load.vector("self_attn.sinks", layouts.everywhere(block.h_q), DType::f32);
  const std::vector<Loader::Module> qkv{{"self_attn.q_proj", block.h_q * block.d_head},
                                        {"self_attn.k_proj", block.h_kv * block.d_head},
                                        {"self_attn.v_proj", block.h_kv * block.d_v}};
  state.qkv = load_linear(load, "qkv", qkv, layouts.qkv(cache), format, block.qkv_bias);
  state.out = load_linear(load, "out", {{"self_attn.o_proj", load.model.hidden}}, layouts.attention_out(cache), format,
                          block.out_bias);
}

void load_latent(const Loader& load, const model::Attention& block, const WeightFormat& format, LayerState& state) {
  StageLayouts& layouts = load.layouts;
  const model::Latent sizes = block.latent.value();
  const Index hidden = load.model.hidden;
  const Index cached = sizes.kv_rank + sizes.d_rope;
  const Index d_plain = block.d_head - sizes.d_rope;
  std::vector<Loader::Module> compressions{{"self_attn.kv_a_proj_with_mqa", cached}};
  if (sizes.q_rank > 0) compressions.insert(compressions.begin(), {"self_attn.q_a_proj", sizes.q_rank});
  state.qkv = load_linear(load, "qkv", compressions, layouts.widening(sizes.q_rank + cached), format, block.qkv_bias);

  // The checkpoint has each head's rows for its key, and then those for its value.
  const auto up = [&](const char* name, Index first, Index width) {
    return load.place(layouts.whole_heads(sizes.kv_rank, block.h_q, width), load.dtype, name, [&] {
      HostArray both = load.plain_matrix("self_attn.kv_b_proj", {block.h_q * (d_plain + block.d_v), sizes.kv_rank});
      both.reshape({block.h_q, (d_plain + block.d_v) * sizes.kv_rank});
      HostArray own = both.block({0, block.h_q}, {first * sizes.kv_rank, width * sizes.kv_rank});
      own.reshape({block.h_q * width, sizes.kv_rank});
      return model::transposed(own);
    });
  };
  const bool compressed = sizes.q_rank > 0;
  state.latent = {
      sizes,
      compressed ? load.vector("self_attn.q_a_layernorm.weight", layouts.everywhere(sizes.q_rank)) : Tensor{},
      load.vector("self_attn.kv_a_layernorm.weight", layouts.everywhere(sizes.kv_rank)),
      load_linear(load, "q_up", {{compressed ? "self_attn.q_b_proj" : "self_attn.q_proj", block.h_q * block.d_head}},
                  layouts.whole_heads(compressed ? sizes.q_rank : hidden, block.h_q, block.d_head), format),
      up("k_up.weight", 0, d_plain),
      up("v_up.weight", d_plain, block.d_v)};
  state.out = load_linear(load, "out", {{"self_attn.o_proj", hidden}}, layouts.narrowing(block.h_q * block.d_v), format,
                          block.out_bias);
}

ExpertWeights load_experts(const Loader& load, const model::Experts& block, const WeightFormat& format) {
  StageLayouts& layouts = load.layouts;
  const Index hidden = load.model.hidden;
  const Index width = block.each.width;
  const std::shared_ptr seating = layouts.seating(load.ctx.topology(), moe::Sizes::of(block, hidden));
  const auto matrices = [&](const char* role, std::vector<Loader::Module> modules, Index inputs, auto layout_of,
                            auto bias_of) {
    const Index pitch = expert_pitch(inputs, format);
    const Sharding& layout =
        layouts.once(role, {block.count, width, pitch}, [&] { return (*seating.*layout_of)(pitch); });
    return load.linear({role, std::move(modules), layout, format, block.each.bias ? (*seating.*bias_of)() : Sharding{},
                        block.count, inputs});
  };
  return {seating,
          load_linear(load, "router", {{"mlp.gate", block.count}}, layouts.unsplit(block.count),
                      WeightFormat::plain(load.dtype), block.each.bias),
          block.router.sigmoid
              ? load.vector("mlp.gate.e_score_correction_bias", layouts.everywhere(block.count), DType::f32)
              : Tensor{},
          matrices("expert_gate_up", {{"gate_proj", width}, {"up_proj", width}}, hidden, &moe::Seating::gate_up,
                   &moe::Seating::gate_up_bias),
          matrices("expert_down", {{"down_proj", hidden}}, width, &moe::Seating::down, &moe::Seating::down_bias),
          block.each.activation};
}

LayerState load_layer(const Loader& load, const model::Layer& layer, const attention::CachePlan& cache) {
  const auto format = [&](const std::optional<model::Storage>& block) {
    return format_of(load.model, block, load.dtype);
  };
  StageLayouts& layouts = load.layouts;
  LayerState state;
  state.attention_norm = load.vector("input_layernorm.weight", layouts.gain());
  state.mlp_norm = load.vector("post_attention_layernorm.weight", layouts.gain());
  if (layer.norms == 4) {
    state.attention_post_norm =
        std::exchange(state.mlp_norm, load.vector("pre_feedforward_layernorm.weight", layouts.gain()));
    state.mlp_post_norm = load.vector("post_feedforward_layernorm.weight", layouts.gain());
  }
  const model::Attention& block = layer.attention.value();
  if (block.latent) {
    load_latent(load, block, format(layer.stored.mixer), state);
  } else {
    load_attention(load, block, format(layer.stored.mixer), cache, state);
  }
  if (layer.experts) state.experts = load_experts(load, *layer.experts, format(layer.stored.experts));
  if (!layer.mlp) return state;

  const auto [width, gated, biased, activation] = *layer.mlp;
  const std::string mlp = layer.experts ? "mlp.shared_experts." : "mlp.";
  state.activation = activation;
  state.gate_up = load_linear(load, "gate_up", {{mlp + "gate_proj", width}, {mlp + "up_proj", width}},
                              layouts.widening(width, 2), format(layer.stored.mlp), biased);
  state.down = load_linear(load, "down", {{mlp + "down_proj", load.model.hidden}}, layouts.narrowing(width),
                           format(layer.stored.mlp), biased);
  return state;
}

}  // namespace

Stage::Stage(Context& ctx, const model::Description& model, const Setup& setup, Index number,
             const model::Weights& weights)
    : layouts(setup.plan, number, model.hidden) {
  const auto kind_of = [&](const model::Attention& block) {
    AttentionKind kind{attention_layer(block, setup.dtype), expanded_layer(block, setup.dtype), block.rotary};
    for (std::size_t i = 0; i < kinds.size(); ++i) {
      if (kinds[i].layer == kind.layer && kinds[i].expanded == kind.expanded && kinds[i].rotary == kind.rotary)
        return i;
    }
    for (Index replica = 0; replica < setup.plan.dp; ++replica) {
      kind.caches.push_back(cache_plan(ctx.topology(), ctx.cost_model(), kind.layer, setup, number, replica));
    }
    const Index rotated = block.latent ? block.latent->d_rope : block.d_head;
    const Sharding& pairs = layouts.everywhere(rotated / 2);
    kind.frequencies =
        ctx.from_host(frequencies_of(block.rotary, rotated), pairs.shape(), DType::f32, pairs, "frequencies");
    kinds.push_back(std::move(kind));
    return kinds.size() - 1;
  };

  const Loader load{ctx, model, weights, setup.dtype, layouts};
  const bool last = number + 1 == setup.plan.pp;
  if (number == 0 || (last && model.tied)) {
    const Sharding& table = layouts.narrowing(model.vocabulary);
    embedding = load.place(table, setup.dtype, "embed_tokens.weight",
                           [&] { return load.plain_matrix("embed_tokens", table.shape()); });
  }
  if (last) {
    last_norm = load.vector("norm.weight", layouts.gain());
    head = model.tied ? Linear{embedding.trans()}
                      : load_linear(load, "head", {{"lm_head", model.vocabulary}}, layouts.widening(model.vocabulary),
                                    WeightFormat::plain(setup.dtype));
  }
  const Range own = split_evenly(std::ssize(model.layers), setup.plan.pp, number);
  for (Index at = own.first; at < own.end(); ++at) {
    // The first layer stands for no other, since its input is not a layer's output.
    const auto count_alike = [&](Index end) {
      Index count = 0;
      for (Index other = own.first + 1; other < end; ++other) {
        const bool same_draw = !model.layers[at].experts || setup.routing.draw_of(other) == setup.routing.draw_of(at);
        count += same_draw && model.layers[other] == model.layers[at] ? 1 : 0;
      }
      return count;
    };
    if (setup.fold_layers && count_alike(at) > 0) continue;
    const std::size_t kind = kind_of(model.layers[at].attention.value());
    const Loader of_layer{ctx, model, weights, setup.dtype, layouts, fmt::format("layers.{}.", at)};
    LayerState& layer = layers.emplace_back(load_layer(of_layer, model.layers[at], kinds[kind].caches[0]));
    layer.kind = kind;
    layer.number = at;
    layer.expert_layer = std::count_if(model.layers.begin(), model.layers.begin() + at,
                                       [](const model::Layer& earlier) { return earlier.experts.has_value(); });
    if (setup.fold_layers && at > own.first) layer.copies = count_alike(own.end());
    for (const attention::CachePlan& cache : kinds[kind].caches) layer.caches.emplace_back(ctx, cache);
  }
}

}  // namespace kernbench::llm
