#include "kernbench/kernels/gemm/bench.hpp"

#include <fmt/format.h>

#include <array>

#include "kernbench/kernels/gemm/bench_inputs.hpp"
#include "kernbench/kernels/gemm/multicast.hpp"
#include "kernbench/kernels/gemm/plan.hpp"
#include "kernbench/kernels/gemm/reference.hpp"
#include "kernbench/kernels/reshard/reshard.hpp"
#include "kernbench/kernels/rowwise/elementwise.hpp"

namespace kernbench::gemm {
namespace {

constexpr Index max_size = Index{1} << 24;

std::vector<Param> declared_params() {
  const std::vector types{DType::f16, DType::bf16, DType::f32, DType::f8, DType::i8};
  Param b_dtype = Param::dtype("b_dtype", types, "Of b");
  b_dtype.fallback = Derived{"dtype"};
  const Derived fitting{"what fits scratch and runs well"};
  const Derived chosen{"what runs well"};
  return {
      Param::count("M", 1024, "Rows of the output"),
      Param::count("N", 1024, "Columns of the output"),
      Param::count("K", 1024, "The inner size"),
      Param::dtype("dtype", types, "Of a and the output, which is f32 for i8"),
      b_dtype,
      Param::count("C", 1, "Cubes"),
      Param::count("P", 1, "PEs in each cube"),
      Param::text("epilogue", off, "A list such as bias,scale=0.5,relu"),
      Param::count("groups", Derived{"one for each group of K, with dequant"}, "Rows of the dequant scales"),
      Param::count("group_size", Derived{"128, or what K and groups imply"}, "Positions of K that share a scale"),
      Param::count("split_m", chosen, "Parts into which `sharded` and `multicast` cut the output's rows"),
      Param::count("split_n", chosen, "Parts into which they cut the columns"),
      Param::count("split_k", chosen, "Parts into which `sharded` cuts K"),
      Param::count("block_m", fitting, "Output rows in a block"),
      Param::count("block_n", fitting, "Output columns in such a block"),
      Param::count("block_k", fitting, "Inner size of such a block"),
      Param::integer("seed", 0, "Of the inputs"),
      Param::text("a_in", std::string{"local"}, "Where a lies: local, in the PEs' own slices, or a memory's name"),
      Param::text("b_in", std::string{"local"}, "Where b lies"),
      Param::text("out_in", std::string{"local"}, "Where the output goes"),
  };
}

void require_at_most(const Point& point, const char* name, Index most) {
  if (point.integer(name) > most) {
    throw InputError(fmt::format("{}: expected at most {}, got {}", name, most, point.integer(name)));
  }
}

Index pe_count(const Point& point) { return point.integer("C") * point.integer("P"); }

constexpr std::array<std::pair<const char*, Index TileSize::*>, 3> axes{
    {{"_m", &TileSize::m}, {"_n", &TileSize::n}, {"_k", &TileSize::k}}};

/// The parameters `prefix_m` and so on, with 0 for those left open.
TileSize sizes_named(const Point& point, const std::string& prefix) {
  TileSize sizes;
  for (const auto& [suffix, axis] : axes) sizes.*axis = point.has(prefix + suffix) ? point.integer(prefix + suffix) : 0;
  return sizes;
}

void use_sizes(Point& point, const std::string& prefix, std::optional<TileSize> sizes) {
  for (const auto& [suffix, axis] : axes) point.use(prefix + suffix, sizes ? Value{(*sizes).*axis} : off);
}

std::vector<PeId> pes_of(const Point& point) {
  std::vector<PeId> pes;
  const Index each = point.integer("P");
  for (Index rank = 0; rank < pe_count(point); ++rank)
    pes.push_back(rank / each * point.topology().pes_per_cube() + rank % each);
  return pes;
}

/// Without a split of its own, a panel's PEs split the rows.
Plan plan_of(const Point& point, bool chooses_split) {
  return make_plan(work_of(point), pes_of(point), machine_seen(point, point.integer("P")), point.cost_model(),
                   chooses_split ? sizes_named(point, "split") : TileSize{pe_count(point), 1, 1},
                   sizes_named(point, "block"));
}

void plan_bench(Point& point) {
  const Topology& topology = point.topology();
  topology.require_compute("gemm");
  resolve_inputs(point);
  for (const char* name : {"M", "N", "K"}) require_at_most(point, name, max_size);
  require_at_most(point, "C", topology.cube_count());
  require_at_most(point, "P", topology.pes_per_cube());
  point.facts.roofline =
      roofline(work_of(point), pe_count(point), machine_seen(point, point.integer("P")), point.cost_model());
}

void plan_panel(Point& point, Method method, bool chooses_split) {
  const Plan plan = plan_of(point, chooses_split);
  use_sizes(point, "split", chooses_split ? std::optional{plan.split} : std::nullopt);
  use_sizes(point, "block", method == Method::blocked ? std::optional{plan.block} : std::nullopt);
  point.facts.fits_hbm = point.topology().cube.memories.empty()
                             ? plan.hbm <= point.topology().slice_bytes()
                             : operands_fit(point, plan.layouts, plan.each.out_dtype);
  point.facts.fits_scratch = method != Method::blocked || plan.scratch <= point.topology().scratch_bytes();
}

/// A grid that fits one cube lies on its north-western PEs, so that its rows and columns are the cube's.
GridPlan grid_plan_of(const Point& point) {
  const TileSize split = sizes_named(point, "split");
  if (split.k > 1) throw InputError("split_k: the panel multicast does not split K");
  const Grid grid = grid_of(pe_count(point), {split.m, split.n});
  const Grid cube = point.topology().cube.pes;
  std::vector<PeId> pes = pes_of(point);
  if (point.integer("C") == 1 && grid.rows <= cube.rows && grid.cols <= cube.cols) {
    for (PeId& pe : pes) pe = pe / grid.cols * cube.cols + pe % grid.cols;
  }
  // A memory serves each row and column once, and not each PE.
  const Index sharers = std::min(point.integer("P"), ceil_div(grid.rows + grid.cols, 2));
  return plan_multicast(work_of(point), pes, grid, machine_seen(point, sharers), point.cost_model(),
                        sizes_named(point, "block"));
}

void plan_grid(Point& point) {
  const GridPlan plan = grid_plan_of(point);
  use_sizes(point, "split", TileSize{plan.grid.rows, 1, plan.grid.cols});
  use_sizes(point, "block", plan.block);
  point.facts.fits_hbm = operands_fit(point, plan.layouts, plan.each.out_dtype);
  point.facts.fits_scratch = plan.scratch <= point.topology().scratch_bytes();
}

std::vector<Tunable> tunables(const Point& point) {
  const Index given_splits =
      std::ranges::count_if(axes, [&](auto axis) { return point.given(std::string("split") + axis.first); });
  if (point.panel().name == "sharded" && pe_count(point) > 1 && given_splits < 2) {
    std::vector<Value> divisors;
    for (Index parts = 1; parts <= pe_count(point); ++parts) {
      if (pe_count(point) % parts == 0) divisors.emplace_back(parts);
    }
    return {{"split_m", divisors}, {"split_k", divisors}};
  }
  if (!point.has("block_m")) return {};
  const std::vector<Value> sizes{Index{64}, Index{128}, Index{256}, Index{512}};
  return {{"block_m", sizes}, {"block_n", sizes}, {"block_k", sizes}};
}

void hand_over(Run& run, const Tensor& out) {
  if (run.wants_output("out")) run.output("out", run.context().to_host(out));
  if (!run.verifying()) return;
  const auto& expected = run.shared("gemm reference", [&] {
    return Expected{values_of(run), work_of(run).epilogue, run.threads()};
  });
  Index step = run.has("block_k") ? run.integer("block_k") : run.topology().pe.scheduler.tile.k;
  if (run.has("group_size")) step = std::min(step, run.integer("group_size"));
  run.verify(run.context().to_host(out), expected.output, expected.tolerance(out.dtype(), step));
}

Result simulate_grid(Run& run) {
  const GridPlan plan = grid_plan_of(run);
  const Tensors tensors = place_inputs(run, plan.layouts, plan.each.out_dtype);
  Result result = launch_multicast(run.context(), tensors, plan);
  hand_over(run, tensors.out);
  return result;
}

Result simulate(Run& run, Method method) {
  Context& ctx = run.context();
  const Work whole = work_of(run);
  const Plan plan = plan_of(run, run.has("split_m"));
  const Tensors tensors = place_inputs(run, plan.layouts, plan.each.out_dtype);
  Result result = launch(ctx, tensors, {method, whole.epilogue, sizes_named(run, "block")});

  Tensor out = tensors.out;
  if (out.sharding().terms() > 1) {
    const Tensor terms =
        std::exchange(out, ctx.empty(out.shape(), out.dtype(), output_placement(run, plan.summed), "sums"));
    result += reshard(ctx, terms, out);
  }
  if (out.dtype() != whole.out_dtype) {
    const Tensor sums =
        std::exchange(out, ctx.empty(out.shape(), whole.out_dtype, output_placement(run, out.sharding()), "out"));
    result += rowwise::convert(ctx, sums, out);
  }
  hand_over(run, out);
  return result;
}

Panel panel(std::string name, std::string summary, Method method, bool chooses_split) {
  return {.name = std::move(name),
          .summary = std::move(summary),
          .plan = [=](Point& point) { plan_panel(point, method, chooses_split); },
          .run = [=](Run& run) { return simulate(run, method); }};
}

}  // namespace
}  // namespace kernbench::gemm

