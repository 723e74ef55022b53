#include <cmath>

#include "kernbench/data/verify.hpp"
#include "kernbench/kernels/reshard/reshard.hpp"
#include "kernbench/kernels/rowwise/argmax.hpp"
#include "kernbench/kernels/rowwise/elementwise.hpp"
#include "kernbench/kernels/rowwise/embedding.hpp"
#include "kernbench/kernels/rowwise/heads.hpp"
#include "kernbench/kernels/rowwise/layer_norm.hpp"
#include "kernbench/kernels/rowwise/pick.hpp"
#include "kernbench/kernels/rowwise/rms_norm.hpp"
#include "kernbench/kernels/rowwise/rope.hpp"
#include "kernbench/kernels/rowwise/split_norm.hpp"
#include "support/kernels.hpp"
#include "support/layouts.hpp"

namespace kernbench::test {
namespace {

using Doubles = std::vector<double>;

HostArray floats(const std::vector<float>& values, const Shape& shape) {
  return HostArray::of(values, shape, DType::f32);
}

/// A sanitized, jittered machine, whose scratch is often so small that a shard takes many blocks.
struct Trial {
  explicit Trial(std::uint64_t trial_seed)
      : seed(trial_seed),
        random(seed),
        dtype(std::array{DType::f32, DType::f16, DType::bf16}[seed % 3]),
        ctx(machine(), {.sanitize = true, .jitter = seed}) {}

  Topology machine() {
    Topology topology;
    topology.pe.tcm.scratch_kib = std::array{2, 5, 1024}[random.below(3)];
    return topology;
  }
  Tensor noise(const Shape& shape, const Placement& placement) {
    return ctx.random(shape, dtype, random.next(), placement);
  }
  Tensor integers(Index count, Index limit, const Placement& placement) {
    std::vector<std::int32_t> values(count);
    for (std::int32_t& value : values) value = static_cast<std::int32_t>(random.below(limit));
    return ctx.from_host(values, {count}, DType::i32, placement);
  }
  /// Rows dealt round, and columns split by heads of `width`.
  Layout by_heads(Index width) { return {random_pes(random, 6, 140), {Cut::deal_rows(2, 3), Cut::cols(3, width)}}; }
  [[nodiscard]] bool right(const Tensor& out, const Doubles& expected) const {
    return verify(ctx.to_host(out), expected).passed();
  }

