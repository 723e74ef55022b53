#pragma once

#include <map>
#include <string>

#include "kernbench/config/document_file.hpp"
#include "kernbench/kernels/model/config.hpp"

namespace kernbench::test {

/// Tiny configs whose sizes divide by little, with every feature between them.
inline const std::map<std::string, std::string> tiny_configs{
    {"llama", R"({"model_type": "llama", "num_hidden_layers": 3, "hidden_size": 44, "intermediate_size": 50,
        "num_attention_heads": 6, "num_key_value_heads": 2, "head_dim": 8, "vocab_size": 61, "attention_bias": true,
        "mlp_bias": true, "rope_scaling": {"rope_type": "llama3", "factor": 8, "low_freq_factor": 1,
        "high_freq_factor": 4, "original_max_position_embeddings": 100}})"},
    {"qwen3", R"({"model_type": "qwen3", "num_hidden_layers": 2, "hidden_size": 32, "intermediate_size": 37,
        "num_attention_heads": 3, "num_key_value_heads": 3, "head_dim": 6, "vocab_size": 50, "rope_parameters":
        {"rope_type": "yarn", "rope_theta": 100, "factor": 4, "original_max_position_embeddings": 32}})"},
    {"granite", R"({"model_type": "granite", "num_hidden_layers": 2, "hidden_size": 24, "intermediate_size": 29,
        "num_attention_heads": 4, "num_key_value_heads": 2, "vocab_size": 45, "embedding_multiplier": 12,
        "residual_multiplier": 0.25, "logits_scaling": 8, "attention_multiplier": 0.3})"},
    {"gemma3", R"({"model_type": "gemma3_text", "num_hidden_layers": 2, "hidden_size": 24, "intermediate_size": 40,
        "num_attention_heads": 4, "num_key_value_heads": 1, "head_dim": 8, "vocab_size": 47, "sliding_window": 5,
        "sliding_window_pattern": 2, "query_pre_attn_scalar": 6, "final_logit_softcapping": 2,
        "rope_scaling": {"rope_type": "linear", "factor": 8}})"},
};

/// The same with experts.
inline const std::map<std::string, std::string> tiny_expert_configs{
    {"deepseek", R"({"model_type": "deepseek_v3", "num_hidden_layers": 3, "first_k_dense_replace": 1, "hidden_size": 26,
        "intermediate_size": 31, "moe_intermediate_size": 11, "n_routed_experts": 12, "num_experts_per_tok": 3,
        "n_group": 3, "topk_group": 2, "num_attention_heads": 5, "q_lora_rank": 14, "kv_lora_rank": 17,
        "qk_nope_head_dim": 7, "qk_rope_head_dim": 4, "v_head_dim": 5, "vocab_size": 53, "attention_bias": true})"},
    {"gpt_oss", R"({"model_type": "gpt_oss", "num_hidden_layers": 2, "hidden_size": 21, "intermediate_size": 19,
        "num_local_experts": 5, "num_experts_per_tok": 2, "num_attention_heads": 6, "num_key_value_heads": 2,
        "head_dim": 8, "vocab_size": 43, "sliding_window": 6})"},
    {"moonlight",
     R"({"model_type": "deepseek_v3", "num_hidden_layers": 1, "first_k_dense_replace": 0, "hidden_size": 16,
        "moe_intermediate_size": 8, "n_routed_experts": 4, "num_experts_per_tok": 1, "n_group": 1, "topk_group": 1,
        "n_shared_experts": 0, "num_attention_heads": 2, "q_lora_rank": null, "kv_lora_rank": 24, "qk_nope_head_dim": 4,
        "qk_rope_head_dim": 2, "v_head_dim": 4, "vocab_size": 37, "rope_interleave": false, "norm_topk_prob": false})"},
    {"qwen3_moe", R"({"model_type": "qwen3_moe", "num_hidden_layers": 2, "hidden_size": 32, "moe_intermediate_size": 16,
        "num_experts": 7, "num_experts_per_tok": 4, "num_attention_heads": 4, "num_key_value_heads": 2, "head_dim": 6,
        "vocab_size": 41})"},
};

inline const std::string& tiny_config(const std::string& family) {
  return (tiny_configs.contains(family) ? tiny_configs : tiny_expert_configs).at(family);
}

inline model::Description described(const std::string& json) {
  return model::describe_to_run(parse_document(json, "config.json"));
}

inline model::Description tiny(const std::string& family) { return described(tiny_config(family)); }

}  // namespace kernbench::test
