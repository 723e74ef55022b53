#include <fmt/format.h>

#include <cmath>

#include "model/support.hpp"

namespace kernbench::model::test {
namespace {

/// A model of 8 layers and 8 heads of 64.
Description small(const std::string& type, const std::string& keys = R"("vocab_size": 9)") {
  return described(config_of(type, R"("num_hidden_layers": 8, "num_attention_heads": 8, "hidden_size": 512, )" + keys));
}

Attention attention_of(const std::string& type, const std::string& keys, std::size_t layer = 0) {
  return small(type, keys).layers.at(layer).attention.value_or(Attention{});
}

std::string refusal_of(const std::string& type, const std::string& keys = R"("vocab_size": 9)") {
  return error_of<InputError>([&] { small(type, keys); });
}

/// For each layer: `F` full, `w` windowed, `c` chunked, `x` cross, `r` recurrent alone, or `.` none of them.
std::string mixers(const Description& model) {
  std::string letters;
  for (const Layer& layer : model.layers) {
    if (const auto& block = layer.attention) {
      letters += block->window ? 'w' : block->chunk ? 'c' : block->cross ? 'x' : 'F';
    } else {
      letters += layer.recurrent ? 'r' : '.';
    }
  }
  return letters;
}

std::string heads(const Attention& block) {
  return fmt::format("{} {} {} {}", block.h_q, block.h_kv, block.d_head, block.d_v);
}

}  // namespace

TEST_CASE("each family's rule picks the layers with a window") {
  const auto windows = [](const std::string& type, const std::string& keys = "") {
    return mixers(small(type, keys + R"("sliding_window": 9)"));
  };
  for (const char* type : {"llama", "qwen2", "qwen3", "qwen3_moe", "gemma", "granite", "cohere", "olmo2", "nemotron"}) {
    CHECK(windows(type) == "FFFFFFFF");
  }
  for (const char* type : {"mistral", "mixtral", "phi3", "starcoder2"}) CHECK(windows(type) == "wwwwwwww");
  CHECK(windows("gemma2") == "wFwFwFwF");
  CHECK(windows("gemma3_text") == "wwwwwFww");
  CHECK(windows("gemma3_text", R"("sliding_window_pattern": 3, )") == "wwFwwFww");
  CHECK(windows("gemma3n_text") == "wwwwFwww");
  CHECK(windows("gemma4_text") == "wwwwwFwF");
  CHECK(windows("cohere2") == "wwwFwwwF");
  CHECK(windows("olmo3") == "wwwFwwwF");
  CHECK(windows("cwm") == "FwwwFwww");
  CHECK(windows("mimo_v2_flash") == "FwwwwFww");
  CHECK(windows("gpt_neo") == "FwFwFwFw");
  CHECK(windows("gpt_neo", R"("attention_types": [[["local"], 2], [["global", "local"], 3]], )") == "wwFwFwFw");

  const std::string from_five = R"("use_sliding_window": true, "max_window_layers": 5, )";
  CHECK(windows("qwen2", from_five) == "FFFFFwww");
  CHECK(windows("qwen2_5_vl", from_five) == "FFFFFwww");
  CHECK(windows("qwen2_moe", from_five) == "wFwFwFFF");
  CHECK(windows("qwen3_moe", from_five) == "wwwwwwww");
  CHECK(windows("smollm3", from_five) == "FFFwFFFw");
  CHECK(mixers(small("mistral", R"("sliding_window": null)")) == "FFFFFFFF");
  CHECK(mixers(described(config_of("mistral", R"("layer_types": ["full_attention", "sliding_attention"])"))) == "Fw");
}

TEST_CASE("hybrids have attention in some layers") {
  CHECK(mixers(small("qwen3_next")) == "rrrFrrrF");
  CHECK(mixers(small("jamba")) == "rrrrFrrr");
  CHECK(mixers(small("bamba", R"("attn_layer_indices": [1, 6, 99])")) == "rFrrrrFr");
  CHECK(mixers(small("lfm2", R"("full_attn_idxs": [2])")) == "rrFrrrrr");
  CHECK(mixers(small("minimax_text_01", R"("attn_type_list": [0, 0, 0, 1, 0, 0, 0, 1])")) == "rrrFrrrF");
  CHECK(mixers(small("nemotron_h", R"("hybrid_override_pattern": "M*E-")")) == "rF..");
  CHECK(mixers(small("llama4_text", R"("no_rope_layers": [])")) == "cccFcccF");
  CHECK(mixers(small("mllama_text_model")) == "FFFxFFFF");
}

TEST_CASE("families that are not in transformers are read by their own keys") {
  const auto first = [](const std::string& type, const std::string& keys) {
    return heads(described(config_of(type, keys)).layers.at(0).attention.value_or(Attention{}));
  };
  const std::string chatglm = R"("num_layers": 2, "num_attention_heads": 32, "kv_channels": 64, "hidden_size": 4096,
      "multi_query_group_num": 2, "multi_query_attention": )";
  CHECK(first("chatglm", chatglm + "true") == "32 2 64 64");
  CHECK(first("chatglm", chatglm + "false") == "32 32 64 64");
  CHECK(first("RefinedWeb", R"("n_layer": 2, "n_head": 128, "n_head_kv": 8, "hidden_size": 8192)") == "128 8 64 64");
  CHECK(first("dbrx", R"("n_heads": 48, "d_model": 6144, "attn_config": {"kv_n_heads": 8})") == "48 8 128 128");
  CHECK(heads(attention_of("deci", R"("num_key_value_heads_per_layer": [4, 2, 1, 1, 1, 1, 1, 1])", 1)) == "8 2 64 64");
  CHECK(heads(attention_of("nemotron_h", R"("attention_head_dim": 32, "hybrid_override_pattern": "*")")) ==
        "8 8 32 32");

