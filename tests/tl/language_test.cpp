#include <functional>

#include "kernbench/sim/simulation.hpp"
#include "support/kernels.hpp"

namespace kernbench::test {
namespace {

struct Value {
  Shape shape;
  DType dtype = DType::f32;
  std::vector<double> elements;
};

/// The result of one command on the tile 1, 2, 3 / 4, 5, 6.
Value result_of(const std::function<Pending<Tile>(TLContext&, Tile)>& issue, DType dtype = DType::f32) {
  Value value;
  run_on_pe0([&](TLContext& tl) -> Task<> {
    const Tile counted = co_await tl.arange(1, 7, dtype);
    const Tile result = co_await issue(tl, counted.reshape({2, 3}));
    value = {result.shape(), result.dtype(), {}};
    value.elements = co_await tl.read_all(result);
  });
  return value;
}

using Elements = std::vector<double>;

TEST_CASE("views alias their tile") {
  const auto copy_of = [](auto view) {
    return result_of([=](TLContext& tl, Tile x) { return tl.cast(view(x), {}); }).elements;
  };
  CHECK(copy_of([](Tile x) { return x.trans(); }) == Elements{1, 4, 2, 5, 3, 6});
  CHECK(copy_of([](Tile x) { return x.rows(1, 1); }) == Elements{4, 5, 6});
  CHECK(copy_of([](Tile x) { return x.slice(1, {0, 2}, 2); }) == Elements{1, 3, 4, 6});
  CHECK(copy_of([](Tile x) { return x.reshape({3, 2}).cols(1, 1).reshape({3}).rows(1, 2); }) == Elements{4, 6});
  CHECK(copy_of([](Tile x) { return x.cols(2, 1).broadcast_to({2, 2}); }) == Elements{3, 3, 6, 6});
}

TEST_CASE("operands broadcast as in NumPy") {
  const Value outer = result_of([](TLContext& tl, Tile x) { return tl.mul(x.cols(0, 1), x.rows(1, 1).reshape({3})); });
  CHECK(outer.shape == Shape{2, 3});
  CHECK(outer.elements == Elements{4, 5, 6, 16, 20, 24});
  CHECK(result_of([](TLContext& tl, Tile x) { return tl.sub(10, x, x); }).elements == Elements{9, 8, 7, 6, 5, 4});
}

TEST_CASE("a reduction drops its axis unless told to keep it") {
  const auto sum = [](Axis axis) { return result_of([=](TLContext& tl, Tile x) { return tl.sum(x, axis); }); };
  CHECK(sum(0).elements == Elements{5, 7, 9});
  CHECK(sum(-1).elements == Elements{6, 15});
  CHECK(sum({}).elements == Elements{21});
  CHECK(sum(0).shape == Shape{3});
  CHECK(sum(1).shape == Shape{2});
  CHECK(sum({}).shape == Shape{});
  CHECK(sum({0, keep_dims}).shape == Shape{1, 3});
  CHECK(sum({1, keep_dims}).shape == Shape{2, 1});
  CHECK(result_of([](TLContext& tl, Tile x) { return tl.cumsum(x, 0, x); }).elements == Elements{1, 2, 3, 5, 7, 9});
}

TEST_CASE("result types follow the operands, and numbers do not widen a tile") {
  const auto type_of = [](DType dtype, auto issue) { return result_of(issue, dtype).dtype; };
  CHECK(type_of(DType::f16, [](TLContext& tl, Tile x) { return tl.mul(x, 0.5); }) == DType::f16);
  CHECK(type_of(DType::i8, [](TLContext& tl, Tile x) { return tl.add(x, 1); }) == DType::i8);
  CHECK(type_of(DType::i8, [](TLContext& tl, Tile x) { return tl.mul(x, 0.5); }) == DType::f32);
  CHECK(type_of(DType::i32, [](TLContext& tl, Tile x) { return tl.div(x, x); }) == DType::f32);
  CHECK(type_of(DType::i8, [](TLContext& tl, Tile x) { return tl.sum(x); }) == DType::i32);
  CHECK(type_of(DType::f16, [](TLContext& tl, Tile x) { return tl.lt(x, 3); }) == DType::i8);
  CHECK(type_of(DType::f16, [](TLContext& tl, Tile x) { return tl.add(x, tl.empty({3}, DType::bf16)); }) == DType::f32);
  CHECK(type_of(DType::f16, [](TLContext& tl, Tile x) { return tl.dot(x, x.trans()); }) == DType::f32);
  CHECK(type_of(DType::i8, [](TLContext& tl, Tile x) { return tl.dot(x, x.trans()); }) == DType::i32);
  CHECK(type_of(DType::f32, [](TLContext& tl, Tile x) { return tl.exp(x, DType::bf16); }) == DType::bf16);
}

TEST_CASE("full keeps every digit of an integer") {
  CHECK(result_of([](TLContext& tl, Tile /*x*/) { return tl.full({2}, 16777217, DType::i32); }).elements ==
        Elements{16777217, 16777217});
}

TEST_CASE("dot adds an accumulator, and may overwrite its own operand") {
  CHECK(result_of([](TLContext& tl, Tile x) { return tl.dot(x, x.trans(), x.cols(0, 2)); }).elements ==
        Elements{14 + 1, 32 + 2, 32 + 4, 77 + 5});
  CHECK(result_of([](TLContext& tl, Tile x) {
          return tl.dot(x, x.trans(), {.acc = x.cols(2, 1), .out = DType::f16, .epilogue = {scale(2)}});
        }).elements == Elements{34, 70, 76, 166});
}

Task<> gather_rows(TLContext& tl, TensorRef table, TensorRef picks, TensorRef out) {
  const Tile indices = co_await tl.load(picks);
  const Tile rows = co_await tl.gather(table, indices);
  co_await tl.store(out, rows);
}

TEST_CASE("gather reads rows by index, each as a run of its own") {
  Context ctx{default_topology()};
  const Tensor table = ctx.from_host(Elements{1, 2, 3, 4, 5, 6, 7, 8}, {4, 2}, DType::f16, on_pe0, "table");
  const Tensor out = ctx.empty({3, 2}, DType::f16, on_pe0);
  const Result result =
      ctx.launch("gather", gather_rows, table, ctx.from_host(Elements{3, 0, 1}, {3}, DType::i32, on_pe0), out);
  CHECK(ctx.to_host<double>(out) == Elements{7, 8, 1, 2, 3, 4});
  CHECK(result.latency == 3 * 110ns + transfer_time((1 + 3 + 1) * Bytes{64}, 128));
  CHECK(result.hbm_read_by_tensor.at("table") == 12);
  const Tensor outside = ctx.from_host(Elements{3, 4, 1}, {3}, DType::i32, on_pe0);
  CHECK(error_of([&] { ctx.launch("gather", gather_rows, table, outside, out); }) ==
        Has{"kernel 'gather' on sip0.cube0.pe0 at " + format_ns(result.latency + 222ns)});
}

TEST_CASE("tl.read steers a kernel, costs one issue, and needs values") {
  const auto double_until_100 = [](TLContext& tl) -> Task<> {
    const Tile x = co_await tl.full({}, 3);
    for (double value = 0; value < 100;) {
      co_await tl.mul(x, 2, x);
      value = co_await tl.read(x);
    }
  };
  CHECK(run_on_pe0(double_until_100).latency == 7ns + 6 * (7ns + 2ns));
  Context timing_only{default_topology(), {.values = false}};
  CHECK(error_of([&] { timing_only.launch_on({0}, "steer", double_until_100); }) ==
        Has{"which a timing-only run does not have"});
}

TEST_CASE("program_id and num_programs are the PE, the cube and the SIP") {
  Context ctx{default_topology()};
  const Tensor x = ctx.empty({4}, DType::f32, DPPolicy{.num_sips = 2, .num_cubes = 3, .num_pes = 5});
  std::vector<Index> last;
  const auto kernel = [&](TLContext& tl, TensorRef /*x*/) -> Task<> {
    last = {tl.pe(),           tl.program_id(0),   tl.program_id(1),
            tl.program_id(2),  tl.num_programs(0), tl.num_programs(1),
            tl.num_programs(2)};
    co_return;
  };
  ctx.launch("ids", kernel, x);
  CHECK(last == std::vector<Index>{128 + 2 * 8 + 4, 4, 2, 1, 5, 3, 2});
}

Task<> exp_twice(TLContext& tl, Tile shared) {
  const Tile once = co_await tl.exp(shared);
  co_await tl.exp(once, once);
}

TEST_CASE("a spawned coroutine runs beside its parent, in an arena that the parent gets back") {
  Bytes during = 0;
  Bytes after = 0;
  const Result result = run_on_pe0([&](TLContext& tl) -> Task<> {
    const Tile a = tl.empty({64, 128}, DType::f16);
    const Pending<> child = tl.spawn(100 * kib, exp_twice, a);
    during = tl.scratch_available();
    co_await tl.dot(a, a.trans());
    co_await child;
    after = tl.scratch_available();
  });
  CHECK(result.latency == 2ns + 2 * (2ns + 132ns));  // The dot is issued first, and hides behind the math.
  CHECK(during == (1024 - 16 - 100) * kib);
  CHECK(after == (1024 - 16 - 16) * kib);
}

TEST_CASE("a kernel ends only when all that it issued or spawned has completed") {
  const Result result = run_on_pe0([](TLContext& tl) -> Task<> {
    static_cast<void>(tl.spawn(16 * kib, exp_twice, tl.empty({64, 128}, DType::f16)));
    co_return;
  });
  CHECK(result.latency == 2 * (2ns + 132ns));
}

TEST_CASE("a handle can be awaited late, twice, or before it has a command") {
  const Result result = run_on_pe0([](TLContext& tl) -> Task<> {
    Pending<> handle;
    co_await handle;
    handle = tl.zeros({1});
    for (int i = 0; i < 3; ++i) co_await tl.zeros({1});  // These use its slot again.
    co_await handle;
    co_await handle;
  });
  CHECK(result.latency == 2ns + 2 * 5ns + 2 * 7ns);
}

TEST_CASE("a handle waits for its own command, whatever has completed or begun since on any PE") {
  std::vector<Time> seen;
  Context{Topology{}}.launch_on({0, 1}, "test", [&](TLContext& tl) -> Task<> {
    const TensorRef own = tl.ref({tl.topology().locate(tl.pe()), 0}, {64 * kib}, DType::i8);
    if (tl.pe() == 1) {
      co_await tl.simulation().delay(20ns);
      co_await tl.load(own);  // This takes the slot that `quick` had.
      co_return;
    }
    const Pending<> slow = tl.load(own);
    const Pending<> quick = tl.zeros({1});
    co_await tl.simulation().delay(30ns);
    co_await quick;
    seen.push_back(tl.now());
    co_await slow;
    seen.push_back(tl.now());
  });
  CHECK(seen == std::vector<Time>{30ns, 2ns + 8ns + 100ns + 512ns});  // 64 KiB at 128 GB/s is 512 ns.
}

}  // namespace
}  // namespace kernbench::test
