// What a forward pass needs beyond the sizes: the rows under `forward` in families.yaml.
#include <fmt/format.h>

#include <cmath>
#include <tuple>

#include "kernbench/kernels/model/config.hpp"
#include "kernbench/kernels/model/keys.hpp"

namespace kernbench::model {
namespace detail {
namespace {

/// The keys of one kind of layer's rotary positions. Each comes from the first of the maps that has it.
class RotaryKeys {
 public:
  RotaryKeys(const Keys& keys, bool slides) {
    // Where sliding layers have a base of their own, `rope_scaling` adds to the other layers' keys.
    const bool by_kind = keys.find("sliding_theta").has_value();
    const std::optional<ConfigReader> scaling = keys.find("rope_scaling");
    if (scaling && !scaling->node().items().empty() && !(by_kind && slides)) maps_.push_back(*scaling);
    std::optional<ConfigReader> all = keys.find("rope");
    if (!all || !(by_kind || maps_.empty())) return;
    const char* const kind = slides ? "sliding_attention" : "full_attention";
    maps_.push_back(by_kind || all->has(kind) ? all->child(kind) : *all);
  }

  std::optional<ConfigReader> find(std::string_view key) {
    for (ConfigReader& map : maps_) {
      if (map.has(key)) return map.child(key);
    }
    return std::nullopt;
  }
  std::optional<double> number(std::string_view key, double least = 1e-9) {
    const std::optional<ConfigReader> value = find(key);
    return value ? std::optional{value->as<double>({least, 1e15})} : std::nullopt;
  }
  /// Of a scaling, so that there is a map.
  double required(std::string_view key) {
    const std::optional<double> value = number(key);
    if (!value) maps_.front().fail(fmt::format("missing key '{}'", key));
    return *value;
  }

 private:
  std::vector<ConfigReader> maps_;
};

void read_yarn(RotaryKeys& own, double longest, Rotary& rotary) {
  rotary.factor = own.number("factor").value_or(longest / rotary.trained_tokens);
  rotary.few_turns = own.number("beta_slow").value_or(1);
  rotary.many_turns = own.number("beta_fast").value_or(32);
  if (const std::optional<ConfigReader> truncate = own.find("truncate")) rotary.whole_pairs = truncate->as<bool>();
  const auto growth = [&](double rate) { return 1 + 0.1 * rate * std::log(std::max(rotary.factor, 1.0)); };
  const double over = own.number("mscale", 0).value_or(0);
  const double under = own.number("mscale_all_dim", 0).value_or(0);
  rotary.amplitude =
      own.number("attention_factor").value_or(over != 0 && under != 0 ? growth(over) / growth(under) : growth(1));
}

Rotary read_rotary(const Keys& keys, bool slides) {
  RotaryKeys own{keys, slides};
  const char* const base = slides && keys.find("sliding_theta") ? "sliding_theta" : "theta";
  constexpr double least_theta = 1.001;
  Rotary rotary{own.number("rope_theta", least_theta).value_or(keys.factor(base, least_theta).value_or(10000))};
  rotary.interleaved = keys.on("interleaved_rope");
  if (own.number("partial_rotary_factor").value_or(keys.factor("rotary_share").value_or(1)) != 1) {
    keys.fail("a partial_rotary_factor other than 1 cannot be run");
  }
  std::optional<ConfigReader> type = own.find("rope_type");
  if (!type) type = own.find("type");
  if (!type) return rotary;
  rotary.scaling = static_cast<Rotary::Scaling>(type->one_of({"default", "linear", "llama3", "yarn"}));
  if (rotary.scaling == Rotary::Scaling::none) return rotary;

  const double longest = keys.factor("longest").value_or(1);
  rotary.trained_tokens =
      keys.factor("trained_tokens").value_or(own.number("original_max_position_embeddings").value_or(longest));
  if (rotary.scaling == Rotary::Scaling::yarn) {
    read_yarn(own, longest, rotary);
    return rotary;
  }
  rotary.factor = own.required("factor");
  if (rotary.scaling == Rotary::Scaling::llama3) {
    rotary.few_turns = own.required("low_freq_factor");
    rotary.many_turns = own.required("high_freq_factor");
  }
  return rotary;
}

std::optional<Index> read_max_context(const Keys& keys, const Rotary& rotary) {
  const std::optional<ConfigReader> longest = keys.written("longest") ? keys.find("longest") : std::nullopt;
  if (!longest) return std::nullopt;
  const double stretched = rotary.scaling == Rotary::Scaling::yarn ? rotary.factor * rotary.trained_tokens : 0;
  return static_cast<Index>(std::min(std::max(longest->as<double>({.min = 1}), stretched), double{most_tokens}));
}

Activation read_activation(const Keys& keys) {
  if (keys.on("clamped_swiglu")) return Activation::clamped_swiglu;
  constexpr std::array kinds{Activation::silu, Activation::silu,      Activation::gelu,
                             Activation::relu, Activation::gelu_tanh, Activation::gelu_tanh};
  const std::optional<ConfigReader> name = keys.find("activation");
  if (!name) keys.missing("activation");
  return kinds.at(name->one_of({"silu", "swish", "gelu", "relu", "gelu_pytorch_tanh", "gelu_new"}));
}

Router read_router(const Keys& keys) {
  const std::optional<ConfigReader> scores = keys.find("router_scores");
  // transformers has only this way, and ignores a file that names another.
  if (scores) static_cast<void>(scores->one_of({"sigmoid"}));
  const Index groups = keys.size("expert_groups").value_or(1);
  return {.sigmoid = scores.has_value(),
          .groups = groups,
          .open_groups = keys.size("open_groups").value_or(groups),
          .normalised = keys.on("normalised_scores"),
          .scale = keys.factor("routed_scale").value_or(1)};
}

}  // namespace
}  // namespace detail

Description describe_to_run(const Document& config, std::string_view family) {
  using namespace detail;
  Description model = describe(config, family);
  require_runnable(model);
  const Keys keys{locate_forward(config, family)};
  model.norm_epsilon = keys.factor("epsilon", 0).value_or(0);
  model.norm_offset = keys.factor("norm_offset").value_or(0);
  model.embedding_scale = keys.factor("embedding_scale").value_or(1);
  model.residual_scale = keys.factor("residual_scale").value_or(1);
  model.logit_scale = 1 / keys.factor("logit_divisor").value_or(1);
  if (keys.on("scaled_embedding")) model.embedding_scale = std::sqrt(static_cast<double>(model.hidden));
  if (const double cap = keys.factor("logit_softcap", 0).value_or(0); cap != 0) model.logit_softcap = cap;
  const Activation activation = read_activation(keys);
  const Router router = read_router(keys);
  const std::array rotaries{read_rotary(keys, false), read_rotary(keys, true)};
  model.max_context = read_max_context(keys, rotaries.front());
  for (Layer& layer : model.layers) {
    if (layer.mlp) layer.mlp->activation = activation;
    if (layer.attention) layer.attention->rotary = rotaries.at(layer.attention->window ? 1 : 0);
    if (layer.experts) std::tie(layer.experts->each.activation, layer.experts->router) = std::tie(activation, router);
  }
  require_runnable(model);
  return model;
}

}  // namespace kernbench::model
