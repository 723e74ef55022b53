#include "kernbench/kernels/llm/bench.hpp"

#include <fstream>
#include <set>
#include <sstream>

#include "kernbench/data/npy.hpp"
#include "kernbench/kernels/llm/bench_model.hpp"
#include "kernbench/kernels/llm/reference.hpp"
#include "kernbench/kernels/model/quantize.hpp"
#include "kernbench/kernels/stock/stock.hpp"
#include "kernbench/study/sweep.hpp"
#include "kernbench/study/tune.hpp"
#include "llm/models.hpp"
#include "support/check.hpp"
#include "support/files.hpp"
#include "support/machines.hpp"
#include "support/safetensors.hpp"

namespace kernbench::test {
namespace {

/// A folder with a tiny model's config, and the options that name it.
struct Saved {
  explicit Saved(const std::string& family) : model(tiny(family)) {
    folder.write("config.json", tiny_config(family));
    options.model = folder / "";
    options.topology.system.sips = 2;
    options.topology.sip.cubes = {1, 2};
  }

  /// Saves the random weights that a forward pass asks for, and gives them.
  model::Weights save_weights(std::uint64_t seed) {
    std::map<std::string, HostArray> tensors;
    model::Weights random = model::random_weights(model, seed);
    const auto noting = [&](const std::string& name, const Shape& shape) {
      return tensors[name == "lm_head.weight" ? name : "model." + name] = random(name, shape);
    };
    llm::reference(model, noting, DType::f32, {{0}}, 1);
    folder.write("model.safetensors", safetensors_file(tensors));
    return random;
  }

  Row run(const std::string& panel, std::vector<Assignment> params) {
    options.panels = {panel};
    options.params = std::move(params);
    return run_study(bench, options).at(0);
  }

