#include <cmath>
#include <cstring>
#include <numeric>

#include "kernbench/data/data_executor.hpp"
#include "kernbench/data/reference_math.hpp"
#include "scalar_reference.hpp"
#include "support/check.hpp"

namespace kernbench::test {
namespace {

/// Runs hand-made Ops on one PE's TCM.
class Workbench {
 public:
  explicit Workbench(InstructionSet set) : executor_(memory_, 1, set) {}

  View place(const HostArray& values, Index rows, Index cols) {
    const View view = View::dense(Space::tcm, next_, rows, cols, values.dtype());
    executor_.finish();
    memory_.write(Space::tcm, next_, values);
    next_ = next_ + round_up(view.bytes(), 4);
    return view;
  }
  View place(const Grid& grid) {
    return place(HostArray::of(grid.values, {grid.rows, grid.cols}, grid.dtype), grid.rows, grid.cols);
  }
  View blank(Index rows, Index cols, DType dtype) { return place(HostArray({rows, cols}, dtype), rows, cols); }

  std::vector<double> run(OpType type, MathOp math, const View& out, const std::array<View, 3>& in) {
    executor_.on_op({.type = type, .math = math, .out = out, .in = in});
    return executor_.values_of(out);
  }
  std::vector<double> math(MathOp op, const View& out, const View& a, const View& b = {}, const View& c = {}) {
    return run(OpType::math, op, out, {a, b, c});
  }

