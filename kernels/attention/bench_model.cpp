#include "kernbench/kernels/attention/bench_model.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <optional>
#include <tuple>
#include <variant>

#include "kernbench/kernels/attention/layer.hpp"
#include "kernbench/kernels/model/config.hpp"
#include "kernbench/kernels/model/weights.hpp"

namespace kernbench::attention {
namespace {

using ModelReading = std::variant<model::Description, model::UnknownFamily>;

/// The first call of a run reads the file, and so must give its path.
const ModelReading& model_reading(const Point& point, const std::string& path = {}) {
  const Document& config = point.from_files("model config", [&] { return model::read_config(path); });
  const std::string family = point.has("family") ? point.text("family") : "";
  return point.from_files("model as " + family, [&]() -> ModelReading {
    try {
      return model::describe(config, family);
    } catch (const model::UnknownFamily& unknown) {
      return unknown;
    }
  });
}

const model::Attention& chosen_attention(const model::Description& model, Index layer, const std::string& path) {
  if (layer >= std::ssize(model.layers)) {
    throw InputError(
        fmt::format("{}: there is no layer {}; the model's are 0 to {}", path, layer, model.layers.size() - 1));
  }
  const model::Layer& chosen = model.layers[static_cast<std::size_t>(layer)];
  const std::string obstacle = model::attention_obstacle(chosen);
  if (chosen.attention && obstacle.empty()) return *chosen.attention;

  const auto plain = std::find_if(model.layers.begin(), model.layers.end(),
                                  [](const model::Layer& other) { return model::attention_obstacle(other).empty(); });
  throw InputError(fmt::format(
      "{}: layer {} uses {}; only GQA, MHA, MQA and MLA can be simulated{}", path, layer, obstacle,
      plain == model.layers.end() ? "" : fmt::format(", as with -p layer={}", plain - model.layers.begin())));
}

/// The layer of `--model` as the point runs it.
model::Attention attention_in_file(const Point& point, const model::Description& model, const std::string& path) {
  const model::Attention& layer = chosen_attention(model, point.integer("layer"), path);
  return layer.latent && point.flag("latent") ? absorbed(layer) : layer;
}

/// The layer that the point simulates.
model::Attention simulated_attention(const Point& point) {
  return {.h_q = point.integer("h_q"),
          .h_kv = point.integer("h_kv"),
          .d_head = point.integer("d_head"),
          .d_v = point.integer("d_v"),
          .window = point.has("window") ? std::optional{point.integer("window")} : std::nullopt};
}

/// Sums what the layers hold, given how the point's layer differs from the same one in the file.
class HbmLedger {
 public:
  HbmLedger(const Point& point, const model::Attention& in_file, const std::function<Bytes(const LayerCache&)>& deal)
      : point_(point), in_file_(in_file), simulated_(simulated_attention(point)), deal_(deal) {}

  void add_cache(model::Attention layer, Index copies) {
    if (layer.borrows_cache || layer.cross) return;
    if (layer.latent && !point_.flag("latent")) {
      // The compressed caches may lie anywhere, and only the layer at work is expanded.
      const double tokens = real(point_.integer("batch")) * real(point_.integer("S_kv")) * real(copies);
      add_spread(tokens * real(absorbed(layer).d_head * size_of(point_.dtype("kv_dtype"))));
      in_passing_ = std::max(in_passing_, cache_bytes(layer, point_.integer("S_kv")));
      return;
    }
    if (layer.latent) layer = absorbed(layer);
    const std::optional<Index> window = layer.window == in_file_.window ? simulated_.window : layer.window;
    const Index s_kv = point_.integer("S_kv");
    const Index kept = window.value_or(layer.chunk.value_or(s_kv));
    const double between_steps = cache_bytes(layer, std::min(s_kv, kept));
    caches_ += between_steps * static_cast<double>(copies);
    // The layer at work also holds the keys of its new tokens.
    const double at_work = cache_bytes(layer, std::min(s_kv, kept + point_.integer("T_q") - 1));
    in_passing_ = std::max(in_passing_, at_work - between_steps);
  }

  /// Bytes of the whole model that any PE may hold. With fewer query heads than the model has, the machine runs that
  /// share of it.
  void add_spread(double bytes) {
    const double share = std::min(1.0, static_cast<double>(simulated_.h_q) / static_cast<double>(in_file_.h_q));
    spread_ += bytes * share / static_cast<double>(point_.topology().pe_count());
  }

  [[nodiscard]] bool fits() const {
    return caches_ + in_passing_ + spread_ <= static_cast<double>(point_.topology().slice_bytes());
  }