  Folder folder;
  model::Description model;
  Bench bench = llm::make_bench();
  StudyOptions options;
};

std::string outside_host(const Row& row) {
  Document fields = to_document(row);
  fields.set("host", {});
  return to_json(fields);
}

double number_in(const Row& row, const char* field) { return std::get<double>(row.field(field)); }

TEST_CASE("a model's joules a token, and its energy by operator, are the same with reuse and add up") {
  Saved saved{"llama"};
  const std::vector<Assignment> params{
      {"prompt", "6"}, {"batch", "2"}, {"tp", "2"}, {"pp", "2"}, {"microbatches", "2"}};
  const Row row = saved.run("prefill", params);
  const double pj = row.energy_pj().total();
  CHECK(number_in(row, "joules_per_token") == pj * 1e-12 / 12);
  double sum = 0;
  for (const OperatorTime& one : row.result->operators) sum += row.result->energy_pj(*row.machine, one);
  CHECK(sum == doctest::Approx(pj).epsilon(1e-12));

  saved.options.context.reuse = false;
  const Row full = saved.run("prefill", params);
  CHECK(full.energy_pj() == row.energy_pj());
  CHECK(full.result->operators == row.result->operators);
}

TEST_CASE("the planner keeps a group off a slow link, and within a rack whose switch is far") {
  const auto group_on = [](const std::vector<std::string>& changes) {
    static const BenchRegistry benches = stock_benches();
    const StudyOptions options{
        .panels = {"decode"}, .params = {{"context", "8192"}}, .topology = machine_with(changes)};
    return plan_study(benches.at("llm"), options).front().integer("tp");
  };
  CHECK(group_on({"system.rack.sips=2"}) == 512);
  CHECK(group_on({"system.rack={sips: 2, link: {latency_ns: 20000}}"}) == 256);
  CHECK(group_on({"links={from: sip2.cube0.pe0, to: sip3.cube0.pe0, latency_ns: 20000}"}) == 256);
}

TEST_CASE("generate takes a folder and tokens, and gives logits and tokens") {
  Saved saved{"llama"};
  const model::Weights weights = saved.save_weights(5);
  std::ostringstream prompt;
  write_npy(prompt, HostArray::of(std::vector{7, 60, 0}, {3}, DType::i32));
  saved.options.inputs = {{"tokens", saved.folder.write("prompt.npy", prompt.str())}};
  saved.options.outputs = {{"logits", saved.folder / "logits.npy"}, {"tokens", saved.folder / "next.npy"}};
  const Row row = saved.run("generate", {{"generate", "3"}, {"tp", "3"}, {"dtype", "f32"}});
  CHECK(row.error == "");
  CHECK(row.findings.check.value().error < 1e-5);

  const HostArray logits = read_npy(saved.folder / "logits.npy");
  const std::vector<double> next = read_npy(saved.folder / "next.npy").to<double>();
  CHECK(logits.shape() == Shape{5, 61});
  CHECK(rowwise::argmax_reference(logits.block({2, 3}, {0, 61})) == next);
  const llm::Tokens text{7, 60, 0, static_cast<int>(next.at(0)), static_cast<int>(next.at(1))};
  CHECK(verify(logits, llm::reference(saved.model, weights, DType::f32, {text}, 5)).passed());

  const double latency = row.result.value().latency_ns();
  CHECK(number_in(row, "ttft_ns") + 2 * number_in(row, "tpot_ns") == doctest::Approx(latency));
  CHECK(number_in(row, "tokens_per_s") == doctest::Approx(3e9 / latency));
  const Document memory = to_document(row).at("memory");
  CHECK(memory.at("weights_bytes").text() == std::to_string(4 * std::get<Index>(row.field("parameters"))));
  CHECK(memory.at("kv_bytes").text() == std::to_string(3 * 5 * 2 * 2 * 8 * 4));
}

TEST_CASE("equal layers that are run once give the row of all of them, and an op log still has every one") {
  for (const char* family : {"llama", "gemma3", "deepseek"}) {
    CAPTURE(family);
    Saved saved{family};
    Document config = parse_document(tiny_config(family), "config.json");
    config.set("num_hidden_layers", 9);
    saved.folder.write("config.json", to_json(config));
    const std::vector<Assignment> params{{"prompt", "3"}, {"tp", "2"}, {"pp", "2"}};
    const Row folded = saved.run("prefill", params);
    saved.options.op_log = saved.folder / "ops.jsonl";
    CHECK(outside_host(saved.run("prefill", params)) == outside_host(folded));
    std::ifstream log{saved.options.op_log};
    CHECK(std::count(std::istreambuf_iterator<char>{log}, {}, '\n') == folded.result.value().counts.all_ops());
  }
}

TEST_CASE("a bare config runs timing-only, in the time that it takes with values and with no reuse") {
  Saved saved{"gemma3"};
  std::vector<Assignment> params{{"context", "9"}, {"batch", "3"}, {"tp", "4"}, {"dp", "2"}, {"tp_hidden", "2"}};
  const Row bare = saved.run("decode", params);
  CHECK(to_document(bare).at("timing_only").text() == "true");
  CHECK(!bare.findings.check);

  saved.options.context.reuse = false;
  CHECK(outside_host(saved.run("decode", params)) == outside_host(bare));

  saved.options.outputs = {{"tokens", saved.folder / "next.npy"}};
  CHECK(saved.run("decode", params).error == Has{"no values to write, since the model has no weights"});
  params.push_back({"weights", "random"});
  const Row filled = saved.run("decode", params);
  CHECK(filled.findings.check.value().passed());
  CHECK(filled.result.value().operators == bare.result.value().operators);
  CHECK(read_npy(saved.folder / "next.npy").shape() == Shape{3, 1});
}

TEST_CASE("saved routing gives the same time again, whether a router chose it or a draw") {
  Saved saved{"deepseek"};
  const std::string file = saved.folder / "routing.npy";
  const std::vector<Assignment> job{{"batch", "2"}, {"prompt", "5"}, {"generate", "2"}, {"ep", "3"},
                                    {"tp", "4"},    {"cp", "1"},     {"dp", "1"}};
  std::set<Duration> times;
  for (const Assignment& source :
       {Assignment{"weights", "random"}, Assignment{"skew", "2"}, Assignment{"routing", "balanced"}}) {
    std::vector<Assignment> params = job;
    params.push_back(source);
    saved.options.inputs = {};
    saved.options.outputs = {{"routing", file}};
    const Row first = saved.run("generate", params);
    CHECK(read_npy(file).shape() == Shape{2, 6, 2, 3});
    std::swap(saved.options.inputs, saved.options.outputs);
    const Row again = saved.run("generate", job);
    CHECK(again.result.value().operators == first.result.value().operators);
    CHECK(number_in(again, "pe_load") == number_in(first, "pe_load"));
    times.insert(first.result.value().latency);
  }
  CHECK(times.size() == 3);
  CHECK(error_of<InputError>([&] {
          saved.run("prefill", {{"prompt", "5"}});
        }) == Has{"input 'routing' must be whole numbers of shape [1, 5, 2, 3]"});
}

TEST_CASE("more skew makes a prefill slower, and reuse changes no time") {
  Saved saved{"qwen3_moe"};
  const auto run = [&](const char* skew) {
    return saved.run("prefill",
                     {{"prompt", "200"}, {"tp", "7"}, {"cp", "1"}, {"pp", "1"}, {"ep", "7"}, {"skew", skew}});
  };
  const Row even = run("0");
  const Row steep = run("3");
  CHECK(steep.result.value().latency > even.result.value().latency);
  CHECK(number_in(steep, "expert_load") == 7.0 / 4);
  saved.options.context.reuse = false;
  CHECK(run("3").result.value().operators == steep.result.value().operators);
}

TEST_CASE("a tp that is left open grows to hold ep") {
  Saved saved{"gpt_oss"};
  const auto planned = [&](std::vector<Assignment> params) {
    saved.options.params = std::move(params);
    return plan_study(saved.bench, saved.options).at(0);
  };
  CHECK(planned({{"ep", "20"}, {"cp", "1"}}).integer("tp") == 32);
  CHECK(planned({{"ep", "5"}, {"tp", "2"}, {"cp", "2"}}).refusal ==
        "ep=5 needs as many PEs in a stage, and tp=2 x cp=2 has 4");
  saved.options.model = "llama-3.2-1b";
  CHECK(planned({{"ep", "2"}}).refusal == "ep spreads experts, and this model has none");
}

TEST_CASE("an f8 checkpoint with block scales loads as it is, and other packed ones are refused by name") {
  Saved saved{"qwen3"};
  std::string config = tiny_config("qwen3");
  saved.folder.write(
      "config.json",
      config.insert(1, R"("quantization_config": {"quant_method": "fp8", "weight_block_size": [8, 16]},)"));
  // These scales are not the ones that quantising again would give.
  std::map<std::string, HostArray> tensors;
  const model::Weights random = model::random_weights(saved.model, 2);
  const auto meant = [&](const std::string& name, const Shape& shape) {
    HostArray& stored = tensors[name == "lm_head.weight" ? name : "model." + name] = random(name, shape);
    if (!name.ends_with("_proj.weight")) return stored;
    stored = stored.cast(DType::f8);
    const HostArray scales =
        HostArray::random({ceil_div(shape[0], 8), ceil_div(shape[1], 16)}, DType::f32, tensors.size());
    tensors["model." + name + "_scale_inv"] = scales;
    return HostArray::of(model::StoredMatrix{{model::WeightType::f8, 16, 8}, stored, scales}.values(), shape,
                         DType::f32);
  };
  const std::vector<double> expected = llm::reference(saved.model, meant, DType::f32, {{3, 1, 4}}, 3);
  saved.folder.write("model.safetensors", safetensors_file(tensors));
  std::ostringstream prompt;
  write_npy(prompt, HostArray::of(std::vector{3, 1, 4}, {3}, DType::i32));
  saved.options.inputs = {{"tokens", saved.folder.write("prompt.npy", prompt.str())}};
  saved.options.outputs = {{"logits", saved.folder / "logits.npy"}};
  for (const char* type : {"auto", "f32"}) {
    const Row row = saved.run("prefill", {{"dtype", "f32"}, {"tp", "3"}, {"weight_dtype", type}});
    CHECK(to_text(row.param("scale_block")) == (type[0] == 'a' ? "8" : "off"));
    CHECK(verify(read_npy(saved.folder / "logits.npy"), expected).passed());
  }

  std::map<std::string, HostArray> renamed;
  for (const auto& [name, tensor] : tensors) renamed[name.substr(0, name.rfind("_inv"))] = tensor;
  saved.folder.write("model.safetensors", safetensors_file(renamed));
  saved.folder.write("config.json",
                     std::string{tiny_config("qwen3")}.insert(1, R"("quantization_config": {"config_groups": {"g":
      {"weights": {"num_bits": 8, "type": "float", "block_structure": [8, 16]}}}},)"));
  CHECK(saved.run("prefill", {{"dtype", "f32"}, {"tp", "2"}}).ok());
  CHECK(verify(read_npy(saved.folder / "logits.npy"), expected).passed());

