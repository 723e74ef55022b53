#include "kernbench/kernels/llm/bench_model.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "kernbench/kernels/model/config.hpp"
#include "kernbench/study/workload.hpp"

namespace kernbench::llm {
namespace {

constexpr const char* default_model = "llama-3.1-70b";

/// In the order of `moe::Draws::Kind`.
constexpr std::array<const char*, 3> routing_names{"uniform", "balanced", "zipf"};

/// Given, and with a value.
bool is_chosen(const Point& point, std::string_view name) { return point.given(name) && point.has(name); }

const model::Description& model_in_file(const Point& point) {
  const std::string family = point.has("family") ? point.text("family") : "";
  return point.from_files("the model to run, as " + family, [&] {
    return model::describe_to_run(model::read_config(point.has_model() ? point.workload().model() : default_model),
                                  family);
  });
}

/// The config's, as the parameters that were given change it. Empty for plain weights in `dtype`.
std::optional<model::WeightFormat> wanted_format(const Point& point) {
  std::optional<model::WeightFormat> format = weight_format_of(model_in_file(point));
  if (is_chosen(point, "weight_dtype")) {
    const model::WeightType type = model::parse_weight_type(point.text("weight_dtype"));
    if (!format || format->type != type) format = model::WeightFormat::usual(type);
  }
  if (!format || !format->scaled()) return format;
  format->group = if_given(point, "group_size").value_or(format->group);
  format->block = if_given(point, "scale_block").value_or(format->block);
  return format;
}

}  // namespace

std::optional<Index> if_given(const Point& point, std::string_view name) {
  return is_chosen(point, name) ? std::optional{point.integer(name)} : std::nullopt;
}

std::vector<Param> model_params() {
  return {
      Param::text("family", off, "The model_type to read the config as"),
      left_open(
          Param::dtype("dtype", {DType::bf16, DType::f16, DType::f32}, "Of activations, and of all else by default"),
          "the model's"),
      Param::text("weight_dtype", Derived{"the config's quantisation, or dtype"},
                  "Of the layers' matrices: f32, f16, bf16, or with scales f8, i8, i4 or mxfp4"),
      Param::integer("group_size", Derived{"the config's; or 128, and 32 for mxfp4"},
                     "Inputs that share a scale; 0 is all"),
      Param::count("scale_block", Derived{"the config's, or 1"}, "Outputs that share a scale"),
      left_open(Param::dtype("kv_dtype", {DType::bf16, DType::f16, DType::f32, DType::f8}, "Of the KV cache"), "dtype"),
      left_open(Param::choice("routing", {routing_names.begin(), routing_names.end()},
                              "How tokens choose experts in a timing-only run"),
                "uniform"),
      Param::number("skew", Derived{"1"}, "For zipf: the expert of rank r is r^-skew times as likely as the first"),
      Param::count("draws", Derived{"4"}, "Layer i uses draw i mod draws of the routing"),
  };
}

bool has_experts(const Point& point) { return model::expert_layers(model_of(point)).count > 0; }

const model::Description& model_of(const Point& point) {
  const model::Description& in_file = model_in_file(point);
  const std::optional<model::WeightFormat> own = weight_format_of(in_file);
  const std::optional<model::WeightFormat> format = wanted_format(point);
  const std::string cache = is_chosen(point, "kv_dtype") ? point.text("kv_dtype") : "";
  const bool chosen = format && std::ranges::any_of(std::array{"weight_dtype", "group_size", "scale_block"},
                                                    [&](auto name) { return is_chosen(point, name); });
  if (!chosen && cache.empty()) return in_file;
  const std::string weights = chosen ? fmt::format("{} {} {}", format->name(), format->group, format->block) : "";
  const std::string family = point.has("family") ? point.text("family") : "";
  return point.from_files(fmt::format("the model to run, as {}, in {} and {}", family, weights, cache), [&] {
    model::Description model = in_file;
    // The config's own type keeps to the blocks that it quantises.
    if (chosen) set_weight_format(model, *format, !own || own->type != format->type);
    for (model::Layer& layer : model.layers) {
      if (layer.attention && !cache.empty()) layer.attention->kv_dtype = parse_dtype(cache);
    }
    return model;
  });
}

Sizes sizes_of(const Point& point) { return {model_of(point), point.dtype(), point.topology(), point.cost_model()}; }

void derive_model_params(Point& point, bool replays) {
  const DType stored = model_of(point).dtype.value_or(DType::bf16);
  point.derive("dtype", std::string(name_of(stored == DType::f16 || stored == DType::f32 ? stored : DType::bf16)));
  point.derive("kv_dtype", point.text("dtype"));
  const model::WeightFormat format = wanted_format(point).value_or(model::WeightFormat::plain(point.dtype()));
  // What was not given stays so, since `model_of` goes by that.
  point.use("weight_dtype", std::string{format.name()});
  point.use("group_size", format.scaled() ? Value{format.group} : off);
  point.use("scale_block", format.scaled() ? Value{format.block} : off);

  const bool drawn = has_experts(point) && !replays;
  point.derive("routing", std::string{is_chosen(point, "skew") ? "zipf" : "uniform"});
  point.derive("skew", moe::Draws{}.skew);
  point.derive("draws", moe::Draws{}.count);
  if (!drawn) point.use("routing", off);
  if (!drawn || point.text("routing") != "zipf") point.use("skew", off);
  if (!drawn || point.text("routing") == "balanced") point.use("draws", off);
  moe::validate(draws_of(point));
}

moe::Draws draws_of(const Point& point) {
  moe::Draws draws{.seed = static_cast<std::uint64_t>(point.integer("seed"))};
  if (point.has("routing")) {
    draws.kind =
        static_cast<moe::Draws::Kind>(std::ranges::find(routing_names, point.text("routing")) - routing_names.begin());
  }
  if (point.has("skew")) draws.skew = point.number("skew");
  if (point.has("draws")) draws.count = point.integer("draws");
  return draws;
}

}  // namespace kernbench::llm
