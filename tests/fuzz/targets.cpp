#include "fuzz/targets.hpp"

#include <cmath>
#include <sstream>
#include <stdexcept>

#include "kernbench/config/document_file.hpp"
#include "kernbench/config/scalar.hpp"
#include "kernbench/config/topology_file.hpp"
#include "kernbench/data/npy.hpp"
#include "kernbench/kernels/model/config.hpp"
#include "kernbench/kernels/model/safetensors.hpp"
#include "kernbench/kernels/model/weights.hpp"
#include "kernbench/kernels/serving/load.hpp"
#include "kernbench/kernels/stock/stock.hpp"
#include "kernbench/kernels/transfers/transfers.hpp"
#include "kernbench/study/study.hpp"
#include "kernbench/study/sweep_file.hpp"
#include "support/files.hpp"
#include "support/safetensors.hpp"

namespace kernbench::fuzz {
namespace {

/// Not an Error, so that it is never taken for a refusal.
void expect(bool holds, const char* property) {
  if (!holds) throw std::logic_error(property);
}

std::vector<std::string> lines_of(std::string_view text) {
  std::istringstream in{std::string(text)};
  std::vector<std::string> lines;
  for (std::string line; std::getline(in, line);) lines.push_back(line);
  return lines;
}

/// Whatever was read can be written as JSON that reads back. Keys that are not UTF-8 may become equal on the way.
void write_and_read_back(const Document& document) {
  const std::string json = to_json(document);
  if (json.find("\xef\xbf\xbd") != std::string::npos) return;
  try {
    expect(parse_document(json, "again.json") == document, "JSON reads back the same");
  } catch (const InputError& error) {
    expect(false, error.what());
  }
}

void read_yaml(std::string_view input) { write_and_read_back(parse_document(input, "fuzz.yaml")); }
void read_json(std::string_view input) { write_and_read_back(parse_document(input, "fuzz.json")); }

void read_number(std::string_view input) {
  const Index whole = parse_integer(input);
  expect(static_cast<double>(whole) == parse_number(input), "a whole number is the same as a real one");
}

void check_resolved(const Topology& topology) {
  const Document resolved = to_document(topology);
  expect(to_document(read_topology(parse_document(to_yaml(resolved), "again.yaml"))) == resolved,
         "a resolved topology reads back the same");
  expect(topology.slice_bytes() > 0 && topology.pe_count() > 0, "a machine has PEs and memory");
}

void read_topology_file(std::string_view input) { check_resolved(read_topology(parse_document(input, "fuzz.yaml"))); }
void read_overrides(std::string_view input) { check_resolved(read_topology({}, lines_of(input))); }

std::string npy_of(const HostArray& values) {
  std::ostringstream out;
  write_npy(out, values);
  return out.str();
}

void read_array(std::string_view input) {
  const std::string written = npy_of(parse_npy(input, "fuzz.npy"));
  expect(npy_of(parse_npy(written, "again.npy")) == written, "an array reads back the same");
}

void read_model(std::string_view input) {
  const model::Description read = model::describe(parse_document(input, "config.json"));
  expect(!read.layers.empty(), "a model has layers");
  for (const model::Layer& layer : read.layers) {
    if (const auto& block = layer.attention) {
      expect(block->h_q > 0 && block->h_kv > 0 && block->d_head > 0 && block->d_v > 0, "attention has heads");
    }
  }
  expect(model::parameter_count(read).value_or(0) >= 0, "a count of parameters is not negative");
  expect(model::weight_bytes(read, DType::f16).value_or(model::WeightBytes{}).outside_layers >= 0, "weights take room");
}

void read_model_to_run(std::string_view input) {
  const model::Description read = model::describe_to_run(parse_document(input, "config.json"));
  const model::Attention& block = read.layers.back().attention.value();
  for (const double frequency : frequencies_of(block.rotary, block.d_head)) {
    expect(std::isfinite(frequency) && frequency >= 0, "a pair turns forward");
  }
}

void read_safetensors(std::string_view input) {
  std::istringstream in{std::string(input)};
  const model::Safetensors table{in, "fuzz.safetensors"};
  for (const std::string& name : table.names()) {
    const Shape shape = name.starts_with('m') ? Shape{2, 3} : Shape{4};
    const HostArray values = table.read(in, name, shape);
    const std::string_view bytes{reinterpret_cast<const char*>(values.bytes().data()), values.bytes().size()};
    expect(values.shape() == shape && input.find(bytes) != std::string_view::npos, "a tensor is part of its file");
  }
}

void read_transfer_list(std::string_view input) {
  const Topology machine;
  static const test::Folder folder;
  read_list(folder.write("fuzz.yaml", std::string(input)), [&](const Document& entry) {
    const Transfer read = read_transfer(entry, machine).transfer;
    expect(read.pe < machine.pe_count() && read.slice >= 0 && read.bytes >= 0, "a transfer is on the machine");
  });
}

void read_requests(std::string_view input) {
  std::istringstream in{std::string(input)};
  const serving::Trace trace = serving::read_trace(in, "fuzz.csv");
  bool starts_at_zero = false;
  for (const serving::Request& request : serving::repeated(trace, 2 * std::ssize(trace.requests)).requests) {
    expect(request.arrival.count() >= 0 && request.prompt >= 0 && request.output >= 0, "a request is not negative");
    expect(std::ssize(request.hashes) <= ceil_div(request.prompt, serving::tokens_per_hash), "a hash is of the prompt");
    starts_at_zero = starts_at_zero || request.arrival.count() == 0;
  }
  expect(starts_at_zero, "the earliest request arrives at 0");
}

const BenchRegistry& benches() {
  static const BenchRegistry all = stock_benches();
  return all;
}

void read_sweep_file(std::string_view input) {
  // These keys name files, which the fuzzer must not go on to open.
  Document sweep = parse_document(input, "fuzz.yaml");
  for (const char* key : {"topology", "model", "inputs"}) {
    if (sweep.find(key) != nullptr) sweep.set(key, {});
  }
  expect(read_sweep(benches(), sweep, "").bench != nullptr, "a sweep has a bench");
}

/// A bench's name, and then a `-p` on each line.
void plan_params(std::string_view input) {
  const std::vector<std::string> lines = lines_of(input);
  if (lines.empty()) return;
  StudyOptions options;
  for (auto line = lines.begin() + 1; line != lines.end(); ++line) {
    const std::size_t equals = std::min(line->find('='), line->size());
    options.params.push_back({line->substr(0, equals), line->substr(std::min(equals + 1, line->size()))});
  }
  for (const Point& point : plan_study(benches().at(lines.front()), options)) {
    expect(point.facts.roofline.value_or(Duration{}) >= Duration{}, "a floor is not negative");
  }
}

Registry<Target> make_targets() {
  Registry<Target> all{"fuzz target"};
  all.add("yaml", {read_yaml,
                   {"%YAML 1.2\n---\na: &x {b: [1, 2.5e3, true, ~]}\nc:\n  <<: [*x]\n  d: !!str 'e'\n",
                    "- \"\\u00e9\\n\" # note\r\n- |\r\n  text\r\n- ? k\r\n  : v\r\n...\r\n"}});
  all.add("json", {read_json, {R"({"a": [1, -2.5e3, true, null, "\u00e9\n"], /* note */ "b": {}})"}});
  all.add("number", {read_number, {"-1_024.50e2", "+9223372036854775807"}});
  all.add("topology",
          {read_topology_file,
           {std::string(preset_text("default")),
            "links: [{from: sip0.cube0.pe0, to: rack_switch, latency_ns: 1}]\nsystem: {rack: {sips: 3}}\n"
            "cube: {memories: {sram: {capacity_gib: 1, bandwidth_gb_s: 8, at: [0, 3], interleave_bytes: 64}}}\n"}});
  all.add("set",
          {read_overrides, {"system.sips=2\nsystem.network=torus\ncube.pes={rows: 3, cols: 1e1}\npe.clock_ghz=1.5"}});
  all.add("npy", {read_array,
                  {npy_of(HostArray::random({2, 3}, DType::f16, 1)), npy_of(HostArray::random({4}, DType::i32, 1))}});
  all.add(
      "model",
      {read_model,
       {R"({"model_type": "gemma2", "text_config": {"num_hidden_layers": 2, "num_attention_heads": 8,
      "num_key_value_heads": 2, "hidden_size": 512, "head_dim": 32, "sliding_window": 9, "query_pre_attn_scalar": 4,
      "attn_logit_softcapping": 50.0, "layer_types": ["sliding_attention", "full_attention"]}})",
        R"({"model_type": "nemotron_h", "hybrid_override_pattern": "M*E-", "time_step_limit": [0.0, Infinity],
      "hidden_size": 64, "mamba_num_heads": 4, "n_routed_experts": 3, "moe_latent_size": 16, "dtype": "bfloat16",
      "quantization_config": {"bits": 4, "group_size": 32, "ignore": ["re:.*layers.1.mixer.o_proj"]}})",
        R"({"model_type": "nemotron-nas", "num_hidden_layers": 2, "num_attention_heads": 8, "hidden_size": 64,
      "vocab_size": 9, "block_configs": [{"attention": {"n_heads_in_group": 4}, "ffn": {"ffn_mult": 1.5}},
      {"attention": {"no_op": true}, "ffn": {"replace_with_linear": true}}]})",
        R"({"model_type": "gemma4_text", "num_hidden_layers": 6, "num_kv_shared_layers": 2, "enable_moe_block": true,
      "num_experts": 4, "moe_intermediate_size": 8, "per_layer_config": {"5": {"head_dim": 512}}})"}});
  all.add("forward", {read_model_to_run, {R"({"model_type": "gemma3_text", "num_hidden_layers": 6, "head_dim": 8,
      "hidden_activation": "relu", "rms_norm_eps": 1e-5, "rope_local_base_freq": 50, "rope_scaling": {"type": "yarn",
      "factor": 4, "beta_fast": 8, "mscale": 1}, "rope_parameters": {"full_attention": {"rope_theta": 1e3}}})"}});
  all.add("safetensors", {read_safetensors,
                          {test::safetensors_file({{"matrix", HostArray::random({2, 3}, DType::bf16, 1)},
                                                   {"vector", HostArray::random({4}, DType::f32, 2)}})}});
  all.add("transfers", {read_transfer_list,
                        {"- &a {pe: 0, op: read, slice: 7, bytes: 1e3, noc: 0}\n- {<<: *a, op: write, at_ns: 2.5}\n",
                         "- {pe: 1, op: read, memory: local, bytes: 8, to: [0, 2]}\n"}});
  all.add(
      "requests",
      {read_requests,
       {"TIMESTAMP,ContextTokens,GeneratedTokens\r\n2024-02-29 23:59:59.1234567,70,9\r\n2024-03-01T01:00:00+01:00,5,0",
        "Title\nTimestamp;Model;Request tokens;Response tokens\n7;\"a;\n\"\"b\";12;3\n# note\n2.5e0;c;0;0;\n",
        "num_prefill_tokens,num_decode_tokens,hash_ids\n600,2,\"[4, 5]\"\n",
        R"({"timestamp": 3, "input_length": 1025, "output_length": 2, "hash_ids": [0, 18446744073709551615, 2]})"
        "\n"
        R"({"output_length": 1, "timestamp": 1.5, "input_length": 9, "hash_ids": null, "note": {"a": []}})"}});
  all.add("sweep",
          {read_sweep_file,
           {"bench: gqa-decode\npanels: [cube_sp_pe_sp]\ntiming_only: true\njitter: 1\n"
            "params: {S_kv: [8, 16], C: [1, 2], kv_lens: [[8, 5]]}\nset: {sip.cubes: [{rows: 2}]}\nzip: [C, S_kv]\n"}});
  all.add("params",
          {plan_params,
           {"gqa-prefill\nS_kv=100\nT_q=7\nh_q=4\nh_kv=2\nd_head=8\nkv_lens=8,5\nwindow=3\nsoftcap=1e1\ntile_kv=9\nC=3",
            "gemm\nM=3\nN=4\nK=500\nP=2\ndtype=i8\nepilogue=dequant,bias,scale=0.5,relu\nblock_m=2\ngroups=2",
            "collective\nop=all_gather\nelements=63\nsips=2\ncubes=3\nchunk_kib=1\nwindow=3"}});
  return all;
}

}  // namespace

const Registry<Target>& targets() {
  static const Registry<Target> all = make_targets();
  return all;
}

}  // namespace kernbench::fuzz