namespace kernbench {

void add_gemm_bench(BenchRegistry& benches) {
  benches.add({
      .name = "gemm",
      .summary = "A matrix product with a fused epilogue",
      .params = gemm::declared_params(),
      .inputs = {{"a", "(M, K)"},
                 {"b", "(K, N)"},
                 {"bias", "(N), for the epilogue op bias"},
                 {"scale", "(groups, N), for dequant"},
                 {"residual", "(M, N), for residual"}},
      .outputs = {{"out", "(M, N)"}},
      .plan = gemm::plan_bench,
      .tunables = gemm::tunables,
      .panels = {gemm::panel("composite", "PEs split the rows; one composite command each, with both operands streamed",
                             gemm::Method::composite, false),
                 gemm::panel("blocked", "PEs split the rows; operand blocks are held in scratch and loaded ahead",
                             gemm::Method::blocked, false),
                 gemm::panel("sharded",
                             "The same kernel, with PEs splitting the rows, the columns and K as suits the sizes",
                             gemm::Method::blocked, true),
                 {.name = "multicast",
                  .summary =
                      "The same kernel on a 2-D grid; each block is read once, and multicast along its row or column",
                  .plan = gemm::plan_grid,
                  .run = gemm::simulate_grid,
                  .on_request = true}},
  });
}

}  // namespace kernbench