  const std::string mimo = R"("hybrid_layer_pattern": [0, 1, 1, 0, 0, 1, 1, 1], "swa_num_attention_heads": 16,
      "swa_num_key_value_heads": 2, "swa_head_dim": 32, "swa_v_head_dim": 16, "add_swa_attention_sink_bias": false)";
  CHECK(mixers(small("mimo_v2_flash", mimo)) == "FwwFFwww");
  CHECK(heads(attention_of("mimo_v2_flash", mimo, 0)) == "8 4 192 128");
  CHECK(heads(attention_of("mimo_v2_flash", mimo, 1)) == "16 2 32 16");
  CHECK_FALSE(attention_of("mimo_v2_flash", mimo, 1).sinks);
}

TEST_CASE("an absent key takes the family's default, and a null one is derived") {
  CHECK(heads(attention_of("qwen3", R"("num_key_value_heads": 2)")) == "8 2 128 128");
  CHECK(heads(attention_of("mixtral", R"("num_key_value_heads": null, "head_dim": null)")) == "8 8 64 64");
  CHECK(attention_of("falcon", R"("num_kv_heads": 4)").h_kv == 1);
  CHECK(attention_of("falcon", R"("num_kv_heads": 4, "new_decoder_architecture": true)").h_kv == 4);
  CHECK(attention_of("gemma2", R"("vocab_size": 9)").softcap == 50);
  CHECK(attention_of("gemma2", R"("attn_logit_softcapping": null)").softcap == std::nullopt);
  CHECK(attention_of("granite", R"("vocab_size": 9)").scale == 1);
  for (const std::string& type : known_families()) {
    CAPTURE(type);
    CHECK(small(type).layers.size() == (type == "nemotron_h" ? 4 : 8));
  }
}

TEST_CASE("a family reads only its own keys for the scale and the mask") {
  const std::string all = R"("attention_multiplier": 0.25, "query_pre_attn_scalar": 4, "attn_logit_softcapping": 9)";
  CHECK(attention_of("granite", all).scale == 0.25);
  CHECK(attention_of("gemma3_text", all).scale == 0.5);
  CHECK(attention_of("gemma4_text", all).scale == 1);
  CHECK(attention_of("gpt_neo", all).scale == 1);
  CHECK(attention_of("llama", all).scale == std::nullopt);
  CHECK(attention_of("llama", all).softcap == std::nullopt);
  CHECK(attention_of("gpt2", R"("scale_attn_by_inverse_layer_idx": true)", 3).scale == 1.0 / 32);
  CHECK(attention_of("gpt2", R"("scale_attn_weights": false)").scale == 1);
  for (const char* encoder : {"bert", "roberta", "vit", "clip_vision_model"}) CHECK(!attention_of(encoder, all).causal);
  CHECK(attention_of("bert", R"("is_decoder": true)").causal);
  CHECK(!attention_of("llama", R"("is_causal": false)").causal);
  CHECK(attention_of("gemma4_text", R"("use_bidirectional_attention": "vision")").causal);
  CHECK(!attention_of("gemma4_text", R"("use_bidirectional_attention": "all")").causal);
}

TEST_CASE("the language model of a multimodal file is found by the innermost type") {
  CHECK(described(config_of("any_vl", R"("llm_config": {"model_type": "qwen2"})")).family == "qwen2");
  CHECK(described(config_of("gemma3", R"("text_config": {"hidden_size": 64})")).family == "gemma3_text");
  CHECK(described(config_of("omni", R"("thinker_config": {"text_config": {"model_type": "phi3"}})")).family == "phi3");
  CHECK(described(config_of("voxtral", R"("text_config": {"model_type": "llama"})")).layers.size() == 30);
  CHECK(described(config_of("llava", R"("torch_dtype": "float32", "text_config": {})")).dtype == DType::f32);
  CHECK(error_of<UnknownFamily>([] { described(config_of("llava", R"("text_config": {"model_type": "new"})")); }) ==
        Has{"model_type 'new' in 'llava' is not known"});
}

