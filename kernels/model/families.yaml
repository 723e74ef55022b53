# How to read the config.json of each model_type. tests/model/compare.py checks the rows against transformers.
#
# A row gives a family's properties, and `<<` takes those of an earlier row.
#   norms: 4                                        is so, whatever the file says
#   window: {sliding_window: 4096}                  is read from that key; without the key it is 4096
#   experts: {num_experts: 8, num_local_experts: ~} is read from the first key that the file has; without any it is 8
# A property that is null or left out is absent, so a key that no property names is never read. One named `*_on` is a
# switch for its namesake. `sizes` has the defaults of layers, hidden, h_q, h_kv, d_head, width and vocabulary.
#
# A layer is of the `usual` kind or the `marked` one. The file's `layer_types` say which; or else `marked_layers` lists
# the marked ones; or they are those before `usual_from`, those from `marked_from` on, and one in every `period`, at
# `phase` or else the last. Both kinds are full attention by default, and so is a sliding layer with no window.

families:
  llama: &llama
    sizes: [32, 4096, 32, ~, ~, 11008, 32000]
    layers: {num_hidden_layers: ~, n_layer: ~, num_layers: ~, n_layers: ~}
    hidden: {hidden_size: ~, n_embd: ~, n_embed: ~, d_model: ~, dim: ~}
    h_q: {num_attention_heads: ~, n_head: ~, num_heads: ~, n_heads: ~}
    h_kv: {num_key_value_heads: ~, num_kv_heads: ~, n_head_kv: ~, n_kv_heads: ~, attn_config.kv_n_heads: ~}
    d_head: {head_dim: ~, attention_head_dim: ~, kv_channels: ~}
    width: {intermediate_size: ~, n_inner: ~, ffn_hidden_size: ~, ffn_dim: ~, hidden_dim: ~}
    vocabulary: {vocab_size: ~}
    each_layer: {per_layer_config: ~}
    causal: {is_causal: ~}
    qkv_bias: {attention_bias: false}
    out_bias: {attention_bias: false}
    mlp_bias: {mlp_bias: false}
    gated_mlp: true
    norms: 2
    tied: {tie_word_embeddings: false}
    dtype: {dtype: ~, torch_dtype: ~}
    quantization: {quantization_config: ~, quantization: ~}
  arcee: {<<: *llama, sizes: [32, 2560, 32, ~, ~, 18432, 32000], gated_mlp: false}
  helium: {<<: *llama, sizes: [24, 2560, 20, 20, 128, 7040, 48000], out_bias: false}
  seed_oss:
    <<: *llama
    sizes: [64, 4096, 80, 8, 128, 27648, 155136]
    qkv_bias: {attention_bias: true}
    out_bias: {attention_out_bias: false}
  ernie4_5:
    <<: *llama
    sizes: [18, 1024, 16, 2, 128, 3072, 103424]
    qkv_bias: &use_bias {use_bias: false}
    out_bias: *use_bias
    mlp_bias: *use_bias
    tied: &tied {tie_word_embeddings: true}
  hunyuan_v1_dense: {<<: *llama, sizes: [32, 4096, 32, ~, ~, 11008, 290943], qk_norm: head}
  smollm3:
    <<: *llama
    sizes: [36, 2048, 16, 4, ~, 11008, 128256]
    layer_types: {layer_types: ~, no_rope_layers: ~}
    marked: sliding_attention
    period: {no_rope_layer_interval: 4}
    window: {sliding_window: ~}
    window_on: {use_sliding_window: false}
    tied: *tied
  mllama_text_model:
    <<: *llama
    sizes: [40, 4096, 32, 8, ~, 14336, 128256]
    marked: cross_attention
    marked_layers: {cross_attention_layers: [3, 8, 13, 18, 23, 28, 33, 38]}
    extra_rows: 8
  llama4_text:
    <<: *llama
    sizes: [48, 5120, 40, 8, 128, 16384, 202048]
    layer_types: {layer_types: ~, no_rope_layers: ~}
    usual: chunked_attention
    period: {no_rope_layer_interval: 4}
    chunk: {attention_chunk_size: 8192}
    width: {intermediate_size_mlp: ~}
    experts: {num_local_experts: 16}
    active_experts: {num_experts_per_tok: 1}
    expert_width: {intermediate_size: 8192}
    shared_experts: 1
    expert_layers: {moe_layers: ~}
    expert_period: {interleave_moe_layer_step: 1}

  # A file that names no family is read by its keys alone, with no defaults.
  plain:
    <<: *llama
    sizes: [~, ~, ~, ~, ~, ~, ~]
    d_v: {v_head_dim: ~}
    multi_query: {multi_query: ~}
    new_layout: {new_decoder_architecture: ~}
    layer_types: {layer_types: ~}
    usual: sliding_attention
    period: {sliding_window_pattern: ~}
    usual_from: {max_window_layers: ~}
    window: {sliding_window: ~}
    window_on: {use_sliding_window: true}
    scale: {attention_multiplier: ~}
    scale_root: {query_pre_attn_scalar: ~}
    scale_on: {scale_attn_weights: true}
    scale_by_layer: {scale_attn_by_inverse_layer_idx: false}
    softcap: {attn_logit_softcapping: ~}

  # Mistral

  mistral: &mistral
    <<: *llama
    sizes: [32, 4096, 32, 8, ~, 14336, 32000]
    layer_types: {layer_types: ~}
    usual: sliding_attention
    window: {sliding_window: 4096}
    qkv_bias: false
    out_bias: false
    mlp_bias: false
  ministral3: &all_slide
    <<: *mistral
    sizes: [34, 4096, 32, 8, 128, 14336, 131072]
    layer_types: ~
    window: {sliding_window: ~}
  mixtral: &mixtral
    <<: *all_slide
    sizes: [32, 4096, 32, 8, ~, 14336, 32000]
    experts: {num_local_experts: 8, num_experts: ~}
    active_experts: {num_experts_per_tok: 2}
  cwm:
    <<: *mistral
    sizes: [64, 6144, 48, 8, 128, 21504, 128256]
    period: 4
    phase: 0
    window: {sliding_window: 8192}
    mlp_bias: {mlp_bias: false}
  exaone4:
    <<: *mistral
    sizes: [32, 4096, 32, 32, ~, 16384, 102400]
    period: {sliding_window_pattern: 4}
    qk_norm: head
  starcoder2:
    <<: *all_slide
    sizes: [30, 3072, 24, 2, ~, 12288, 49152]
    qkv_bias: &use_bias_on {use_bias: true}
    out_bias: *use_bias_on
    mlp_bias: *use_bias_on
    gated_mlp: false
    norm_bias: true
    tied: *tied

  # Qwen

  qwen2: &qwen2
    <<: *mistral
    sizes: [32, 4096, 32, 32, ~, 22016, 151936]
    usual_from: {max_window_layers: 28}
    window_on: {use_sliding_window: false}
    qkv_bias: true
  qwen2_vl_text: &qwen2_vl
    <<: *qwen2
    sizes: [80, 8192, 64, 8, ~, 29568, 152064]
    d_head: ~
    usual_from: {max_window_layers: 80}
  qwen2_5_omni_text:
    <<: *qwen2
    sizes: [28, 3584, 28, 4, ~, 18944, 152064]
    window: {sliding_window: 32768}
    tied: *tied
  qwen2_moe:
    <<: [&qwen_experts {experts: {num_experts: 60, num_local_experts: ~}, active_experts: {num_experts_per_tok: 4},
         expert_width: {moe_intermediate_size: 1408}, expert_period: {decoder_sparse_step: 1},
         dense_layers: {mlp_only_layers: ~}}, *qwen2]
    sizes: [24, 2048, 16, 16, ~, 5632, 151936]
    usual_from: ~
    marked_from: {max_window_layers: 28}
    period: 2
    qkv_bias: {qkv_bias: true}
    shared_width: {shared_expert_intermediate_size: 5632}
    expert_vectors: 1
  qwen3: &qwen3
    <<: *qwen2
    sizes: [32, 4096, 32, 32, 128, 22016, 151936]
    qkv_bias: {attention_bias: false}
    out_bias: {attention_bias: false}
    qk_norm: head
  qwen3_moe: &qwen3_moe
    <<: [*qwen_experts, *qwen3]
    sizes: [24, 2048, 32, 4, ~, 6144, 151936]
    layer_types: ~
    usual_from: ~
    experts: {num_experts: 128, num_local_experts: ~}
    active_experts: {num_experts_per_tok: 8}
    expert_width: {moe_intermediate_size: 768}
  qwen3_vl_text: &qwen3_vl {<<: *qwen3, layer_types: ~, window: ~}
  qwen3_vl_moe_text: {<<: [*qwen_experts, *qwen3_vl], sizes: [24, 2048, 16, 16, ~, 5632, 151936], tied: *tied}
  qwen3_omni_moe_text: {<<: *qwen3_moe, sizes: [28, 2048, 28, 4, ~, 18944, 3584], window: ~}
  qwen3_5_text: &qwen3_5
    <<: *qwen3
    sizes: [32, 4096, 16, 4, 256, 12288, 248320]
    usual: linear_attention
    usual_from: ~
    period: {full_attention_interval: 4}
    window: ~
    gated_attention: true
    recurrent: gated_delta
    state_heads: {linear_num_value_heads: 32}
    state_groups: {linear_num_key_heads: 16}
    state_d_v: {linear_value_head_dim: 128}
    d_state: {linear_key_head_dim: 128}
    taps: {linear_conv_kernel_dim: 4}
  qwen3_5_moe_text: &qwen3_5_moe
    <<: *qwen3_5
    sizes: [40, 2048, 16, 2, 256, ~, 248320]
    experts: {num_experts: 256}
    active_experts: {num_experts_per_tok: 8}
    expert_width: {moe_intermediate_size: 512}
    shared_width: {shared_expert_intermediate_size: 512}
    expert_vectors: 1
  qwen3_next:
    <<: [*qwen3_5_moe, *qwen_experts]
    sizes: [48, 2048, 16, 2, 256, 5632, 151936]
    experts: {num_experts: 512}
    active_experts: {num_experts_per_tok: 10}

  # Gemma

  gemma: &gemma
    <<: *llama
    sizes: [28, 3072, 16, 16, 256, 24576, 256000]
    both_ways: {use_bidirectional_attention: ~}
    mlp_bias: false
    tied: *tied
  gemma2: &gemma2
    <<: *gemma
    sizes: [26, 2304, 8, 4, 256, 9216, 256000]
    layer_types: {layer_types: ~}
    usual: sliding_attention
    period: 2
    window: {sliding_window: 4096}
    scale_root: {query_pre_attn_scalar: 256}
    softcap: {attn_logit_softcapping: 50}
    norms: 4
  vaultgemma: {<<: *gemma2, both_ways: ~, norms: 2}
  gemma3_text: &gemma3
    <<: *gemma2
    sizes: [26, 2304, 8, 4, 256, 9216, 262208]
    period: {sliding_window_pattern: 6, _sliding_window_pattern: ~}
    window_spans_both: true
    softcap: ~
    qk_norm: head
  gemma3n_text:
    <<: *gemma3
    sizes: [35, 2048, 8, 2, 256, 16384, 262400]
    both_ways: ~
    period: 5
    window: {sliding_window: 512}
    scale_root: ~
    scale: 1
    borrowing_layers: {num_kv_shared_layers: 15}
    layer_input_width: {hidden_size_per_layer_input: 256}
    layer_input_vocabulary: {vocab_size_per_layer_input: 262144}
    streams: {altup_num_inputs: 4}
    residual_rank: {laurel_rank: 64}
  gemma4_unified_text: &gemma4
    <<: *gemma3
    sizes: [30, 2304, 8, 4, 256, 9216, 262144]
    period: 6
    last_marked: true
    window: {sliding_window: 1024}
    scale_root: ~
    scale: 1
    full_d_head: {global_head_dim: 512}
    full_h_kv: {num_global_key_value_heads: ~}
    v_from_k: {attention_k_eq_v: false}
    borrowing_layers: {num_kv_shared_layers: 0}
    borrowers_double_width: {use_double_wide_mlp: false}
  gemma4_text:
    <<: *gemma4
    window: {sliding_window: 512}
    layer_input_width: {hidden_size_per_layer_input: 256}
    layer_input_vocabulary: {vocab_size_per_layer_input: 262144}
    experts_on: {enable_moe_block: false}
    experts: {num_experts: ~}
    active_experts: {top_k_experts: ~}
    expert_width: {moe_intermediate_size: ~}
    shared_width: {intermediate_size: 9216}
    expert_vectors: 4
    expert_scales: true

  # Phi

  phi3: &phi3 {<<: *all_slide, sizes: [32, 3072, 32, ~, ~, 8192, 32064]}
  phi4_multimodal: {<<: *phi3, sizes: [32, 3072, 32, 8, ~, 8192, 200064]}
  phimoe:
    <<: *mixtral
    sizes: [32, 4096, 32, 8, ~, 6400, 32064]
    qkv_bias: {attention_bias: false}
    out_bias: {attention_bias: false}
    norm_bias: true
    head_bias: {lm_head_bias: false}
    experts: {num_local_experts: 16}
  phi:
    <<: [&with_biases {qkv_bias: true, out_bias: true, mlp_bias: true, norm_bias: true, gated_mlp: false}, *llama]
    sizes: [24, 2048, 32, ~, ~, 8192, 51200]
    qk_norm: head
    qk_norm_on: {qk_layernorm: false}
    norms: 1
    head_bias: true

  # Granite

  granite: &granite {<<: *llama, scale: {attention_multiplier: 1}}
  granitemoe: &granitemoe
    <<: *granite
    mlp_bias: false
    experts: {num_local_experts: 8}
    active_experts: {num_experts_per_tok: 2}
  granitemoeshared: {<<: *granitemoe, shared_width: {shared_intermediate_size: 0}}
  granitemoehybrid:
    <<: [&mamba2 {recurrent: mamba2, state_heads: {mamba_n_heads: 128}, state_groups: {mamba_n_groups: 1},
         d_state: {mamba_d_state: 256}, taps: {mamba_d_conv: 4}, expand: {mamba_expand: 2},
         conv_bias: {mamba_conv_bias: true}, projection_bias: {mamba_proj_bias: false}}, *granitemoe]
    layer_types: {layer_types: ~, layers_block_type: ~}
    usual: mamba
    width: {shared_intermediate_size: 1024}
    expert_width: {intermediate_size: 11008}
    shared_width: {shared_intermediate_size: 1024}

  # Cohere

  cohere: &cohere
    <<: *llama
    sizes: [40, 8192, 64, ~, ~, 22528, 256000]
    qk_norm: each_head
    qk_norm_on: {use_qk_norm: false}
    mlp_bias: false
    norms: 1
    tied: *tied
  cohere2:
    <<: *cohere
    layer_types: {layer_types: ~}
    usual: sliding_attention
    period: {sliding_window_pattern: 4, _sliding_window_pattern: ~}
    window: {sliding_window: 4096}
    qk_norm: ~

  # OLMo

  olmo: {<<: *llama, sizes: [32, 4096, 32, ~, ~, 11008, 50304], mlp_bias: false, norms_on: false}
  olmo2: &olmo2 {<<: *llama, sizes: [32, 4096, 32, ~, ~, 11008, 50304], mlp_bias: false, qk_norm: all_heads}
  olmo3:
    <<: *olmo2
    layer_types: {layer_types: ~}
    usual: sliding_attention
    period: 4
    window: {sliding_window: 4096}
  olmoe:
    <<: *olmo2
    sizes: [16, 2048, 16, ~, ~, 2048, 50304]
    experts: {num_experts: 64, num_local_experts: ~}
    active_experts: {num_experts_per_tok: 8}
  flex_olmo:
    <<: *olmo2
    sizes: [32, 4096, 32, ~, ~, 11008, 100352]
    experts: {num_experts: 7, num_local_experts: ~}
    active_experts: {num_experts_per_tok: 5}

  # GPT-2 and its kin

  gpt_neox: &gpt_neox
    <<: [*with_biases, *llama]
    sizes: [44, 6144, 64, ~, ~, 24576, 50432]
    h_kv: ~
    d_head: ~
    qkv_bias: {attention_bias: true}
    out_bias: {attention_bias: true}
  persimmon: &persimmon
    <<: [*with_biases, *gpt_neox]
    sizes: [36, 4096, 64, ~, ~, 16384, 262144]
    qk_norm: head
    qk_norm_on: {qk_layernorm: true}
  gpt2: &gpt2
    <<: [*with_biases, *gpt_neox]
    sizes: [12, 768, 12, ~, ~, ~, 50257]
    width: {n_inner: ~}
    width_factor: 4
    scale_on: {scale_attn_weights: true}
    scale_by_layer: {scale_attn_by_inverse_layer_idx: false}
    positions: {n_positions: 1024, max_position_embeddings: ~}
    tied: *tied
  gpt_bigcode: {<<: *gpt2, multi_query: {multi_query: true}, scale_by_layer: false}
  gpt_neo:
    <<: [*with_biases, *gpt_neox]
    sizes: [24, 2048, 16, ~, ~, ~, 50257]
    width_factor: 4
    layer_types: {attention_types: ~, attention_layers: ~}
    marked: sliding_attention
    period: 2
    window: {window_size: 256}
    scale: 1
    qkv_bias: false
    positions: {max_position_embeddings: 2048}
    tied: *tied
  gptj:
    <<: *gpt_neox
    sizes: [28, 4096, 16, ~, ~, ~, 50400]
    width: {n_inner: ~}
    width_factor: 4
    qkv_bias: false
    out_bias: false
    norms: 1
    head_bias: true
  opt:
    <<: *gpt_neox
    sizes: [12, 768, 12, ~, ~, 3072, 50272]
    width: {ffn_dim: ~}
    qkv_bias: &enable_bias {enable_bias: true}
    out_bias: *enable_bias
    mlp_bias: *enable_bias
    norms_on: {layer_norm_elementwise_affine: true}
    embedding: {word_embed_proj_dim: ~}
    last_norm: {do_layer_norm_before: true}
    positions: {max_position_embeddings: 2048}
    extra_rows: 2
    tied: *tied
  stablelm:
    <<: *llama
    sizes: [32, 2560, 32, 32, ~, 6912, 50304]
    d_head: ~
    qkv_bias: {use_qkv_bias: false}
    out_bias: false
    qk_norm: each_head
    qk_norm_on: {qk_layernorm: false}
    norm_bias: true
    parallel: {use_parallel_residual: false}

  # Falcon

  falcon: &falcon
    <<: *llama
    sizes: [32, 4544, 71, ~, ~, ~, 65024]
    h_kv: {num_kv_heads: ~, n_head_kv: ~}
    d_head: ~
    width: {ffn_hidden_size: ~}
    width_factor: 4
    multi_query: {multi_query: true}
    new_layout: {new_decoder_architecture: false}
    qkv_bias: &bias {bias: false}
    out_bias: *bias
    mlp_bias: *bias
    gated_mlp: false
    norm_bias: true
    parallel: {parallel_attn: true}
    parallel_norms: {num_ln_in_parallel_attn: ~}
    tied: *tied
  RefinedWebModel: {<<: *falcon, sizes: [~, ~, ~, ~, ~, ~, ~], multi_query: {multi_query: false}}
  RefinedWeb: {<<: *falcon, sizes: [~, ~, ~, ~, ~, ~, ~], new_layout: true}
  falcon_h1:
    <<: [*mamba2, *llama]
    sizes: [32, 4096, 32, 8, ~, 14336, 128000]
    usual: hybrid
    inner_width: {mamba_d_ssm: 1024}
    state_norm: {mamba_rms_norm: false}
    output_bias: {projectors_bias: false}

  # Nemotron

  nemotron: {<<: *llama, sizes: [32, 6144, 48, ~, ~, 24576, 256000], gated_mlp: false, norm_bias: true}
  nemotron-nas:
    <<: *llama
    sizes: [~, ~, ~, ~, ~, ~, ~]
    each_layer: {block_configs: ~}
    h_kv: {attention.num_key_value_heads: ~, num_key_value_heads_per_layer: ~, num_key_value_heads: ~}
    heads_in_group: {attention.n_heads_in_group: ~}
    usual: sliding_attention
    window: {attention.window_length: ~}
    sink_tokens: {attention.num_sink_tokens: ~}
    no_attention: {attention.no_op: false}
    linear_for_attention: {attention.replace_with_linear: false}
    no_mlp: {ffn.no_op: false}
    linear_for_mlp: {ffn.replace_with_linear: false}
    width: {ffn.intermediate_size: ~, intermediate_size: ~}
    plain_width_factor: {ffn.ffn_mult: ~}
    width_multiple: 256
  nemotron_h:
    <<: *llama
    sizes: [~, 4096, 32, 8, 128, 21504, 131072]
    layer_types: {layers_block_type: ME*-, layer_types: ~, hybrid_override_pattern: ~}
    one_block: true
    tied: false
    norms: 1
    qkv_bias: false
    out_bias: false
    gated_mlp: false
    recurrent: mamba2
    state_heads: {mamba_num_heads: 128}
    state_d_v: {mamba_head_dim: 64}
    state_groups: {mamba_n_groups: 8, n_groups: ~}
    d_state: {ssm_state_size: 128}
    taps: {mamba_d_conv: 4, conv_kernel: ~}
    conv_bias: {mamba_conv_bias: true, use_conv_bias: ~}
    projection_bias: {use_bias: false}
    experts: {n_routed_experts: 8, num_local_experts: ~}
    active_experts: {num_experts_per_tok: 2}
    expert_width: {moe_intermediate_size: 7688}
    shared_width: {moe_shared_expert_intermediate_size: 7688}
    expert_latent: {moe_latent_size: ~}

  # GLM

  glm: &glm
    <<: *llama
    sizes: [40, 4096, 32, 2, 128, 13696, 151552]
    qkv_bias: {attention_bias: true}
    out_bias: false
    mlp_bias: false
  glm4: {<<: *glm, norms: 4}
  glm4_moe:
    <<: *glm
    sizes: [46, 4096, 96, 8, ~, 10944, 151552]
    qkv_bias: {attention_bias: false}
    qk_norm: head
    qk_norm_on: {use_qk_norm: false}
    experts: {n_routed_experts: 128, num_local_experts: ~}
    active_experts: {num_experts_per_tok: 8}
    expert_width: {moe_intermediate_size: 1408}
    shared_experts: {n_shared_experts: 1}
    dense_first: {first_k_dense_replace: 1}
  chatglm:
    <<: *glm
    sizes: [~, ~, ~, ~, ~, ~, ~]
    h_kv: {multi_query_group_num: 1}
    h_kv_on: {multi_query_attention: false}
    vocabulary: {padded_vocab_size: ~, vocab_size: ~}
    qkv_bias: {add_qkv_bias: false}

  # Other mixtures of experts

  dbrx:
    <<: *llama
    sizes: [24, 2048, 16, 1, ~, 3584, 32000]
    h_kv: {attn_config.kv_n_heads: ~}
    d_head: ~
    width: {ffn_config.ffn_hidden_size: ~}
    experts: {ffn_config.moe_num_experts: 4}
    active_experts: {ffn_config.moe_top_k: 1}
  minimax_m2:
    <<: *mixtral
    sizes: [62, 3072, 48, 8, 128, 1536, 200064]
    window: ~
    qk_norm: all_heads
    experts: {num_local_experts: 256, num_experts: ~}
    active_experts: {num_experts_per_tok: 8}
  mimo_v2_flash:
    <<: *llama
    sizes: [48, 4096, 64, 4, 192, 16384, 152576]
    d_v: {v_head_dim: 128}
    layer_types: {layer_types: ~, hybrid_layer_pattern: ~}
    usual: sliding_attention
    period: 6
    first_marked: true
    window: {sliding_window: 128, sliding_window_size: ~}
    sliding_h_q: {swa_num_attention_heads: ~}
    sliding_h_kv: {swa_num_key_value_heads: ~}
    sliding_h_kv_factor: 2
    sliding_d_head: {swa_head_dim: ~}
    sliding_d_v: {swa_v_head_dim: ~}
    sliding_sinks: {add_swa_attention_sink_bias: true}
    full_sinks: {add_full_attention_sink_bias: false}
    out_bias: false
    mlp_bias: false
    experts: {n_routed_experts: 256, num_local_experts: ~}
    active_experts: {num_experts_per_tok: 8}
    expert_width: {moe_intermediate_size: 2048}
    feed_types: {mlp_layer_types: ~, moe_layer_freq: ~}
    dense_first: 1
  gpt_oss:
    <<: *mixtral
    sizes: [36, 2880, 64, 8, 64, 2880, 201088]
    layer_types: {layer_types: ~}
    period: 2
    window: {sliding_window: 128}
    sliding_sinks: true
    full_sinks: true
    qkv_bias: {attention_bias: true}
    out_bias: {attention_bias: true}
    experts: {num_local_experts: 128, num_experts: ~}
    active_experts: {num_experts_per_tok: 4}
    expert_bias: true
  deepseek_v3: &deepseek
    <<: *llama
    sizes: [61, 7168, 128, ~, ~, 18432, 129280]
    kv_rank: {kv_lora_rank: 512}
    q_rank: {q_lora_rank: 1536}
    d_nope: {qk_nope_head_dim: 128}
    d_rope: {qk_rope_head_dim: 64}
    d_v: {v_head_dim: 128}
    yarn_factor: {rope_parameters.factor: ~, rope_scaling.factor: ~}
    yarn_mscale: {rope_parameters.mscale_all_dim: ~, rope_scaling.mscale_all_dim: ~}
    mlp_bias: false
    experts: {n_routed_experts: 256, num_local_experts: ~}
    active_experts: {num_experts_per_tok: 8}
    expert_width: {moe_intermediate_size: 2048}
    shared_experts: {n_shared_experts: 1}
    dense_first: {first_k_dense_replace: 3}
  deepseek_v2:
    <<: *deepseek
    sizes: [32, 4096, 32, ~, ~, 11008, 102400]
    mlp_bias: {mlp_bias: false}
    experts: {n_routed_experts: 64, num_experts: ~}
    active_experts: {num_experts_per_tok: ~}
    expert_width: {moe_intermediate_size: 1407}
    shared_experts: {n_shared_experts: 2}
    dense_first: {first_k_dense_replace: 0}

  # Other hybrids

  jamba:
    <<: [*mamba2, *mixtral]
    sizes: [32, 4096, 32, 8, ~, 14336, 65536]
    usual: mamba
    period: {attn_layer_period: 8}
    phase: {attn_layer_offset: 4}
    recurrent: mamba
    d_state: {mamba_d_state: 16}
    step_rank: {mamba_dt_rank: auto}
    experts: {num_experts: 16, num_local_experts: ~}
    too_few_experts: 1
    expert_period: {expert_layer_period: 2}
    expert_phase: {expert_layer_offset: 1}
  bamba:
    <<: [*mamba2, *llama]
    sizes: [32, 4096, 32, 8, ~, 14336, 128000]
    usual: mamba
    marked_layers: {attn_layer_indices: ~}
  minimax:
    <<: *mixtral
    layer_types: {layer_types: ~, attn_type_list: ~}
    marked: linear_attention
    period: 2
    always_slides: true
    recurrent: lightning
  lfm2:
    <<: *mistral
    sizes: [32, 2560, 32, 8, ~, 12288, 65536]
    usual: conv
    marked_layers: {full_attn_idxs: ~}
    period: 1
    window: ~
    qk_norm: head
    recurrent: convolution
    taps: {conv_L_cache: 3}
    conv_bias: {conv_bias: false}
    projection_bias: {conv_bias: false}
    width: {block_ff_dim: ~, intermediate_size: ~}
    shrink_width: {block_auto_adjust_ff_dim: true}
    shrink_factor: {block_ffn_dim_multiplier: 1}
    width_multiple: {block_multiple_of: 256}
    tied: {tie_embedding: true, tie_word_embeddings: ~}

  # Encoders. Their weights are those of the layers and of the table of tokens, without poolers and heads.

  bert: &bert
    <<: [*with_biases, *gpt_neox]
    sizes: [12, 768, 12, ~, ~, 3072, 30522]
    causal: {is_decoder: false}
    positions: {max_position_embeddings: 512}
    tied: true
  roberta: {<<: *bert, sizes: [12, 768, 12, ~, ~, 3072, 50265]}
  distilbert: {<<: *bert, sizes: [6, 768, 12, ~, ~, 3072, 30522], width: {hidden_dim: ~}, causal: false}
  modernbert: &modernbert
    <<: *llama
    sizes: [22, 768, 12, ~, ~, 1152, 50368]
    h_kv: ~
    d_head: ~
    causal: false
    layer_types: {layer_types: ~}
    usual: sliding_attention
    period: {global_attn_every_n_layers: 3}
    phase: 0
    window: {local_attention: 128}
    window_spans_both: true
    reach: {sliding_window: ~}
    norm_bias: {norm_bias: false}
    tied: true
  # Without a vocabulary no weights are counted: ELECTRA factors them, ALBERT shares them, and DINOv2 has its own MLPs.
  electra: {<<: *bert, sizes: [12, 256, 4, ~, ~, 1024, ~], vocabulary: ~}
  albert: {<<: *bert, sizes: [12, 4096, 64, ~, ~, 16384, ~], vocabulary: ~, causal: false}
  clip_vision_model: &vision {<<: *bert, causal: false, vocabulary: 0, positions: ~}
  vit: {<<: *vision, d_head: {head_dim: ~}}
  dinov2: {<<: *vision, vocabulary: ~}

  # Multimodal models that put defaults of their own under their language model's keys.

  glmasr: {<<: *llama, sizes: [28, 2048, 16, 4, ~, 6144, 59264], overrules: true}
  voxtral: {<<: *llama, sizes: [30, 3072, 32, 8, 128, 8192, 131072], overrules: true}
  pe_audio: {<<: *modernbert, sizes: [22, 1024, 16, ~, ~, 2624, 50368], overrules: true}

