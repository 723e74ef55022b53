#include <cmath>
#include <set>

#include "kernbench/kernels/llm/bench.hpp"
#include "kernbench/kernels/llm/step.hpp"
#include "kernbench/kernels/model/quantize.hpp"
#include "kernbench/study/study.hpp"
#include "support/check.hpp"

namespace kernbench::test {
namespace {

using moe::Draws;

/// With token t on PE `t * pes / tokens`.
moe::Plan plan_of_experts(const moe::Sizes& sizes, Index pes, Index ep, moe::Choices choices) {
  const auto seating = std::make_shared<const moe::Seating>(default_topology(), sizes, pe_range(pes), ep);
  const Shape shape{std::ssize(choices) / sizes.active, sizes.hidden};
  return {seating, Layout::rows(pe_range(pes)).of(shape), std::move(choices)};
}

TEST_CASE("three tokens that take 2 of 8 experts at random read 4.625 on average") {
  const moe::Sizes sizes{8, 2};
  constexpr Index draws = 4000;
  double read = 0;
  for (Index draw = 0; draw < draws; ++draw) {
    moe::Choices choices = draw_choices(sizes, {}, draw, 1, {3});
    require_choices(sizes, choices);
    std::ranges::sort(choices);
    read += static_cast<double>(std::unique(choices.begin(), choices.end()) - choices.begin());
  }
  CHECK(read / draws == doctest::Approx(4.625).epsilon(0.01));
}

TEST_CASE("balanced routing gives each of 16 ranks 4 of the 8 x 8 choices") {
  const moe::Sizes sizes{256, 8, 16, 4};
  const moe::Plan plan = plan_of_experts(sizes, 16, 16, draw_choices(sizes, {Draws::Kind::balanced}, 0, 16, {8}));
  for (const Part& part : plan.inner().parts()) CHECK(part.rows.size() == 4);
  CHECK(plan.load().busiest_pe == plan.load().mean_pe);
  CHECK(plan.load().experts == 64);
}

TEST_CASE("drawn experts keep to the open groups, however steep the skew") {
  const moe::Sizes sizes{.experts = 24, .active = 5, .router = {.groups = 6, .open_groups = 2}};
  for (const double skew : {0.0, 1.0, 16.0}) {
    const moe::Choices choices = draw_choices(sizes, {Draws::Kind::zipf, skew}, 1, 1, {50});
    require_choices(sizes, choices);
    for (const Range token : blocks(250, 5)) {
      std::set<Index> groups;
      for (Index i = token.first; i < token.end(); ++i) groups.insert(choices[i] / 4);
      CHECK(groups.size() == 2);
    }
  }
  CHECK(error_of<InputError>([] { validate(Draws{.skew = -1}); }) == "skew must be from 0 to 16, got -1");
  CHECK(error_of<InputError>([&] {
          require_choices(sizes, moe::Choices{1, 2, 3, 4, 1});
        }) == Has{"expert 1 to one token twice"});
  CHECK(error_of<InputError>([&] { require_choices(sizes, moe::Choices{1, 2, 3, 4, 24}); }) == Has{"has 0 to 23"});
}

TEST_CASE("a row crosses to a SIP once and to a cube once, and only experts with a token are read") {
  // On 256 PEs, each pair has an expert. The token is on PE 0, and its experts are on PEs 136, 138 and 144.
  const moe::Sizes sizes{128, 3, 64, 32};
  const moe::Plan plan = plan_of_experts(sizes, 256, 128, {68, 69, 72});
  Context ctx{default_topology(), {.values = false}};
  const auto zeros = [&](const Sharding& layout, const char* name) {
    return ctx.zeros(layout.shape(), DType::f16, layout, name);
  };
  const moe::Seating& seating = plan.seating();
  const Sharding gates = seating.at_stations(1, seating.rows_at_stations(plan.homes()), false, true);
  llm::Step step{ctx};
  step.experts(zeros(plan.homes(), "x"), zeros(gates, "gates"),
               {{}, {}, {}, {zeros(seating.gate_up(64), "up")}, {zeros(seating.down(32), "down")}}, plan);
  const Result result = step.finish();
  CHECK(result.hbm_read_by_tensor.at("up") + result.hbm_read_by_tensor.at("down") == 3 * 3 * 64 * 32 * 2);
  // To PE 128, to PEs 136 and 144 with the 3 gates, and from those to the 4 other PEs; and back without the gates.
  CHECK(result.counts.ipcq_sent == (3 * (64 + 3) + 4 * 64 + 7 * 64) * 2);
  CHECK(plan.load().busiest_expert / plan.load().mean_expert == 128.0 / 3);
}

TEST_CASE("dispatch, the experts' products and combine match their reference across cubes") {
  const moe::Sizes sizes{5, 2, 7, 9};
  const moe::Plan plan = plan_of_experts(sizes, 10, 3, draw_choices(sizes, {}, 0, 3, {13}));
  Context ctx{default_topology(), {.sanitize = true}};
  std::uint64_t seed = 0;
  const auto noise = [&](const Sharding& layout) { return ctx.random(layout.shape(), DType::f32, ++seed, layout); };
  const moe::Seating& seating = plan.seating();
  const Tensor x = noise(plan.homes());
  const Tensor gates = noise(seating.at_stations(13, seating.rows_at_stations(plan.homes()), false, true));
  const Tensor gate_up = noise(seating.gate_up(7));
  const Tensor down = noise(seating.down(9));
  llm::Step step{ctx};
  const llm::Held out = step.experts(x, gates, {{}, {}, {}, {gate_up}, {down}}, plan);
  const std::vector<double> expected = experts_reference(sizes, ctx.to_host(x), plan.choices(), ctx.to_host(gates),
                                                         ctx.to_host(gate_up), ctx.to_host(down));
  CHECK(verify(ctx.to_host(*out), expected).problem() == "");
}

TEST_CASE("the router takes its experts from the groups whose two best are best") {
  const moe::Sizes sizes{
      .experts = 6, .active = 2, .router = {.sigmoid = true, .groups = 3, .open_groups = 1, .scale = 3}};
  // Expert 0 is the best, but the second group's pair is better. The bias puts expert 3 first, and is not in its
  // weight.
  const std::vector<double> logits{9, -9, std::log(3), 0, -1, -1};
  const std::vector<double> bias{0, 0, 0, 0.3, 0, 0};
  Context ctx{default_topology()};
  const Layout one = Layout::replicated({5});
  const moe::RouteOperands tensors{ctx.from_host(logits, {1, 6}, DType::f32, one),
                                   ctx.from_host(bias, {6}, DType::f32, one), ctx.empty({1, 2}, DType::i32, one),
                                   ctx.empty({1, 2}, DType::f32, one)};
  moe::route(ctx, sizes, tensors);
  CHECK(ctx.to_host<double>(tensors.experts) == std::vector<double>{3, 2});
  CHECK(verify(ctx.to_host(tensors.gates), std::vector{3 * 0.5 / 1.25, 3 * 0.75 / 1.25}).passed());

  const auto second = [&](const moe::Choices& offered, double slack) {
    return moe::route_reference(sizes, logits, bias, offered, slack).at(1).expert;
  };
  CHECK(second({}, 0) == 2);
  CHECK(second({0, 1}, 1) == 2);
  CHECK(second({0, 1}, 1.2) == 1);
}

TEST_CASE("weights go to the nearest code of their group's scale") {
  const HostArray matrix = HostArray::of(std::vector{7.0, -2.5, 0.4, 28.0, 10.0, -0.0, 0.0, 0.0}, {2, 4}, DType::f32);
  const auto values = [&](const model::WeightFormat& format) { return model::quantize(matrix, format).values(); };
  using model::WeightType;
  CHECK(values({WeightType::i4, 3}) == std::vector<double>{7, -2, 0, 28, 7 * 1.4296875, 0, 0, 0});
  CHECK(values({WeightType::i4, 0, 2}) == std::vector<double>{8, -4, 0, 28, 8, 0, 0, 0});
  CHECK(values({WeightType::mxfp4, 2}) == std::vector<double>{6, -2, 0, 24, 8, 0, 0, 0});
  CHECK(values({WeightType::f8, 0, 2}) == std::vector<double>{7, -2.5, 0.40625, 28, 10, 0, 0, 0});
  CHECK(model::WeightFormat::usual(WeightType::mxfp4).bytes_per_weight() == 17.0 / 32);
  CHECK(model::parse_weight_type("FP8") == WeightType::f8);
  CHECK(error_of<InputError>([] { model::parse_weight_type("i32"); }) == Has{"weight_dtype 'i32'"});
}

Row row_of_llm(const std::string& model, const std::string& panel, std::vector<Assignment> params) {
  static const Bench bench = llm::make_bench();
  Row row = run_study(bench, {.panels = {panel}, .params = std::move(params), .model = model}).at(0);
  REQUIRE(row.error == "");
  return row;
}

TEST_SUITE("slow") {
  TEST_CASE("Llama-3.1-70B's decode reads 0.55 of the bytes with f8 weights, and 0.33 with i4") {
    const auto bytes = [](const char* type) {
      const Row row = row_of_llm("llama-3.1-70b", "decode", {{"context", "1024"}, {"weight_dtype", type}});
      return static_cast<double>(row.result.value().counts.hbm_read);
    };
    const double plain = bytes("bf16");
    CHECK(bytes("f8") <= 0.55 * plain);
    CHECK(bytes("i4") <= 0.33 * plain);
  }

  TEST_CASE("sums of many wide terms fit scratch") {
    const Row row =
        row_of_llm("mixtral-8x7b", "prefill",
                   {{"prompt", "374"}, {"tp", "32"}, {"cp", "1"}, {"pp", "1"}, {"ep", "1"}, {"draws", "1"}});
    CHECK(std::get<double>(row.field("experts_read")) == 8);
  }

  TEST_CASE("DeepSeek-V3 runs in its config's f8, and caches 576 elements a token a layer") {
    const Row row = row_of_llm("deepseek-v3", "decode", {{"batch", "256"}, {"draws", "1"}});
    CHECK(std::get<Index>(row.field("parameters")) == 671'026'404'352);
    CHECK(std::get<std::string>(row.param("weight_dtype")) == "f8");
    CHECK(std::get<Index>(row.field("memory.kv_bytes")) == Index{576} * 2 * 61 * 256 * 4096);
  }
}

}  // namespace
}  // namespace kernbench::test