  auto packed = tensors.extract("model.layers.1.mlp.up_proj.weight");
  packed.key() = "model.layers.1.mlp.up_proj.qweight";
  tensors.insert(std::move(packed));
  saved.folder.write("model.safetensors", safetensors_file(tensors));
  CHECK(saved.run("prefill", {}).error ==
        Has{"up_proj.qweight' is of a format that is not read (GPTQ's or AWQ's packing)"});
}

TEST_CASE("a chosen type or group leaves alone the blocks that the config stores in another type") {
  Saved saved{"qwen3"};
  saved.folder.write("config.json",
                     std::string{tiny_config("qwen3")}.insert(1, R"("quantization_config": {"config_groups": {
      "a": {"targets": ["re:.*mlp.*"], "weights": {"num_bits": 4, "group_size": 8}},
      "b": {"targets": ["re:.*self_attn.*"], "weights": {"num_bits": 8}}}},)"));
  const auto formats = [&](std::vector<Assignment> params) {
    saved.options.params = std::move(params);
    const Point point = plan_study(saved.bench, saved.options).at(0);
    const model::LayerStorage stored = llm::model_of(point).layers.at(0).stored;
    return std::pair{stored.mlp.value().format.value(), stored.mixer.value().format.value()};
  };
  using enum model::WeightType;
  CHECK(formats({{"group_size", "16"}}) == std::pair{model::WeightFormat{i4, 16}, model::WeightFormat{i8, 0}});
  CHECK(formats({{"weight_dtype", "f16"}}) == std::pair{model::WeightFormat{f16}, model::WeightFormat{f16}});
}