# Other names for a row: families that are read alike, and multimodal models that hold that one by default.
also:
  bert: [camembert, xlm-roberta]
  clip_vision_model: [siglip_vision_model]
  cohere2: [aya_vision, cohere2_vision]
  deepseek_v3: [kimi_k2, kimi_k25]
  exaone4: [exaone4_5]
  gemma3_text: [gemma3, shieldgemma2]
  gemma3n_text: [gemma3n]
  gemma4_text: [gemma4]
  gemma4_unified_text: [gemma4_unified]
  gpt2: [gpt-sw3]
  gptj: [codegen]
  lfm2: [lfm2_vl]
  llama: [llava, llava_next, llava_next_video, video_llava, vipllava]
  llama4_text: [llama4]
  mimo_v2_flash: [mimo_v2]
  minimax: [minimax_text_01, minimax_m1]
  mistral: [ministral]
  mllama_text_model: [mllama]
  nemotron-nas: [deci]
  pe_audio: [pe_audio_video, pe_video]
  qwen2: [mimo, internvl, llava_onevision, qwen2_audio]
  qwen2_5_omni_text: [qwen2_5_omni, qwen2_5_omni_thinker]
  qwen2_vl_text: [qwen2_vl, qwen2_5_vl, qwen2_5_vl_text]
  qwen3_5_moe_text: [qwen3_5_moe]
  qwen3_5_text: [qwen3_5]
  qwen3_omni_moe_text: [qwen3_omni_moe, qwen3_omni_moe_thinker]
  qwen3_vl_moe_text: [qwen3_vl_moe]
  qwen3_vl_text: [qwen3_vl]
  vit: [deit]