 private:
  /// A size that `-p` changed changes in proportion in the other layers.
  [[nodiscard]] Index resized(const model::Attention& layer, Index model::Attention::*size) const {
    return ceil_div(layer.*size * simulated_.*size, in_file_.*size);
  }

  double cache_bytes(const model::Attention& layer, Index keys) {
    const LayerCache cache{resized(layer, &model::Attention::h_kv), resized(layer, &model::Attention::d_head),
                           resized(layer, &model::Attention::d_v), keys, point_.flag("latent")};
    const auto [known, is_new] = dealt_.try_emplace(std::tuple{cache.h_kv, cache.d_head, cache.d_v, cache.keys});
    if (is_new) known->second = deal_(cache);
    return static_cast<double>(known->second);
  }

  const Point& point_;
  model::Attention in_file_;
  model::Attention simulated_;
  const std::function<Bytes(const LayerCache&)>& deal_;
  std::map<std::tuple<Index, Index, Index, Index>, Bytes> dealt_;
  double caches_ = 0;
  double in_passing_ = 0;
  double spread_ = 0;
};

}  // namespace

std::vector<Param> model_params() {
  return {Param::count("layers", Index{80}, "Layers that fits_hbm counts; one is simulated"),
          Param::integer("layer", Index{0}, "The layer to read from --model"),
          Param::text("family", off, "Reads --model as this model_type, such as llama")};
}

void derive_from_model(Point& point, const std::string& path) {
  const ModelReading& reading = model_reading(point, path);
  if (const auto* unknown = std::get_if<model::UnknownFamily>(&reading)) {
    if (!point.given("h_q") || !point.given("h_kv") || !point.given("d_head"))
      throw InputError(fmt::format("{}, or give the sizes by -p h_q, h_kv and d_head", unknown->what()));
    if (unknown->layers) point.derive("layers", *unknown->layers);
    return;
  }
  const auto& description = std::get<model::Description>(reading);
  if (chosen_attention(description, point.integer("layer"), path).latent)
    point.derive("latent", point.has("T_q") && point.integer("T_q") == 1 && !point.has_input("v"));
  const model::Attention layer = attention_in_file(point, description, path);
  point.derive("sinks", layer.sinks);
  point.derive("h_q", layer.h_q);
  point.derive("h_kv", layer.h_kv);
  point.derive("d_head", layer.d_head);
  point.derive("layers", std::ssize(description.layers));
  point.derive("causal", layer.causal);
  if (layer.d_v != layer.d_head) point.derive("d_v", layer.d_v);
  if (layer.window) point.derive("window", *layer.window);
  if (layer.softcap) point.derive("softcap", *layer.softcap);
  if (layer.scale) point.derive("scale", *layer.scale);
}

void check_model_params(const Point& point) {
  if (point.has_model()) return;
  if (point.integer("layer") != 0) throw InputError("layer chooses a layer of --model, and there is none");
  if (point.has("family")) throw InputError("family says how to read --model, and there is none");
}

bool fits_hbm(const Point& point, const std::function<Bytes(const LayerCache&)>& bytes_on_fullest_pe) {
  const Index layers = point.integer("layers");
  const auto* description = point.has_model() ? std::get_if<model::Description>(&model_reading(point)) : nullptr;
  if (description == nullptr) {
    HbmLedger ledger{point, simulated_attention(point), bytes_on_fullest_pe};
    ledger.add_cache(simulated_attention(point), layers);
    return ledger.fits();
  }

  const Index first = point.integer("layer");
  HbmLedger ledger{point, attention_in_file(point, *description, "--model"), bytes_on_fullest_pe};
  const std::optional<model::WeightBytes> weights = model::weight_bytes(*description, point.dtype());
  if (weights) ledger.add_spread(weights->outside_layers);
  // So many layers from the simulated one on, starting again after the model's last.
  const Index in_model = std::ssize(description->layers);
  for (Index step = 0; step < std::min(layers, in_model); ++step) {
    const auto at = static_cast<std::size_t>((first + step) % in_model);
    const model::Layer& layer = description->layers[at];
    const Index copies = ceil_div(layers - step, in_model);
    if (layer.attention) ledger.add_cache(*layer.attention, copies);
    const double states = layer.recurrent ? static_cast<double>(layer.recurrent->state) *
                                                static_cast<double>(point.integer("batch") * size_of(point.dtype()))
                                          : 0;
    ledger.add_spread((states + (weights ? weights->layers[at] : 0)) * static_cast<double>(copies));
  }
  return ledger.fits();
}

}  // namespace kernbench::attention