TEST_CASE("with values, tune ranks plans by the model's own router" * doctest::test_suite("slow")) {
  Saved saved{"qwen3_moe"};
  saved.options.panels = {"prefill"};
  const std::vector<Assignment> given{{"weights", "random"}, {"prompt", "9"}};
  saved.options.params = given;
  const std::vector<Tuned> best = tune(saved.bench, saved.options, 3).best;
  REQUIRE(best.size() >= 3);
  for (const Tuned& one : best) {
    std::vector<Assignment> params = given;
    for (const auto& [name, value] : one.choices) params.push_back({name, to_text(value)});
    CHECK(saved.run("prefill", params).result.value().latency == one.row.result.value().latency);
  }
}

TEST_CASE("more math lanes do not tempt a prefill into copying its queries" * doctest::test_suite("slow")) {
  StudyOptions options{.panels = {"prefill"}, .params = {{"prompt", "4096"}}};
  const auto latency = [&] { return run_study(llm::make_bench(), options).at(0).result.value().latency; };
  const Duration usual = latency();
  options.topology.pe.math.lanes *= 2;
  CHECK(latency() <= usual);
}

TEST_CASE("Llama-3.1-70B's floors are its weights and keys, or its products, on all 512 PEs") {
  const auto planned = [](const std::string& panel, std::vector<Assignment> params) {
    static const Bench bench = llm::make_bench();
    const Point point = plan_study(bench, {.panels = {panel}, .params = std::move(params)}).at(0);
    CHECK(point.facts.fits_hbm == true);
    return to_ns(point.facts.roofline.value());
  };
  const double layers = 80 * 8192.0 * (10240 + 8192 + 3 * 28672);
  const double head = 8192.0 * 128256;
  CHECK(planned("decode", {{"context", "8192"}}) ==
        doctest::Approx((2 * (layers + head) + 80 * 8192 * 4096.0) / 512 / 128));
  const double pairs = 32768.0 * 32769 / 2;
  CHECK(planned("prefill", {{"prompt", "32768"}}) ==
        doctest::Approx(2 * (layers * 32768 + head + 80 * 2 * 8192 * pairs) / 512 / 8192));
}

