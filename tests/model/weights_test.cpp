#include "kernbench/kernels/model/weights.hpp"

#include <fstream>

#include "kernbench/config/scalar.hpp"
#include "model/support.hpp"

namespace kernbench::model::test {
namespace {

/// Two layers, of which the first has an MLP and the second has 4 experts and a shared one.
constexpr const char* mixture = R"("num_hidden_layers": 2, "hidden_size": 128, "num_attention_heads": 2,
    "num_key_value_heads": 1, "intermediate_size": 256, "vocab_size": 10, "n_routed_experts": 4,
    "moe_intermediate_size": 32, "dtype": "bfloat16")";
constexpr double in_attention = 128 * (128 + 64 + 64 + 128);
constexpr double in_mlp = 3 * 128 * 256;
constexpr double in_expert = 3 * 128 * 32;
constexpr double in_norms = 2 * 128;
constexpr double in_router = 4 * 128;

std::optional<WeightBytes> quantized(const std::string& how) {
  return weight_bytes(described(config_of("glm4_moe", std::string{mixture} + R"(, "quantization_config": )" + how)),
                      DType::f32);
}

/// The two layers' bytes, with so many bits for each block's weights.
std::vector<double> bytes_at(double attention, double mlp, double shared, double experts) {
  return {(in_attention * attention + in_mlp * mlp) / 8 + 2 * in_norms,
          (in_attention * attention + in_expert * (shared + 4 * experts)) / 8 + 2 * (in_norms + in_router)};
}

std::vector<double> bytes_at(double all) { return bytes_at(all, all, all, all); }

std::vector<double> layer_bytes(const std::string& how) { return quantized(how).value_or(WeightBytes{}).layers; }

}  // namespace

