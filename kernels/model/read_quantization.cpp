#include <fmt/format.h>

#include <fnmatch.h>
#include <algorithm>
#include <functional>
#include <initializer_list>
#include <regex>

#include "kernbench/base/names.hpp"
#include "kernbench/config/scalar.hpp"
#include "kernbench/kernels/model/readers.hpp"

namespace kernbench::model::detail {
namespace {

using Block = std::optional<Storage> LayerStorage::*;
using Words = std::initializer_list<std::string_view>;

bool has_any(std::string_view text, Words words) {
  return std::any_of(words.begin(), words.end(), [&](auto word) { return text.find(word) != std::string_view::npos; });
}

/// The full names that a block's last matrix may have. Families differ, so the words are those that `pattern` uses.
std::vector<std::string> last_matrix_names(const Description& model, Index layer, Block block,
                                           std::string_view pattern) {
  const auto word = [&](Words rare, std::string_view usual) {
    const auto* const used = std::ranges::find_if(rare, [&](auto one) { return has_any(pattern, {one}); });
    return std::string{used == rare.end() ? usual : *used};
  };
  const Layer& own = model.layers[static_cast<std::size_t>(layer)];
  const std::string mlp = word({"block_sparse_moe", "feed_forward", "mixer"}, "mlp");
  const std::string down = has_any(pattern, {"w2", "w[", "w("}) ? ".w2" : ".down_proj";
  std::vector<std::string> within{mlp + down};
  if (block == &LayerStorage::mixer) {
    within = {own.recurrent ? word({"mamba", "mixer"}, "linear_attn") + ".out_proj"
                            : word({"mixer", "self_attn", "attn"}, "self_attn") + ".o_proj"};
  } else if (block == &LayerStorage::experts) {
    within = {mlp + ".experts.0" + down, mlp + ".experts" + down};
  } else if (own.experts) {
    within = {mlp + "." + word({"shared_experts", "shared_expert"}, "shared_experts") + down};
  }
  std::vector<std::string> stems{word({"backbone", "thinker.model", "llm.model"}, "model")};
  if (has_any(pattern, {"language_model"})) stems = {"model.language_model", "language_model.model"};
  std::vector<std::string> names;
  for (const std::string& stem : stems) {
    for (const std::string& rest : within) names.push_back(fmt::format("{}.layers.{}.{}", stem, layer, rest));
  }
  return names;
}

/// An entry of a list of modules.
struct ModulePattern {
  std::string text;
  std::function<bool(const std::string& name)> matches;
  /// Where it names one. Lists may name every matrix of a model, so the other layers are not tried.
  std::optional<Index> layer{};
};

/// As compressed-tensors takes it: it must match from the start of a module's name.
ModulePattern regular_expression(const ConfigReader& from, const std::string& text) {
  constexpr std::size_t longest = 1000;
  if (text.size() > longest) from.fail(fmt::format("a pattern may have {} characters", longest));
  auto syntax = std::regex::ECMAScript;
#ifdef __GLIBCXX__
  syntax |= std::regex_constants::__polynomial;
#endif
  return {text, [expression = std::regex{text, syntax}](const std::string& name) {
            return std::regex_search(name, expression, std::regex_constants::match_continuous);
          }};
}

/// It must match a run of the parts that dots divide a module's name into. "Linear" is the class of every matrix.
ModulePattern name_or_glob(std::string text) {
  if (text.ends_with('.')) text.pop_back();
  const std::string glob = text == "Linear" ? "*" : "*." + text + ".*";
  ModulePattern pattern{
      text, [glob](const std::string& name) { return fnmatch(glob.c_str(), ("." + name + ".").c_str(), 0) == 0; }};
  const std::vector<std::string_view> parts = split(text, '.');
  const auto layers = std::ranges::find(parts, "layers");
  if (parts.end() - layers > 1) pattern.layer = to_integer(layers[1]);
  return pattern;
}

/// A block is taken whole: it is meant if its last matrix is.
void set_storage(Description& model, const ModulePattern& modules, const std::optional<Storage>& stored) {
  const Index last = std::min(modules.layer.value_or(most_layers), std::ssize(model.layers) - 1);
  for (Index layer = std::max<Index>(modules.layer.value_or(0), 0); layer <= last; ++layer) {
    for (const Block block : stored_blocks) {
      if (std::ranges::any_of(last_matrix_names(model, layer, block, modules.text), modules.matches))
        model.layers[static_cast<std::size_t>(layer)].stored.*block = stored;
    }
  }
}

void set_storage(Description& model, const ConfigReader& entry, const std::optional<Storage>& stored) {
  const auto text = entry.as<std::string>();
  try {
    set_storage(model, text.starts_with("re:") ? regular_expression(entry, text.substr(3)) : name_or_glob(text),
                stored);
  } catch (const std::regex_error& error) {
    entry.fail(fmt::format("this regular expression cannot be read ({})", error.what()));
  }
}

template <class T>
T or_else(ConfigReader& in, std::string_view key, T fallback, Bounds bounds = {}) {
  return in.has(key) ? in.required<T>(key, bounds) : fallback;
}

/// A group of 0 or less is a whole row, whose scale is too small to count.
Storage with_scales(double bits, double scale_bits, Index group, std::optional<WeightType> type = {}) {
  Storage stored{bits + (group > 0 ? scale_bits / static_cast<double>(group) : 0)};
  if (type) stored.format = WeightFormat{*type, std::max<Index>(group, 0)};
  return stored;
}

std::optional<WeightType> integers_of(double bits) {
  if (bits != 4 && bits != 8) return std::nullopt;
  return bits == 4 ? WeightType::i4 : WeightType::i8;
}

/// NVIDIA's names, such as "NVFP4" and "W4A16_AWQ".
std::optional<Storage> storage_of_algorithm(const std::string& name) {
  const std::string algorithm = lower_case(name);
  if (has_any(algorithm, {"mxfp4"})) return with_scales(4, 8, 32, WeightType::mxfp4);
  if (has_any(algorithm, {"fp4"})) return with_scales(4, 8, 16);
  if (has_any(algorithm, {"w4", "int4"})) return with_scales(4, 16, 128, WeightType::i4);
  if (has_any(algorithm, {"mxfp8"})) return with_scales(8, 8, 32);
  if (has_any(algorithm, {"fp8"})) return Storage::of({WeightType::f8});
  if (has_any(algorithm, {"w8", "int8", "eetq"})) return Storage::of({WeightType::i8});
  return std::nullopt;
}

constexpr Bounds a_bit_count{1, 32};

/// f8 with a scale for each block of so many outputs and inputs.
Storage in_blocks(ConfigReader sides) {
  const std::vector<ConfigReader> both = sides.entries();
  if (both.size() != 2) sides.fail("must be two sizes");
  return Storage::of({WeightType::f8, both[1].as<Index>({1, most_width}), both[0].as<Index>({1, most_width})});
}

/// For the methods that treat all matrices alike.
std::optional<Storage> uniform_storage(ConfigReader& in, const std::string& method) {
  if (or_else(in, "load_in_8bit", false)) return Storage::of({WeightType::i8});
  if (or_else(in, "load_in_4bit", false)) {
    return with_scales(4, or_else(in, "bnb_4bit_use_double_quant", false) ? 8 : 32, 64);
  }
  if (in.has("bits")) {
    // A 16-bit scale, and a zero point of the weights' width; MLX, which names no method, has a 16-bit offset.
    const auto bits = in.required<double>("bits", a_bit_count);
    return with_scales(bits, 16 + (in.has("quant_method") ? bits : 16), or_else(in, "group_size", Index{0}),
                       integers_of(bits));
  }
  const std::optional<Storage> stored = storage_of_algorithm(or_else(in, "quant_algo", method));
  return stored && stored->bits == 8 && in.has("weight_block_size") ? in_blocks(in.child("weight_block_size")) : stored;
}

/// The `config_groups` of compressed-tensors. Its 4-bit floats have 8-bit scales.
void read_groups(ConfigReader groups, Description& model) {
  for (ConfigReader& group : groups.members()) {
    if (!group.has("weights")) continue;
    ConfigReader weights = group.child("weights");
    const auto width = weights.required<double>("num_bits", a_bit_count);
    const Index size = or_else(weights, "group_size", Index{0});
    Storage stored = with_scales(width, 16, size, integers_of(width));
    if (or_else<std::string>(weights, "type", "int") == "float") {
      stored = with_scales(width, 8, size);
      if (width == 8 || (width == 4 && size == 32))
        stored = with_scales(width, 8, size, width == 8 ? WeightType::f8 : WeightType::mxfp4);
      if (width == 8 && weights.has("block_structure")) {
        stored = in_blocks(weights.child("block_structure"));
        model.checkpoint_format = stored.format;
      }
    }
    if (!group.has("targets")) set_storage(model, name_or_glob("Linear"), stored);
    for (const ConfigReader& target : group.child("targets").entries()) set_storage(model, target, stored);
  }
}

}  // namespace

void read_quantization(ConfigReader config, Description& model) {
  const std::string method = or_else<std::string>(config, "quant_method", "");
  model.quantization = method.empty() ? "unnamed" : method;
  if (config.has("quantized_layers")) {
    for (ConfigReader& module : config.child("quantized_layers").members()) {
      set_storage(model, name_or_glob(module.key()),
                  storage_of_algorithm(or_else<std::string>(module, "quant_algo", "")));
    }
  } else if (config.has("config_groups")) {
    read_groups(config.child("config_groups"), model);
  } else if (const std::optional<Storage> stored = uniform_storage(config, method)) {
    set_storage(model, name_or_glob(method == "mxfp4" ? "experts" : "Linear"), stored);
    if (config.has("weight_block_size")) model.checkpoint_format = stored->format;
  } else {
    model.quantization_sized = false;
  }
  for (const std::string_view key :
       {"modules_to_not_convert", "ignore", "ignored_layers", "exclude_modules", "llm_int8_skip_modules"}) {
    for (const ConfigReader& module : config.child(key).entries()) set_storage(model, module, std::nullopt);
  }
}

}  // namespace kernbench::model::detail