TEST_CASE("a plan that cannot be run says what it needs and what there is") {
  const Bench bench = llm::make_bench();
  const auto row_for = [&](std::vector<Assignment> params) {
    return run_study(bench, {.panels = {"decode"}, .params = std::move(params)}).at(0);
  };
  const Row row = row_for({{"tp", "8"}, {"pp", "1"}, {"cp", "1"}});
  CHECK(row.facts.fits_hbm == false);
  CHECK(row.error == Has{"with tp=8 cp=1 pp=1 dp=1 the fullest PE needs 16."});
  CHECK(row.error == Has{"and its HBM slice has 6 GiB"});
  const auto refusal = [&](const std::vector<Assignment>& params) {
    return error_of<InputError>([&] { row_for(params); });
  };
  CHECK(refusal({{"tp", "100"}, {"dp", "6"}}) == "tp=100 x cp=1 x pp=1 x dp=6 needs 600 PEs, and the machine has 512");
  CHECK(refusal({{"tp", "6"}, {"tp_hidden", "4"}}) == "tp_hidden=4 must divide tp=6");
  CHECK(refusal({{"weights", "checkpoint"}}) == Has{"needs --model to be a folder"});
  CHECK(refusal({{"context", "3000000000"}}) == Has{"context"});
}

TEST_CASE("a sweep notices changed weights, and takes a built-in name") {
  Saved saved{"qwen3"};
  const BenchRegistry benches = stock_benches();
  const auto key = [&](const std::string& name) {
    const Document file = parse_document("{bench: llm, panels: [decode], model: " + name + "}", "sweep.yaml");
    return Sweep{read_sweep(benches, file, saved.folder / "")}.key_of(0);
  };
  saved.save_weights(1);
  const auto first = key(".");
  CHECK(key(".") == first);
  saved.save_weights(2);
  CHECK(key(".") != first);
  CHECK(key("llama-3.1-8b") != key("qwen3-32b"));
}

TEST_CASE("tune sets latency against tokens a second" * doctest::test_suite("slow")) {
  Saved saved{"llama"};
  saved.options.params = {{"context", "40"}};
  CHECK(error_of<InputError>([&] { tune(saved.bench, saved.options); }) == Has{"choose one with --panel"});
  const Row usual = saved.run("decode", saved.options.params);
  const std::vector<Tuned> best = tune(saved.bench, saved.options, 1).best;
  CHECK(usual.result.value().latency_ns() <= 1.15 * best.at(0).row.result.value().latency_ns());
  CHECK(std::get<Index>(best.back().row.param("batch")) == 1024);
  for (std::size_t i = 1; i < best.size(); ++i) {
    CHECK(best[i].row.result.value().latency >= best[i - 1].row.result.value().latency);
    CHECK(number_in(best[i].row, "tokens_per_s") > number_in(best[i - 1].row, "tokens_per_s"));
  }
}

}  // namespace
}  // namespace kernbench::test