TEST_CASE("a family's default model has as many parameters as transformers gives it") {
  for (const auto& [type, parameters] :
       std::initializer_list<std::pair<const char*, Index>>{{"llama", 6'738'415'616},
                                                            {"mixtral", 46'702'792'704},
                                                            {"qwen2_moe", 14'315'784'192},
                                                            {"qwen3_next", 79'674'391'296},
                                                            {"gemma3_text", 2'628'658'432},
                                                            {"gemma4_text", 5'077'177'856},
                                                            {"phi", 1'418'270'720},
                                                            {"granitemoe", 37'039'116'288},
                                                            {"cohere2", 34'980'831'232},
                                                            {"olmo", 6'888'095'744},
                                                            {"olmoe", 13'361'612'800},
                                                            {"gpt2", 124'439'808},
                                                            {"opt", 125'239'296},
                                                            {"nemotron_h", 1'968'355'712},
                                                            {"mimo_v2_flash", 308'778'768'832},
                                                            {"deepseek_v3", 671'026'404'352},
                                                            {"llama4_text", 107'769'861'120},
                                                            {"jamba", 51'570'323'328},
                                                            {"minimax", 47'373'946'880},
                                                            {"lfm2", 2'705'497'600},
                                                            {"mllama_text_model", 9'775'192'080}}) {
    const std::string config = config_of(type);
    CAPTURE(config);
    CHECK(parameter_count(described(config)) == parameters);
  }
}

TEST_CASE("real config files give their models' parameters" * doctest::test_suite("reference")) {
  std::ifstream table{reference_data() + "/models/parameters.csv"};
  Index models = 0;
  std::string line;
  for (std::getline(table, line); std::getline(table, line); ++models) {
    const std::vector<std::string_view> cells = split(line, ',');
    CAPTURE(line);
    CHECK(parameter_count(describe(read_config(reference_data() + "/models/" + std::string{cells[0]} + ".json"))) ==
          parse_integer(cells[1]));
  }
  CHECK(models >= 10);
}

TEST_CASE("Nemotron's searched layers lose blocks and change their widths") {
  const Description model = described(config_of("nemotron-nas", R"("num_hidden_layers": 2, "hidden_size": 512,
      "num_attention_heads": 8, "vocab_size": 10, "intermediate_size": null, "block_configs": [
      {"attention": {"n_heads_in_group": 4}, "ffn": {"ffn_mult": 2.625}},
      {"attention": {"no_op": true}, "ffn": {"ffn_mult": null, "replace_with_linear": true}}])"));
  // Two thirds of 2.625 * 512 is 896, which rounds up to 1024.
  CHECK(parameter_count(model) == (2 * 10 + 1) * 512 + 512 * (2 + 512 + 128 + 128 + 512 + 3 * 1024) + 512 * (1 + 512));
}

TEST_CASE("weights take their own type, or else the one that is offered") {
  CHECK(layer_bytes("null") == bytes_at(16));
  CHECK(quantized("null").value_or(WeightBytes{}).outside_layers == 2 * (2 * 10 + 1) * 128);
  CHECK(weight_bytes(described(config_of("gpt2")), DType::f32).value_or(WeightBytes{}).outside_layers ==
        4 * (50257 + 1024 + 2) * 768);
  CHECK(!weight_bytes(described(R"({"n_layers": 1, "n_heads": 1, "dim": 8})"), DType::f16));
}

TEST_CASE("quantised weights take their bits and their share of the scales") {
  CHECK(layer_bytes(R"({"quant_method": "fp8"})") == bytes_at(8));
  CHECK(layer_bytes(R"({"quant_method": "fp8", "weight_block_size": [128, 128]})") == bytes_at(8 + 32.0 / 16384));
  CHECK(layer_bytes(R"({"quant_method": "gptq", "bits": 4, "group_size": 128})") == bytes_at(4 + 20.0 / 128));
  CHECK(layer_bytes(R"({"quant_method": "gptq", "bits": 3, "group_size": -1})") == bytes_at(3));
  CHECK(layer_bytes(R"({"quant_method": "bitsandbytes", "load_in_4bit": true})") == bytes_at(4.5));
  CHECK(layer_bytes(R"({"quant_method": "modelopt", "quant_algo": "NVFP4"})") == bytes_at(4.5));
  CHECK(layer_bytes(R"({"quant_method": "mxfp4"})") == bytes_at(16, 16, 16, 4.25));
  CHECK(!quantized(R"({"quant_method": "brand_new"})"));
}

TEST_CASE("the blocks that a quantiser leaves alone keep their type") {
  CHECK(layer_bytes(R"({"config_groups": {"g": {"targets": ["Linear"], "weights": {"num_bits": 4, "group_size": 32}}},
      "ignore": ["lm_head", "re:.*self_attn.*", "re:.*shared_experts.*", "re:.*mlp\\.(gate|up|down)_proj.*"]})") ==
        bytes_at(16, 16, 16, 4.5));
  CHECK(layer_bytes(R"({"quant_method": "fp8", "modules_to_not_convert": ["model.layers.0.mlp.down_proj",
      "model.layers.1.mlp.gate", "model.layers.1.self_attn.q_norm", "visual.blocks.0.attn", "model.layers.2*"]})") ==
        bytes_at(8, 16, 8, 8));
  CHECK(layer_bytes(R"({"quant_method": "fp8", "ignore": ["model.layers.1.*"]})") ==
        std::vector{bytes_at(8)[0], bytes_at(16)[1]});
  CHECK(layer_bytes(R"({"quant_algo": "MIXED_PRECISION", "quantized_layers": {
      "model.layers.0.mlp.down_proj": {"quant_algo": "FP8"},
      "model.layers.1.mlp.experts": {"quant_algo": "NVFP4"}}})") == bytes_at(16, 8, 16, 4.5));
}

TEST_CASE("a name or a glob means only the modules that have it among their parts") {
  const auto without = [](const std::string& glob) {
    return layer_bytes(R"({"quant_method": "fp8", "ignore": [")" + glob + R"("]})");
  };
  CHECK(without("linear_attn") == bytes_at(8));
  CHECK(without("self_attn") == bytes_at(16, 8, 8, 8));
  CHECK(without("model.layers.*.self_attn") == bytes_at(16, 8, 8, 8));
  CHECK(without("*shared_experts*") == bytes_at(8, 8, 16, 8));
  CHECK(without("down_proj") == bytes_at(8, 16, 16, 16));
  CHECK(without("mlp.experts.down_proj") == bytes_at(8, 8, 8, 16));
  CHECK(without("model.language_model.layers.0") == std::vector{bytes_at(16)[0], bytes_at(8)[1]});
  CHECK(without("image_encoder.layers.0.self_attn") == bytes_at(8));
}

TEST_CASE("a pattern means the modules whose names it matches from their start") {
  const auto without = [](const std::string& pattern) {
    return layer_bytes(R"({"quant_method": "fp8", "ignore": ["re:)" + pattern + R"("]})");
  };
  CHECK(without(R"(.*mlp\\.gate$)") == bytes_at(8));
  CHECK(without("self_attn") == bytes_at(8));
  CHECK(without(".*(o|q|k|v)_proj") == bytes_at(16, 8, 8, 8));
  CHECK(without(R"(.*experts\\.\\d+\\..*_proj)") == bytes_at(8, 8, 8, 16));
  CHECK(without(".*block_sparse_moe.experts.*w[123]") == bytes_at(8, 8, 8, 16));
  CHECK(without(".*(self_attn|shared_expert).*") == bytes_at(16, 8, 16, 8));
  CHECK(without(R"((?!.*mlp\\.experts).*)") == bytes_at(16, 16, 16, 8));
  CHECK(without(R"(language_model.model.layers\\.(1|12)\\..*)") == std::vector{bytes_at(8)[0], bytes_at(16)[1]});
  CHECK(without("(.*)*(.*)*!") == bytes_at(8));
  CHECK(error_of<InputError>([&] { without("(mlp"); }) == Has{"this regular expression cannot be read"});
}

}  // namespace kernbench::model::test