 private:
  MemoryStore memory_;
  DataExecutor executor_;
  PhysAddr next_;
};

template <class Check>
void on_each_instruction_set(Check check) {
  for (const InstructionSet set : host_instruction_sets()) {
    INFO(name_of(set));
    Workbench bench(set);
    check(bench);
  }
}

Grid row_of(std::vector<double> values, DType dtype = DType::f32) {
  const Index count = std::ssize(values);
  return {1, count, dtype, std::move(values)};
}

/// Every bit pattern of a type of one or two bytes, in order.
HostArray all_patterns(DType dtype) {
  HostArray array(Index{1} << (8 * size_of(dtype)), dtype);
  for (Index i = 0; i < array.size(); ++i) {
    const auto bits = static_cast<std::uint16_t>(i);
    std::memcpy(array.bytes().data() + i * size_of(dtype), &bits, static_cast<std::size_t>(size_of(dtype)));
  }
  return array;
}

constexpr double inf = HUGE_VAL;

TEST_CASE("every small real decodes in order, and every midpoint between two rounds to even") {
  for (const DType dtype : {DType::f16, DType::bf16, DType::f8}) {
    INFO(name_of(dtype));
    const HostArray patterns = all_patterns(dtype);
    const std::vector<double> values = patterns.to<double>();
    Grid probes = row_of({inf, -inf, NAN, 1e30F, -1e30F});
    bool ordered = values[0] == 0;
    for (std::size_t i = 1; std::isfinite(values[i]); ++i) {
      ordered = ordered && values[i] > values[i - 1] && values[i + values.size() / 2] == -values[i];
      const auto middle = static_cast<float>((values[i] + values[i - 1]) / 2);
      probes.values.insert(probes.values.end(),
                           {values[i], middle, -std::nextafter(middle, 0.0F), std::nextafter(middle, HUGE_VALF)});
    }
    CHECK(ordered);
    probes.cols = std::ssize(probes.values);
    const std::vector<Expected> rounded = expect_elementwise(MathOp::copy, {probes}, 1, probes.cols);
    const std::vector<Expected> exact = expect_elementwise(MathOp::copy, {row_of(values)}, 1, patterns.size());
    on_each_instruction_set([&](Workbench& bench) {
      const View all = bench.place(patterns, 1, patterns.size());
      CHECK(first_mismatch(bench.math(MathOp::copy, bench.blank(1, all.cols, DType::f32), all), exact, dtype) == "");
      const View from = bench.place(probes);
      CHECK(first_mismatch(bench.math(MathOp::copy, bench.blank(1, from.cols, dtype), from), rounded, dtype) == "");
    });
  }
}

TEST_CASE("each function of one real is right on every bf16 value, of any size" * doctest::test_suite("slow")) {
  const Grid all = row_of(all_patterns(DType::bf16).to<double>());
  for (std::size_t index = 0; index < math_ops.size(); ++index) {
    const auto op = static_cast<MathOp>(index);
    if (info_of(op).form != Form::elementwise || info_of(op).operands != 1) continue;
    INFO(info_of(op).name);
    const std::vector<Expected> expected = expect_elementwise(op, {all}, 1, all.cols);
    on_each_instruction_set([&](Workbench& bench) {
      const View values = bench.place(all);
      CHECK(first_mismatch(bench.math(op, values, values), expected, DType::f32) == "");
    });
  }
}

TEST_CASE("exp gives exactly 0 for a masked score and exactly 1 for the largest, and exp2 is exact on whole numbers") {
  on_each_instruction_set([](Workbench& bench) {
    const View out = bench.blank(1, 5, DType::f32);
    CHECK(bench.math(MathOp::exp, out, bench.place(row_of({-inf, -1e30, -88, 0, inf}))) ==
          std::vector<double>{0, 0, 0, 1, inf});
    CHECK(bench.math(MathOp::exp2, out, bench.place(row_of({-inf, -126, 10, 127, 128}))) ==
          std::vector<double>{0, 0x1p-126, 1024, 0x1p127, inf});
  });
}

TEST_CASE("a third input is added to the result of an operation on two") {
  on_each_instruction_set([](Workbench& bench) {
    const View sums = bench.place(row_of({0.5, 10, 100}));
    const View product = bench.place(row_of({1, 2, -3}, DType::i32));
    const View factor = View::constant(0.25, DType::f32).stretched(1, 3);
    CHECK(bench.math(MathOp::dequant, sums, product, factor, sums) == std::vector{0.75, 10.5, 99.25});
    CHECK(bench.math(MathOp::relu, sums, product, {}, sums) == std::vector{1.75, 12.5, 99.25});
  });
}

TEST_CASE("an Op takes effect whole, even if its destination overlaps an input") {
  on_each_instruction_set([](Workbench& bench) {
    const View x = bench.place({2, 2, DType::f32, {1, 2, 3, 4}});
    CHECK(bench.math(MathOp::copy, x, x.transposed()) == std::vector<double>{1, 3, 2, 4});
    CHECK(bench.run(OpType::gemm, {}, x, {x, x, x}) == std::vector<double>{8, 18, 12, 26});
    CHECK(bench.math(MathOp::sub, x, x, x.block({0, 1}, {0, 2}).stretched(2, 2)) == std::vector<double>{0, 0, 4, 8});
    View as_integers = x;
    as_integers.dtype = DType::i32;
    CHECK(bench.run(OpType::store, {}, as_integers, {x}) == std::vector<double>{0, 0, 4, 8});
  });
}

TEST_CASE("no elements reduce to the identity, and an empty inner axis gives a product of zero") {
  on_each_instruction_set([](Workbench& bench) {
    const View none = bench.blank(2, 0, DType::f16);
    const View out = bench.blank(2, 1, DType::f32);
    CHECK(bench.math(MathOp::max, out, none) == std::vector{-inf, -inf});
    CHECK(bench.math(MathOp::min, bench.blank(2, 1, DType::i8), none) == std::vector<double>{127, 127});
    CHECK(bench.math(MathOp::sum, out, none) == std::vector<double>{0, 0});
    CHECK(bench.run(OpType::gemm, {}, bench.blank(2, 2, DType::f32), {none, none.transposed()}) ==
          std::vector<double>{0, 0, 0, 0});
  });
}

TEST_CASE("a long sum keeps its accuracy, and a large number keeps its digits in i32") {
  on_each_instruction_set([](Workbench& bench) {
    const View tenths = bench.place(row_of({0.1})).stretched(1000, 1000);
    CHECK(bench.math(MathOp::sum, bench.blank(1, 1, DType::f32), tenths)[0] == doctest::Approx(1e5).epsilon(1e-6));
    const View large = View::constant(16777217.5, DType::f32);
    CHECK(bench.math(MathOp::copy, bench.blank(1, 1, DType::i32), large) == std::vector<double>{16777217});
  });
}

TEST_CASE("products are right across the borders of the vector code's blocks") {
  Random random(5);
  for (const auto& [m, n, k] : {std::array<Index, 3>{515, 16, 3}, {13, 147, 259}, {33, 96, 130}, {7, 48, 32}}) {
    const std::vector in{random_grid(random, m, k, DType::f16, false), random_grid(random, k, n, DType::f16, false),
                         random_grid(random, m, n, DType::f32, false)};
    const std::vector<Expected> expected = expect_product(in);
    on_each_instruction_set([&](Workbench& bench) {
      for (const View& b : {bench.place(in[1]), bench.place(in[1].transposed()).transposed()}) {
        const View sums = bench.place(in[2]);
        const std::vector<double> got = bench.run(OpType::gemm, {}, sums, {bench.place(in[0]), b, sums});
        CHECK(first_mismatch(got, expected, DType::f32) == "");
      }
    });
  }
}

TEST_CASE("the f64 product matches plain loops, with a transposed operand and when accumulating") {
  Random random(6);
  for (const auto& [m, n, k] : {std::array<Index, 3>{9, 53, 131}, {1, 3, 1}, {4, 32, 0}}) {
    const std::vector in{random_grid(random, m, k, DType::i8, false), random_grid(random, k, n, DType::i8, false)};
    std::vector<double> expected;
    for (const Expected& element : expect_product(in)) expected.push_back(element.value);
    std::vector<double> out(expected.size(), NAN);
    multiply_f64(in[0].values.data(), in[1].values.data(), out.data(), m, n, k);
    CHECK(out == expected);
    multiply_f64(in[0].values.data(), in[1].transposed().values.data(), out.data(), m, n, k, true, true);
    for (double& value : expected) value *= 2;
    CHECK(out == expected);
  }
}

TEST_CASE("the f64 exp is right to the last places, and 0 at minus infinity") {
  std::vector<double> values(37);
  std::iota(values.begin(), values.end(), -30.25);
  values[3] = values[36] = -inf;
  const std::vector<double> in = values;
  exp_f64(values.data(), std::ssize(values));
  for (std::size_t i = 0; i < in.size(); ++i) CHECK(std::abs(values[i] - std::exp(in[i])) <= 1e-15 * std::exp(in[i]));
}

TEST_CASE("parallel_for calls each index once, and passes on the first exception") {
  std::vector<int> calls(100);
  parallel_for(100, 3, [&](Index i) { ++calls[static_cast<std::size_t>(i)]; });
  CHECK(calls == std::vector<int>(100, 1));
  const auto fail_from_seven = [](Index i) {
    if (i >= 7) throw Error(std::to_string(i));
  };
  CHECK(error_of([&] { parallel_for(100, 3, fail_from_seven); }) == "7");
}

}  // namespace
}  // namespace kernbench::test