  std::uint64_t seed;
  Random random;
  DType dtype;
  Context ctx;
};

TEST_CASE("a stock kernel that is awaited without its launch refuses what would give wrong values") {
  Context ctx{default_topology()};
  const std::vector<PeId> pes = pe_range(2);
  const Tensor by_rows = ctx.zeros({4, 8}, DType::f32, Layout::rows(pes));
  const Tensor by_cols = ctx.zeros({4, 8}, DType::f32, Layout::cols(pes));
  const Tensor whole = ctx.zeros({8}, DType::f32, Layout::replicated(pes));
  const Tensor split = ctx.zeros({8}, DType::f32, Layout::rows(pes));
  const auto refuses = [&](std::string_view message, auto kernel, auto... arguments) {
    return error_of<KernelError>([&] { ctx.launch("k", kernel, arguments...); }).find(message) != std::string::npos;
  };
  const auto add_one_row = [](TLContext& tl, TensorRef x) {
    return rowwise::add_kernel(tl, x.rows(1, 1), x.rows(1, 1), x.rows(0, 1));
  };
  const rowwise::Norm norm;
  CHECK(refuses("needs a PE's whole shard", add_one_row, by_rows));
  CHECK(refuses("holds whole, but it has [4] of [8]", rowwise::rms_norm_kernel, by_cols, split, by_cols, norm));
  CHECK(refuses("holds 8 at a time", rowwise::rms_norm_kernel, by_cols, whole, by_cols, norm));
  CHECK(refuses("holds 8 at a time", rowwise::layer_norm_kernel, by_cols, whole, whole, by_cols, 1e-5));
  CHECK(refuses("holds 0 at a time", rowwise::rope_kernel, by_rows, whole, whole, by_rows, rowwise::Rope{}));
  CHECK(refuses("needs row 1 of x", rowwise::pick_rows_kernel, by_rows, Positions{{0, 2}}, by_rows.rows(1, 2)));
}

TEST_CASE("the row-wise references give values worked out by hand") {
  CHECK(rowwise::rms_norm_reference(floats({1, -7, 5, 5}, {1, 4}), floats({5, 11}, {2}),
                                    {.epsilon = 11, .offset = 1}) == Doubles{1, -14, 5, 10});
  CHECK(rowwise::embed_reference(HostArray::of(std::vector{1, 0}, {2}, DType::i32), floats({1, 2, 3, 4}, {2, 2}), 2) ==
        Doubles{6, 8, 2, 4});
  CHECK(rowwise::layer_norm_reference(floats({1, 7}, {1, 2}), floats({4, 8}, {2}), floats({1, 2}, {2}), 7) ==
        Doubles{-2, 8});
  CHECK(rowwise::pick_rows_reference(floats({1, 2, 3, 4}, {2, 2}), Range{1, 1}) == Doubles{3, 4});
  CHECK(rowwise::argmax_reference(floats({1, 3, 3, 9, 2, 2}, {2, 3})) == Doubles{1, 0});
  CHECK(rowwise::gate_reference(floats({-1, 2}, {2}), floats({3, 4}, {2}), rowwise::Activation::relu) == Doubles{0, 8});
  const auto opened = [](rowwise::Activation kind) {
    return rowwise::gate_reference(floats({1}, {1}), floats({1}, {1}), kind)[0];
  };
  CHECK(opened(rowwise::Activation::silu) == doctest::Approx(0.7310586));
  CHECK(opened(rowwise::Activation::gelu) == doctest::Approx(0.8413447));
  CHECK(opened(rowwise::Activation::gelu_tanh) == doctest::Approx(0.8411920));
  CHECK(rowwise::rope_frequencies(4, 16).to<double>() == Doubles{1, 0.25});

  const auto turned = [](bool interleaved) {
    return rowwise::rope_reference(floats({1, 2, 3, 4, 5}, {1, 5}), floats({2}, {1}), floats({0.25, 0}, {2}),
                                   {5, interleaved, 2});
  };
  const double cos = std::cos(0.5);
  const double sin = std::sin(0.5);
  CHECK(turned(false) == Doubles{2 * (cos - 3 * sin), 4, 2 * (3 * cos + sin), 8, 5});
  CHECK(turned(true) == Doubles{2 * (cos - 2 * sin), 2 * (2 * cos + sin), 6, 8, 5});
}

TEST_CASE("add, gate and convert match their references on any layout") {
  for (std::uint64_t seed = 0; seed < 24; ++seed) {
    CAPTURE(seed);
    Trial trial{seed};
    Context& ctx = trial.ctx;
    const Shape shape = seed % 6 == 0 ? Shape{701} : Shape{trial.random.between(4, 40), trial.random.between(9, 150)};
    const Layout layout = random_layout(trial.random, shape, 140, false);
    const Tensor a = trial.noise(shape, layout);
    const Tensor b = trial.noise(shape, layout);
    const Tensor out = ctx.empty(shape, trial.dtype, layout);

    const auto activation = static_cast<rowwise::Activation>(seed % 4);
    rowwise::gate(ctx, a, b, out, activation);
    CHECK(trial.right(out, rowwise::gate_reference(ctx.to_host(a), ctx.to_host(b), activation)));
    rowwise::convert(ctx, a, out, {3, 2});
    CHECK(trial.right(out, rowwise::convert_reference(ctx.to_host(a), {3, 2})));
    const Doubles sums = rowwise::add_reference(ctx.to_host(a), ctx.to_host(b));
    rowwise::add(ctx, a, b, a);
    CHECK(trial.right(a, sums));
  }
}

TEST_CASE("gate takes the halves of a packed tensor, and add an operand that holds more than it needs") {
  Trial trial{2};
  Context& ctx = trial.ctx;
  const Layout columns = Layout::cols({4, 1, 9});
  const Tensor both = trial.noise({5, 22}, columns.packed({11, 11}));
  const Tensor out = ctx.empty({5, 11}, trial.dtype, columns);
  rowwise::gate(ctx, both.cols(0, 11), both.cols(11, 11), out);
  CHECK(trial.right(out, rowwise::gate_reference(ctx.to_host(both.cols(0, 11)), ctx.to_host(both.cols(11, 11)))));

  const Tensor everywhere = trial.noise({5, 11}, Layout::replicated({1, 4, 9}));
  const Doubles sums = rowwise::add_reference(ctx.to_host(out), ctx.to_host(everywhere));
  rowwise::add(ctx, out, everywhere, out);
  CHECK(trial.right(out, sums));
}

TEST_CASE("rms_norm and rope match their references on heads, and on rows longer than scratch") {
  for (std::uint64_t seed = 0; seed < 18; ++seed) {
    CAPTURE(seed);
    Trial trial{seed};
    Context& ctx = trial.ctx;
    const Index width = seed % 6 == 1 ? 501 : trial.random.between(2, 19);
    const Shape shape{trial.random.between(1, 15), width * trial.random.between(1, 7)};
    const Layout layout = trial.by_heads(width);
    const Tensor x = trial.noise(shape, layout);
    const Layout everywhere = Layout::replicated(x.pes());
    const Tensor out = ctx.empty(shape, trial.dtype, layout);

    const Tensor weight = trial.noise({width}, everywhere);
    const rowwise::Norm norm{0.25, static_cast<double>(seed % 2)};
    rowwise::rms_norm(ctx, x, weight, out, norm);
    CHECK(trial.right(out, rowwise::rms_norm_reference(ctx.to_host(x), ctx.to_host(weight), norm)));
    if (width > 500) continue;

    const Tensor positions = trial.integers(shape[0], 5000, rowwise::rows_vector_beside(x.sharding()));
    const Tensor frequencies = ctx.from_host(rowwise::rope_frequencies(trial.random.between(2, width)), everywhere);
    const rowwise::Rope rope{width, seed % 2 == 0, seed % 4 == 0 ? 1.25 : 1};
    const Doubles turned =
        rowwise::rope_reference(ctx.to_host(x), ctx.to_host(positions), ctx.to_host(frequencies), rope);
    rowwise::rope(ctx, x, positions, frequencies, x, rope);
    CHECK(trial.right(x, turned));
  }
}

TEST_CASE("layer_norm and pick_rows match their references on a layout of our own") {
  for (std::uint64_t seed = 0; seed < 9; ++seed) {
    CAPTURE(seed);
    Trial trial{seed};
    Context& ctx = trial.ctx;
    const Shape shape{trial.random.between(8, 60), trial.random.between(2, 70)};
    std::vector<Part> parts;
    for (const PeId pe : pe_range(4)) {
      Positions rows{split_evenly(shape[0], 8, pe)};
      rows.append(split_evenly(shape[0], 8, 7 - pe));
      parts.emplace_back(pe, rows, Range{0, shape[1]});
    }
    const Sharding zigzag{shape, parts};
    const Tensor given = trial.noise(shape, Layout::cols({2, 9}));
    const Tensor x = ctx.empty(shape, trial.dtype, zigzag);
    reshard(ctx, given, x);

    const Tensor weight = trial.noise({shape[1]}, Layout::replicated(x.pes()));
    const Tensor bias = trial.noise({shape[1]}, Layout::replicated(x.pes()));
    rowwise::layer_norm(ctx, x, weight, bias, x, 0.25);
    CHECK(trial.right(x,
                      rowwise::layer_norm_reference(ctx.to_host(given), ctx.to_host(weight), ctx.to_host(bias), 0.25)));

    const Positions rows = Positions::dealt({0, shape[0]}, 2, 3, 1);
    const Tensor picked = ctx.empty({rows.size(), shape[1]}, trial.dtype, rowwise::picked_layout(zigzag, rows));
    rowwise::pick_rows(ctx, x, rows, picked);
    CHECK(ctx.to_host<double>(picked) == rowwise::pick_rows_reference(ctx.to_host(x), rows));
  }
}

TEST_CASE("embed is exact with the table split by words, columns or both") {
  for (std::uint64_t seed = 0; seed < 12; ++seed) {
    CAPTURE(seed);
    Trial trial{seed};
    Context& ctx = trial.ctx;
    const std::vector<PeId> pes = random_pes(trial.random, 12, 140);
    const Index words = std::array{1, 2, 6}[trial.random.below(3)];
    const Tensor table = trial.noise({trial.random.between(3, 30), 77},
                                     Layout{pes, {Cut::replicas(2), Cut::rows(words), Cut::deal_cols(6 / words)}});
    const Tensor tokens = trial.integers(23, table.shape()[0], Layout{pes, {Cut::rows(2), Cut::replicas(6)}});
    const Tensor out = ctx.empty({23, 77}, trial.dtype, rowwise::embedding_layout(tokens.sharding(), table.sharding()));
    const double scale = seed % 2 == 0 ? 1 : 4;
    rowwise::embed(ctx, tokens, table, out, scale);
    CHECK(ctx.to_host<double>(out) == rowwise::embed_reference(ctx.to_host(tokens), ctx.to_host(table), scale));
  }
}

TEST_CASE("argmax finds the first of the largest, whichever PE holds it") {
  for (std::uint64_t seed = 0; seed < 24; ++seed) {
    CAPTURE(seed);
    Trial trial{seed};
    Context& ctx = trial.ctx;
    const Shape shape{trial.random.between(1, 9), trial.random.between(1, 90)};
    const HostArray values = HostArray::random(shape, DType::f8, seed).cast(trial.dtype);  // Coarse, so that some tie.
    const Tensor x = ctx.from_host(values, random_layout(trial.random, shape, 140, false));
    const Tensor out = ctx.empty({shape[0]}, DType::i32, rowwise::rows_vector_beside(x.sharding()));
    rowwise::argmax(ctx, x, out);
    CHECK(ctx.to_host<double>(out) == rowwise::argmax_reference(values));
  }
}

TEST_CASE("one block takes the sum of its commands, and many keep HBM busy") {
  Context ctx{default_topology(), {.values = false}};
  const Tensor x = ctx.zeros({4, 256}, DType::f32, on_pe0);
  CHECK(rowwise::add(ctx, x, x, x).latency == (110ns + 2 * 32ns) + (2ns + 4ns + 4ns) + (110ns + 32ns));

  // The vectors arrive together. Then come two commands on the 4 sums, and six on all 1024 elements.
  const Tensor gain = ctx.zeros({256}, DType::f32, on_pe0);
  CHECK(rowwise::layer_norm(ctx, x, gain, gain, x).latency ==
        (110ns + 2 * 8ns) + (110ns + 32ns) + 6 * (6ns + 4ns) + (6ns + 1ns) + (6ns + 4ns) + (110ns + 32ns));

  const Tensor large = ctx.zeros({1001, 8192}, DType::bf16, on_pe0);
  const Tensor weight = ctx.zeros({8192}, DType::bf16, on_pe0);
  const double one_pass = 1001 * 8192 * 2 / 128.0;
  CHECK(rowwise::add(ctx, large, large, large).latency_ns() < 1.02 * 3 * one_pass);
  CHECK(rowwise::rms_norm(ctx, large, weight, large).latency_ns() < 1.05 * 2 * one_pass);
}

TEST_CASE("a row-wise operator names the layout that it needs") {
  Context ctx{default_topology()};
  const Tensor columns = ctx.zeros({4, 8}, DType::f32, Layout::cols({0, 1}), "c");
  const Tensor rows = ctx.zeros({4, 8}, DType::f32, Layout::rows({0, 1}), "r");
  const Tensor terms = ctx.zeros({4, 8}, DType::f32, Layout::partial({0, 1}), "t");
  const Tensor weight = ctx.zeros({8}, DType::f32, on_pe0, "w");
  CHECK(
      error_of<InputError>([&] { rowwise::add(ctx, rows, columns, rows); }) ==
      "add's b (tensor 'c') has the wrong layout: PE 0 must hold rows 0 to 1 and every column, but holds every row and "
      "columns 0 to 3; reshard it first");
  CHECK(error_of<InputError>([&] { rowwise::add(ctx, rows, terms, rows); }) ==
        Has{"as term 0 of a sum; reshard it first"});
  CHECK(error_of<InputError>([&] { rowwise::gate(ctx, terms, terms, terms); }) ==
        Has{"gate's out (tensor 't') has the wrong layout"});
  CHECK(error_of<InputError>([&] { rowwise::rms_norm(ctx, columns, weight, columns); }) ==
        Has{"PEs must hold its columns 8 at a time"});
  CHECK(error_of<InputError>([&] { rowwise::rms_norm(ctx, rows, weight, rows); }) ==
        Has{"rms_norm's weight (tensor 'w') has the wrong layout: PE 1 must hold every element, but holds nothing"});
  CHECK(error_of<InputError>([&] { rowwise::layer_norm(ctx, columns, weight, weight, columns); }) ==
        Has{"layer_norm's out (tensor 'c') has the wrong layout"});
  const Tensor uneven = ctx.zeros(
      {4, 8}, DType::f32,
      Sharding{{4, 8}, {{0, Range{0, 4}, Range{0, 4}}, {1, Range{0, 2}, Range{4, 4}}, {2, Range{2, 2}, Range{4, 4}}}});
  const Tensor gains = ctx.zeros({8}, DType::f32, Layout::replicated({0, 1, 2}));
  CHECK(error_of<InputError>([&] { rowwise::split_rms_norm(ctx, uneven, gains, uneven); }) ==
        Has{"split_rms_norm's out has the wrong layout"});
}

}  // namespace
}  // namespace kernbench::test
