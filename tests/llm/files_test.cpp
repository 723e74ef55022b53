// Configs and checkpoints, as running a model reads them.
#include <cmath>

#include "kernbench/kernels/model/checkpoint.hpp"
#include "kernbench/kernels/model/weights.hpp"
#include "llm/models.hpp"
#include "support/check.hpp"
#include "support/files.hpp"
#include "support/safetensors.hpp"

namespace kernbench::test {
namespace {

model::Rotary rotary_of(const std::string& keys, const std::string& family = "llama", std::size_t layer = 0) {
  return described(R"({"model_type": ")" + family + "\", " + keys + "}").layers.at(layer).attention.value().rotary;
}

/// How many times slower than unscaled each of four pairs turns. With theta = 10000 they make 1, 0.1, 0.01 and 0.001
/// radians a token.
void check_slowing(const std::string& scaling, const std::vector<double>& expected) {
  const std::vector<double> found = frequencies_of(rotary_of(R"("rope_scaling": )" + scaling), 8);
  for (std::size_t i = 0; i < 4; ++i) CHECK(std::pow(0.1, i) / found.at(i) == doctest::Approx(expected[i]));
}

TEST_CASE("each RoPE scaling slows the pairs that it should") {
  check_slowing("null", {1, 1, 1, 1});
  check_slowing(R"({"type": "linear", "factor": 3})", {3, 3, 3, 3});
  // The pairs make 159, 15.9, 1.59 and 0.159 turns.
  const double kept = (10 / (2 * std::numbers::pi) - 1) / 3;
  check_slowing(R"({"rope_type": "llama3", "factor": 8, "low_freq_factor": 1, "high_freq_factor": 4,
                    "original_max_position_embeddings": 1000})",
                {1, 1, 1 / (kept + (1 - kept) / 8), 8});
  // Pair 0.70 would make 32 turns and pair 2.20 one, so the ramp runs from 0 to 3.
  const std::string yarn = R"({"type": "yarn", "factor": 4, "original_max_position_embeddings": 1000})";
  check_slowing(yarn, {1, 4.0 / 3, 2, 4});
  CHECK(rotary_of(R"("rope_scaling": )" + yarn).amplitude == doctest::Approx(1 + 0.1 * std::log(4)));
}

TEST_CASE("Gemma 3's sliding layers have a RoPE of their own, in either version's keys") {
  const std::string old_keys =
      R"("rope_theta": 500, "rope_local_base_freq": 20, "rope_scaling": {"type": "linear", "factor": 8})";
  const std::string new_keys = R"("rope_parameters": {"sliding_attention": {"rope_type": "default", "rope_theta": 20},
      "full_attention": {"rope_type": "linear", "factor": 8, "rope_theta": 500}})";
  for (const std::string& keys : {old_keys, new_keys}) {
    CHECK(frequencies_of(rotary_of(keys, "gemma3_text", 4), 4).at(1) == doctest::Approx(1 / std::sqrt(20)));
    CHECK(frequencies_of(rotary_of(keys, "gemma3_text", 5), 4).at(1) == doctest::Approx(1 / std::sqrt(500) / 8));
  }
}

TEST_CASE("Granite's multipliers are read") {
  const model::Description model = tiny("granite");
  CHECK(std::tuple{model.embedding_scale, model.residual_scale, model.logit_scale} == std::tuple{12, 0.25, 0.125});
}

TEST_CASE("the longest context is the language model's, wherever that is nested, and YaRN stretches it") {
  CHECK(!described(R"({"model_type": "qwen2"})").max_context);
  CHECK(described(R"({"llm_config": {"model_type": "qwen2", "max_position_embeddings": 99}})").max_context == 99);
  CHECK(described(
            R"({"model_type": "qwen2", "max_position_embeddings": 99, "rope_scaling": {"type": "yarn", "factor": 4}})")
            .max_context == 396);
}

TEST_CASE("what cannot be run is refused by name") {
  const auto refusal = [](const std::string& json) { return error_of<InputError>([&] { described(json); }); };
  CHECK(refusal(R"({"model_type": "mixtral", "num_experts_per_tok": 9})") ==
        "layer 0 of this mixtral model has a choice of 9 among 8 experts, which cannot be run");
  CHECK(refusal(R"({"model_type": "deepseek_v3", "n_group": 7})") == Has{"has 4 of 7 groups of 256 experts"});
  CHECK(refusal(R"({"model_type": "deepseek_v3", "scoring_func": "softmax"})") == Has{"softmax"});
  CHECK(refusal(R"({"model_type": "gpt2"})") == Has{"gpt2 model has an MLP with no gate"});
  CHECK(refusal(R"({"model_type": "phi3"})") == Has{"the forward pass of family 'phi3' is not known"});
  CHECK(refusal(R"({"model_type": "llama", "hidden_act": "mish"})") == Has{"mish"});
  CHECK(refusal(R"({"model_type": "llama", "rope_scaling": {"type": "dynamic", "factor": 2}})") == Has{"dynamic"});
  CHECK(refusal(R"({"model_type": "llama", "rope_scaling": {"type": "linear"}})") == Has{"missing key 'factor'"});
}

