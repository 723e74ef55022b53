#include <cmath>
#include <kernbench/cli/cli.hpp>

using namespace kernbench;

/// y = exp(x) over this PE's rows, `block` at a time.
Task<> exp_kernel(TLContext& tl, TensorRef x, TensorRef y, Index block) {
  for (const auto [first, count] : blocks(x.shape()[0], block)) {
    const auto scope = tl.scratch_scope();
    const Tile values = co_await tl.load(x.rows(first, count));
    const Tile result = co_await tl.exp(values);
    co_await tl.store(y.rows(first, count), result);
  }
}

Result run_exp(Run& run) {
  Context& ctx = run.context();
  const Shape shape{run.integer("rows"), 128};
  const DPPolicy by_rows{.pe = Split::row_wise, .num_pes = 8};
  const Tensor x = ctx.random(shape, DType::f32, 1, by_rows, "x");
  const Tensor y = ctx.empty(shape, DType::f32, by_rows, "y");
  Result result = ctx.launch("exp", exp_kernel, x, y, run.integer("block"));
  if (run.verifying()) {
    std::vector<double> reference = ctx.to_host<double>(x);
    for (double& value : reference) value = std::exp(value);
    run.verify(ctx.to_host(y), reference, 1e-5);
  }
  return result;
}

std::vector<Tunable> exp_tunables(const Point& /*point*/) { return {{"block", {8, 32, 128}}}; }

int main(int argc, char** argv) {
  BenchRegistry benches;
  benches.add({
      .name = "exp",
      .summary = "y = exp(x) on one cube",
      .params = {Param::count("rows", 1000, "rows of 128 numbers"), Param::count("block", 16, "rows at a time")},
      .tunables = exp_tunables,
      .panels = {{.name = "blocked", .run = run_exp}},
  });
  return run_cli(benches, argc, argv);
}