# The families whose forward pass is known, with what it needs beyond the sizes. read_forward.cpp reads these rows, and
# tests/model/compare_logits.py checks them against transformers.
forward:
  llama: &llama_forward
    epsilon: {rms_norm_eps: 1e-6}
    activation: {hidden_act: silu}
    rope: {rope_parameters: ~}
    rope_scaling: {rope_scaling: ~}
    theta: {rope_theta: 10000}
    rotary_share: {partial_rotary_factor: ~}
    trained_tokens: {original_max_position_embeddings: ~}
    longest: {max_position_embeddings: 2048}
  mistral: {<<: *llama_forward, longest: {max_position_embeddings: 131072}}
  seed_oss: {<<: *llama_forward, longest: {max_position_embeddings: 524288}}
  ernie4_5:
    <<: *llama_forward
    epsilon: {rms_norm_eps: 1e-5}
    theta: {rope_theta: 500000}
    longest: {max_position_embeddings: 131072}
    interleaved_rope: true
  granite:
    <<: *llama_forward
    embedding_scale: {embedding_multiplier: 1}
    residual_scale: {residual_multiplier: 1}
    logit_divisor: {logits_scaling: 1}
  qwen2: &qwen_forward {<<: *llama_forward, longest: {max_position_embeddings: 32768}}
  qwen3: *qwen_forward
  mixtral: &mixtral_forward
    <<: *llama_forward
    epsilon: {rms_norm_eps: 1e-5}
    theta: {rope_theta: 1000000}
    longest: {max_position_embeddings: 131072}
    normalised_scores: true
  qwen3_moe: {<<: *qwen_forward, normalised_scores: {norm_topk_prob: false}}
  gpt_oss:
    <<: *mixtral_forward
    theta: {rope_theta: 150000}
    rope: {rope_parameters: {rope_type: yarn, factor: 32, truncate: false, original_max_position_embeddings: 4096}}
    clamped_swiglu: true
  deepseek_v3:
    <<: *llama_forward
    longest: {max_position_embeddings: 4096}
    interleaved_rope: {rope_interleave: true}
    router_scores: {scoring_func: sigmoid}
    expert_groups: {n_group: 8}
    open_groups: {topk_group: 4}
    normalised_scores: {norm_topk_prob: true}
    routed_scale: {routed_scaling_factor: 2.5}
  gemma2: &gemma_forward
    <<: *llama_forward
    activation: {hidden_activation: gelu_pytorch_tanh}
    longest: {max_position_embeddings: 8192}
    norm_offset: 1
    scaled_embedding: true
    logit_softcap: {final_logit_softcapping: 30}
  gemma3_text:
    <<: *gemma_forward
    theta: {rope_theta: 1000000}
    sliding_theta: {rope_local_base_freq: 10000}
    longest: {max_position_embeddings: 131072}
    logit_softcap: {final_logit_softcapping: ~}