TEST_CASE("a config's quantisation gives each block's format") {
  const auto formats = [](const std::string& quantization) {
    const model::Description model =
        described(R"({"model_type": "gpt_oss", "quantization_config": )" + quantization + "}");
    std::string text;
    for (const auto& block : {model.layers[0].stored.mixer, model.layers[0].stored.experts}) {
      const model::WeightFormat format = format_of(model, block, DType::f16);
      text +=
          std::string{format.name()} + " " + std::to_string(format.group) + " " + std::to_string(format.block) + ";";
    }
    return text;
  };
  CHECK(formats(R"({"quant_method": "mxfp4"})") == "f16 0 1;mxfp4 32 1;");
  CHECK(formats(R"({"quant_method": "awq", "bits": 4, "group_size": 64})") == "i4 64 1;i4 64 1;");
  CHECK(formats(R"({"quant_method": "fp8", "weight_block_size": [64, 128]})") == "f8 128 64;f8 128 64;");
  CHECK(error_of<InputError>([&] { formats(R"({"quant_method": "gptq", "bits": 3})"); }) ==
        "this model's quantisation (gptq) cannot be run; choose another with weight_dtype");
}

TEST_CASE("built-in models have their published sizes") {
  const auto count = [](const char* name) {
    return model::parameter_count(model::describe_to_run(model::read_config(name)));
  };
  CHECK(count("llama-3.1-70b") == 70'553'706'496);
  CHECK(count("Llama-3.1-8B") == 8'030'261'248);
  CHECK(count("llama-3.1-405b") == 405'853'388'800);
  CHECK(count("llama-3.2-1b") == 1'235'814'400);
  CHECK(count("mixtral-8x7b") == 46'702'792'704);
  CHECK(count("qwen3-235b-a22b") == 235'093'634'560);
  CHECK(count("gpt-oss-120b") == 116'829'156'672);
  CHECK(error_of<InputError>([&] { count("llama-3.1-9b"); }) == Has{"did you mean 'llama-3.1-8b'?"});
  CHECK(error_of<InputError>([&] { count("some/model.safetensors"); }) == Has{"give the folder"});
}

const HostArray table = HostArray::random({5, 3}, DType::bf16, 1);
const HostArray gain = HostArray::random({3}, DType::f16, 2);
const HostArray head = HostArray::random({5, 3}, DType::f32, 3);

TEST_CASE("a checkpoint is read from one file or several, however it nests its language model") {
  for (const std::string prefix : {"model.", "", "language_model.model.", "model.language_model."}) {
    const Folder folder;
    CHECK(model::weight_files_in(folder / "").empty());
    folder.write("a.safetensors",
                 safetensors_file({{prefix + "embed_tokens.weight", table}, {"lm_head.weight", head}}));
    folder.write("b.safetensors", safetensors_file({{prefix + "norm.weight", gain}}));
    folder.write("consolidated.safetensors", "not listed");
    folder.write("model.safetensors.index.json", R"({"weight_map": {"x": "a.safetensors", "y": "b.safetensors"}})");
    CHECK(model::weight_files_in(folder / "").size() == 4);
    const model::Weights weights = model::read_weights(folder / "");
    CHECK(weights("embed_tokens.weight", {5, 3}) == table);
    CHECK(weights("norm.weight", {3}) == gain);
    CHECK(weights("lm_head.weight", {5, 3}) == head);
  }
}

TEST_CASE("a bad checkpoint is refused by the name of its file and tensor") {
  const auto refusal = [](const std::string& contents, const std::string& file = "model.safetensors") {
    const Folder folder;
    folder.write(file, contents);
    return error_of<InputError>([&] { model::read_weights(folder / "")("norm.weight", {3}); });
  };
  const auto holding = [](const HostArray& values) { return safetensors_file({{"model.norm.weight", values}}); };
  const std::string good = holding(gain);
  CHECK(refusal(good) == "(nothing was thrown)");
  CHECK(refusal(safetensors_file({{"other", gain}})) == Has{"tensor 'model.norm.weight' is missing"});
  CHECK(refusal(holding(table)) ==
        Has{"model.safetensors: tensor 'model.norm.weight' has the shape [5, 3], but the config makes it [3]"});
  CHECK(refusal(holding(gain.cast(DType::i8))) == Has{"tensor 'model.norm.weight' is of type 'I8'"});
  CHECK(refusal(good.substr(0, good.size() - 1)) == Has{"tensor 'model.norm.weight' is truncated"});
  CHECK(refusal(safetensors_file(R"({"model.norm.weight": {"dtype": "F32", "shape": [3], "data_offsets": [8, 0]}})",
                                 "")) == Has{"takes 12 bytes, but its data_offsets span -8"});
  CHECK(refusal(good.substr(0, 20)) == Has{"model.safetensors: is truncated within its header"});
  CHECK(refusal("") == Has{"is too short"});
  CHECK(refusal("<html>Not found</html>") == Has{"is not a safetensors file"});
  CHECK(refusal("version https://git-lfs.github.com/spec/v1\n") == Has{"is a Git LFS pointer"});
  CHECK(refusal("", "pytorch_model.bin") == Has{"weights such as 'pytorch_model.bin' are not read"});
  CHECK(refusal(R"({"weight_map": {"model.norm.weight": "../2.safetensors"}})", "model.safetensors.index.json") ==
        Has{"model.norm.weight: its file '../2.safetensors' is not in the folder"});
}

}  // namespace
}  // namespace kernbench::test