TEST_CASE("a file with no model_type is read only if each of its keys is understood") {
  const std::string sizes = R"({"num_hidden_layers": 4, "num_attention_heads": 8, "head_dim": 32, "rope_theta": 1e4, )";
  CHECK(mixers(described(sizes + R"("sliding_window": 9, "sliding_window_pattern": 2})")) == "wFwF");
  CHECK(mixers(described(sizes + R"("sliding_window": 9, "max_window_layers": 3})")) == "FFFw");
  CHECK(mixers(described(sizes + R"("sliding_window": 9, "use_sliding_window": false})")) == "FFFF");
  CHECK(error_of<UnknownFamily>([&] { described(sizes + R"("block_configs": []})"); }) ==
        Has{"config.json:1:87: there is no model_type to say what 'block_configs' means"});
}

TEST_CASE("any other type is refused by name, with what gives it away") {
  CHECK(refusal_of("brand_new") ==
        "config.json:1:2: model_type 'brand_new' is not known; to read it as a family that we know, give "
        "-p family=llama or the like");
  CHECK(error_of<UnknownFamily>([] { described(config_of("deepseek_v32", R"("index_topk": 2048)")); }) ==
        Has{"which cannot be simulated; to read it as a family that we know, give -p family=deepseek_v3 or the like"});
  CHECK(refusal_of("new", R"("kv_lora_rank": 512)") ==
        Has{"has multi-head latent attention, MLA (see 'kv_lora_rank')"});
  CHECK(refusal_of("new", R"("index_topk": 64)") == Has{"sparse attention"});
  CHECK(refusal_of("t5", R"("is_encoder_decoder": true)") == Has{"an encoder and a decoder"});
  CHECK(refusal_of("mamba2") == Has{"'mamba2' has recurrent blocks"});
  CHECK(refusal_of("diffllama") == Has{"differential attention"});
  CHECK(refusal_of("bloom") == Has{"ALiBi"});
  CHECK(refusal_of("falcon", R"("alibi": true)") == Has{"ALiBi score biases (see 'alibi')"});
  CHECK(refusal_of("bert", R"("position_embedding_type": "relative_key")") == Has{"relative position biases"});
}

TEST_CASE("a layer that is not plain attention says what it is") {
  const auto obstacle = [](const std::string& type, std::size_t layer = 0) {
    return attention_obstacle(small(type).layers.at(layer));
  };
  CHECK(obstacle("llama").empty());
  CHECK(obstacle("falcon_h1").empty());
  CHECK(obstacle("deepseek_v3").empty());
  CHECK(obstacle("gpt_oss").empty());
  CHECK(obstacle("llama4_text") == "chunked attention");
  CHECK(obstacle("mllama_text_model", 3) == "cross-attention");
  CHECK(obstacle("modernbert", 1) == "a window on both sides");
  CHECK(obstacle("qwen3_next") == "linear attention and no softmax attention");
  CHECK(obstacle("nemotron_h", 3) == "no attention");
}

TEST_CASE("a bad config file gets a message with its place") {
  CHECK(refusal_of("llama", R"("head_dim": 0)") ==
        "config.json:1:95: head_dim: expected a value from 1 to 65536, got 0");
  CHECK(refusal_of("llama", R"("head_dim": "wide")") == Has{"head_dim: expected a whole number"});
  CHECK(refusal_of("granite", R"("attention_multiplier": NaN)") == Has{"expected a number, got 'NaN'"});
  CHECK(refusal_of("gemma2", R"("layer_types": ["full_attention"])") == Has{"layer_types: has no entry for layer 1"});
  CHECK(refusal_of("gemma2", R"("layer_types": ["odd"])") == Has{"layer_types[0]: 'odd' is not a kind of layer"});
  CHECK(refusal_of("nemotron-nas", R"("block_configs": [{}])") == Has{"block_configs: has no entry for layer 1"});
  CHECK(refusal_of("llama", R"("per_layer_config": {"1": {"skip": ["mlp"]}})") == Has{"skip some of their parts"});
  CHECK(error_of<InputError>([] { described(config_of("llama", R"("num_attention_heads": 3)")); }) ==
        Has{"there is no head_dim, and 3 heads do not divide the hidden size 4096"});
  CHECK(error_of<InputError>([] { described(config_of("llama", R"("num_hidden_layers": 1e9)")); }) ==
        Has{"num_hidden_layers: expected a value from 1 to 4096"});
  CHECK(error_of<InputError>([] { described("{}"); }) ==
        Has{"missing key 'num_hidden_layers'; expected the config.json of a Hugging Face transformer"});
  CHECK(error_of<InputError>([] { described(config_of("tokenizer"), "llama"); }) ==
        Has{"missing key 'num_attention_heads'"});
}

}  // namespace kernbench::model::test