# Where a multimodal file keeps its language model, outermost first.
nests: [thinker_config, text_config, llm_config, language_config]

# What cannot be simulated in any layer, by the types that have it and the keys that give it away.
mechanisms:
  an encoder and a decoder: {keys: [is_encoder_decoder]}
  cross-attention: {keys: [add_cross_attention, cross_attention_layers]}
  sparse attention:
    keys: [sparse_attention_config, index_topk, blocksparse_block_size, num_random_blocks, attention_window]
    types: [minimax_m3, minimax_m3_vl_text]
  multi-head latent attention, MLA: {keys: [kv_lora_rank]}
  ALiBi score biases: {keys: [alibi, position_embedding_type=alibi], types: [bloom, mpt]}
  relative position biases:
    keys: [relative_attention, relative_attention_num_buckets, position_embedding_type=relative_key,
           position_embedding_type=relative_key_query]
  attention sinks: {keys: [], types: [granite_swa, granitemoe_swa]}
  a prompt that is seen both ways: {keys: [], types: [paligemma, colpali]}
  differential attention: {keys: [], types: [diffllama, phi4flash]}
  recurrent blocks:
    keys: [block_types, hybrid_override_pattern]
    types: [mamba, mamba2, falcon_mamba, rwkv, rwkv5, rwkv6, rwkv7, xlstm, zamba, zamba2]

# Parts of the names of keys that change neither attention nor sizes.
harmless: [token_id, rope, rotary, eps, drop, _act, activation, initializer, position, use_cache, version,
           architectures, name, comment, model_type, pretraining_tp, final_logit, max_seq]
