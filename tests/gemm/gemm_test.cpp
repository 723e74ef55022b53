#include <numeric>

#include "kernbench/base/random.hpp"
#include "kernbench/config/topology_file.hpp"
#include "kernbench/data/npy.hpp"
#include "kernbench/kernels/gemm/reference.hpp"
#include "kernbench/kernels/stock/stock.hpp"
#include "kernbench/study/study.hpp"
#include "support/files.hpp"
#include "support/kernels.hpp"

namespace kernbench::test {
namespace {

std::vector<Row> gemm_rows(const StudyOptions& options) {
  static const BenchRegistry benches = stock_benches();
  return run_study(benches.at("gemm"), options);
}

Row timed_gemm(const std::string& panel, const std::vector<Assignment>& params = {}, const Topology& topology = {}) {
  Row row =
      gemm_rows({.panels = {panel}, .params = params, .topology = topology, .context = {.values = false}}).front();
  REQUIRE(row.error == "");
  return row;
}

std::vector<Assignment> sizes(Index m, Index n, Index k) {
  return {{"M", std::to_string(m)}, {"N", std::to_string(n)}, {"K", std::to_string(k)}};
}

std::string saved(const Folder& folder, const std::string& name, const HostArray& values) {
  std::ostringstream bytes;
  write_npy(bytes, values);
  return folder.write(name + ".npy", bytes.str());
}

TEST_CASE("the GEMM reference gives a product worked out by hand") {
  const auto matrix = [](const std::vector<float>& values, const Shape& shape) {
    return HostArray::of(values, shape, DType::f32);
  };
  const gemm::Operands<HostArray> in{.a = matrix({1, 2, 3, -4, 5, -6}, {2, 3}),
                                     .b = matrix({1, 2, 3, 4, 5, 6}, {3, 2}),
                                     .bias = matrix({10, 20}, {2}),
                                     .scale = matrix({1, 2, 3, 4}, {2, 2}),
                                     .residual = matrix({1, 2, 3, 4}, {2, 2})};
  CHECK(gemm::reference(in, {}) == std::vector<double>{22, 28, -19, -24});
  // K falls into groups of two and one: 7 + 3 * 15, 2 * 10 + 4 * 18, 11 - 3 * 30, 2 * 12 - 4 * 36.
  CHECK(gemm::reference(in, parse_epilogue("dequant")) == std::vector<double>{52, 92, -79, -120});
  CHECK(gemm::reference(in, parse_epilogue("bias,relu,scale=0.5,residual")) == std::vector<double>{17, 26, 3, 4});
}

TEST_CASE("the check allows for the rounding of long sums and of terms that cancel, and still misses no term") {
  const auto expected_of = [](const std::vector<float>& row) {
    const Index k = std::ssize(row);
    return gemm::Expected{
        {HostArray::of(row, {1, k}, DType::f32), HostArray::of(std::vector(k, 1.0F), {k, 1}, DType::f32)}, {}};
  };
  const gemm::Expected ones = expected_of(std::vector(39'999, 1.0F));
  CHECK(ones.tolerance(DType::f32, 64) == 1e-5);
  CHECK(ones.tolerance(DType::f32, 1) == doctest::Approx(200 * 0x1p-23).scale(0));
  CHECK(ones.tolerance(DType::f32, 1) < 1.0 / 39'999);
  CHECK(ones.tolerance(DType::f16, 1) == 2e-3);
  // Four roundings, at the size of the terms and not of their sum.
  CHECK(expected_of({3000, 1, -3000}).tolerance(DType::f32, 3) ==
        doctest::Approx(2 * std::sqrt(18'000'001) * 0x1p-23).scale(0));

  std::vector<Assignment> params = sizes(1, 1, 4096);
  params.insert(params.end(), {{"dtype", "f32"}, {"seed", "30"}});
  for (const Row& row : gemm_rows({.params = params})) CHECK(row.error == "");
}

TEST_CASE("the GEMM panels match the reference on ragged sizes, every type and epilogue, sanitized and jittered") {
  const std::array epilogues{
      "off", "bias,relu", "dequant", "dequant,bias,gelu,residual", "scale=0.25,silu", "dequant=2,bias=1"};
  const std::array types{"f16", "bf16", "f32", "f8", "i8"};
  for (std::uint64_t seed = 0; seed < 30; ++seed) {
    CAPTURE(seed);
    Random random{seed};
    const Index k = random.between(5, 200);
    StudyOptions options{.params = sizes(random.between(1, 90), random.between(5, 90), k),
                         .context = {.sanitize = true, .jitter = seed}};
    const std::string epilogue = epilogues.at(seed % epilogues.size());
    options.params.push_back({"epilogue", epilogue});
    options.params.push_back({"dtype", types.at(seed % types.size())});
    options.params.push_back({"C", std::to_string(random.between(1, 2))});
    options.params.push_back({"P", std::to_string(random.between(1, 3))});
    if (epilogue == "dequant") options.params.push_back({"group_size", std::to_string(random.between(3, 70))});
    for (const char* block : {"block_m", "block_n", "block_k"})
      options.params.push_back({block, std::to_string(random.between(7, 40))});
    for (const Row& row : gemm_rows(options)) {
      CHECK(row.error == "");
      CHECK(row.findings.check.value().passed());
    }
  }
}

TEST_CASE("blocks shrink to fit a small scratch, and blocks that were asked for do not") {
  Topology small;
  small.pe.tcm.scratch_kib = 8;
  const auto row_with = [&](std::vector<Assignment> params) {
    params.push_back({"epilogue", "dequant,bias,residual"});
    for (const Assignment& size : sizes(70, 50, 90)) params.push_back(size);
    return gemm_rows({.panels = {"blocked"}, .params = params, .topology = small}).front();
  };
  CHECK(row_with({}).error == "");
  const Row too_big = row_with({{"block_m", "64"}, {"block_n", "64"}});
  CHECK_FALSE(too_big.facts.fits_scratch);
  CHECK(too_big.error == Has{"scratch overflow"});
}

TEST_CASE("GEMM takes its sizes from input files, and writes the exact product") {
  const Folder folder;
  const std::vector<float> a = small_integers(Index{5} * 7);
  const std::vector<float> b = small_integers(Index{7} * 3, 1);
  StudyOptions options{
      .params = {{"epilogue", "bias"}},
      .inputs = {{"a", saved(folder, "a", HostArray::of(a, {5, 7}, DType::f32))},
                 {"b", saved(folder, "b", HostArray::of(b, {7, 3}, DType::f32))},
                 {"bias", saved(folder, "bias", HostArray::of(std::vector<float>{0, 1, 2}, {3}, DType::f16))}},
      .outputs = {{"out", folder / "out.npy"}}};
  std::vector<float> expected;
  for (Index i = 0; i < 15; ++i) {
    expected.push_back(static_cast<float>(i % 3));
    for (Index k = 0; k < 7; ++k) expected.back() += a[i / 3 * 7 + k] * b[k * 3 + i % 3];
  }
  for (const char* panel : {"composite", "blocked", "sharded"}) {
    options.panels = {panel};
    CHECK(gemm_rows(options).front().error == "");
    CHECK(read_npy(folder / "out.npy") == HostArray::of(expected, {5, 3}, DType::f32));
  }

  options.params = {};
  CHECK(error_of([&] { gemm_rows(options); }) == Has{"input 'bias' is used by no op of the epilogue"});
  options.inputs = {{"a", folder / "a.npy"}, {"b", folder / "a.npy"}};
  CHECK(error_of([&] { gemm_rows(options); }) == Has{"input 'b'"});
}

TEST_CASE("dequant's groups are a quantiser's: whole ones, and a short last one") {
  const Folder folder;
  // With a and b all ones, the product is the sum of each group's length times its scale, here 1, 2, 3 and so on.
  const auto products = [&](Index k, Index groups, const std::vector<Assignment>& params) {
    std::vector<float> scales(groups);
    std::iota(scales.begin(), scales.end(), 1.0F);
    const std::vector<float> ones(k, 1);
    StudyOptions options{.params = params,
                         .inputs = {{"a", saved(folder, "a", HostArray::of(ones, {1, k}, DType::i8))},
                                    {"b", saved(folder, "b", HostArray::of(ones, {k, 1}, DType::i8))},
                                    {"scale", saved(folder, "s", HostArray::of(scales, {groups, 1}, DType::f32))}},
                         .outputs = {{"out", folder / "out.npy"}}};
    options.params.push_back({"epilogue", "dequant"});
    std::vector<float> found;
    for (const char* panel : {"composite", "blocked", "sharded"}) {
      options.panels = {panel};
      CHECK(gemm_rows(options).front().error == "");
      found.push_back(read_npy(folder / "out.npy").to<float>().front());
    }
    return found;
  };
  CHECK(products(2880, 23, {}) == std::vector<float>(3, 128 * 253 + 64 * 23));
  CHECK(products(192, 2, {{"group_size", "128"}}) == std::vector<float>(3, 128 + 64 * 2));
  CHECK(products(192, 2, {{"group_size", "96"}}) == std::vector<float>(3, 96 + 96 * 2));
  CHECK(error_of<InputError>([&] { products(192, 2, {}); }) == Has{"groups of 96 or 128; give group_size"});
  CHECK(error_of<InputError>([&] { products(192, 2, {{"group_size", "32"}}); }) == Has{"needs 6 rows of scales"});

  const Row unsaid = timed_gemm("blocked", {{"epilogue", "dequant"}, {"K", "192"}, {"M", "1"}});
  CHECK(unsaid.param("group_size") == Value{Index{128}});
  CHECK(unsaid.param("groups") == Value{Index{2}});
  CHECK(error_of<InputError>([&] {
          gemm_rows({.params = {{"group_size", "32"}}});
        }) == Has{"group_size: the epilogue has no dequant that takes scales"});
}

TEST_CASE("random inputs keep a long f8 product within its type") {
  std::vector<Assignment> params = sizes(4, 8, 53248);
  params.push_back({"dtype", "f8"});
  CHECK(gemm_rows({.panels = {"blocked"}, .params = params}).front().error == "");
}

TEST_CASE("GEMM's floor counts the PE's port, and a machine with no compute refuses GEMM") {
  const Row row =
      timed_gemm("blocked", sizes(1, 1024, 1024), load_topology("default", {"cube.hbm.bandwidth_gb_s=8192"}));
  CHECK(row.facts.roofline == transfer_time(Bytes{1025} * 1024 * 2, 256));
  CHECK(error_of<InputError>([&] { gemm_rows({.topology = load_topology("h100_nvlink")}); }) ==
        Has{"gemm multiplies matrices, but this machine models communication only"});
}

TEST_CASE("GEMM names a wrong epilogue") {
  const auto refusal = [](const char* epilogue) {
    return error_of<InputError>([&] { gemm_rows({.params = {{"epilogue", epilogue}}}); });
  };
  CHECK(refusal("biass") == Has{"unknown op 'biass'; did you mean 'bias'? Known: bias, dequant, relu"});
  CHECK(refusal("bias,scale") == Has{"epilogue op 'scale' is missing required operand 'factor'"});
}

TEST_CASE("at 1024 cubed, the composite keeps up with HBM and the blocked kernel with the array") {
  const Result streamed = *timed_gemm("composite").result;
  // Each of the 32 x 32 output tiles streams 32 rows of a and 32 columns of b.
  constexpr Bytes traffic = Bytes{32} * 32 * (2 * 32 * 1024 * 2) + 2 * mib;
  CHECK(streamed.counts.hbm_read + streamed.counts.hbm_write == traffic);
  CHECK(streamed.latency_ns() <= 1.15 * traffic / 128);

  const Row blocked = timed_gemm("blocked");
  CHECK(blocked.facts.roofline == 262144ns);
  CHECK(262144 / blocked.result->latency_ns() >= 0.85);
}

TEST_CASE("GEMM occupancy is within a cycle of SCALE-Sim's for an output-stationary array") {
  Topology array;
  array.pe.gemm.depth = 1;
  array.pe.gemm.fold_cycles = 62;
  array.pe.scheduler.tile.k = 256;
  const auto busy = [&](Index m, Index n, Index k) {
    return timed_gemm("composite", sizes(m, n, k), array).result->occupancy[Engine::pe_gemm];
  };
  CHECK(busy(256, 256, 256) == 20351ns + 1ns);
  CHECK(busy(1, 128, 128) == 759ns + 1ns);
  CHECK(busy(33, 65, 100) == 971ns + 1ns);
}

TEST_CASE("with fold_k, the array fills and drains again for each stretch of K") {
  Topology machine;
  machine.pe.gemm.fold_k = 32;
  const CostModel cost{machine};
  CHECK(cost.gemm({33, 65, 100}) == 2 * 3 * (25ns + 4 * 2ns));
  CHECK(cost.gemm({33, 65, 32}) == 2 * 3 * (8ns + 2ns));
  CHECK(cost.gemm({33, 65, 0}) == 2 * 3 * 2ns);
}

}  // namespace
}  // namespace kernbench::test
