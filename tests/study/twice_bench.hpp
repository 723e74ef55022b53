#pragma once

#include <doctest/doctest.h>

#include <algorithm>
#include <atomic>
#include <filesystem>
#include <fstream>
#include <random>
#include <sstream>

#include "kernbench/config/document_file.hpp"
#include "kernbench/study/study.hpp"
#include "support/check.hpp"
#include "support/files.hpp"

namespace kernbench::test {

/// A result file's rows as text, without what may differ between runs.
inline std::string stable_rows(const std::string& json) {
  const Document file = parse_document(json, "result.json", large_document);
  std::string text;
  for (Document row : file.at("rows").items()) {
    row.set("host", {});
    text += to_json(row, JsonLayout::one_line) + "\n";
  }
  return text;
}

inline Task<> twice_kernel(TLContext& tl, TensorRef x, TensorRef y, Index block, bool throws) {
  if (throws) throw std::runtime_error("=broken, \"on purpose\"");
  for (const auto [first, count] : blocks(x.shape()[0], block)) {
    const auto scope = tl.scratch_scope();
    const Tile values = co_await tl.load(x.rows(first, count));
    const Tile sum = co_await tl.add(values, values);
    co_await tl.store(y.rows(first, count), sum);
  }
}

/// y = 2x, with a `fault` for every way in which a bench can go wrong.
///
/// By default one PE moves 1280 bytes each way: the load and the store take 2 + 8 + 100 + 10 ns each and the sum
/// 2 + 4 + 2, so `whole` takes 248 ns. `blocked` pays the 226 ns of overhead again for each further block.
struct TwiceBench {
  static void plan(Point& point) {
    if (point.has_input("x")) {
      point.fix("rows", point.input_shape("x")[0], "input 'x'");
      point.fix("cols", point.input_shape("x")[1], "input 'x'");
    }
    const Index pes = point.integer("pes");
    if (pes > point.topology().pes_per_cube()) throw InputError("pes is more than a cube has");
    const Index rows = ceil_div(point.integer("rows"), pes);
    const Bytes row_bytes = point.integer("cols") * size_of(point.dtype());
    point.derive("block", ceil_div(rows, 2));
    point.use("block", point.panel().name == "whole" ? rows : std::min(point.integer("block"), rows));

    const Index floor_bytes = 2 * rows * row_bytes * (point.text("fault") == "floor" ? 100 : 1);
    point.facts.roofline = transfer_time(floor_bytes, point.topology().slice_gb_s());
    point.facts.fits_hbm = 2 * rows * row_bytes * point.integer("layers") <= point.topology().slice_bytes();
    point.facts.fits_scratch = 2 * point.integer("block") * row_bytes <= point.topology().scratch_bytes();
    point.facts.kv_bytes_per_pe = point.integer("block") * row_bytes;
  }

  Result run(Run& run) {
    ++runs;
    const Shape shape{run.integer("rows"), run.integer("cols")};
    const DPPolicy rows{.pe = Split::row_wise, .num_pes = run.integer("pes")};
    Context& ctx = run.context();
    const Tensor x = run.has_input("x") && run.has_values() ? ctx.from_host(run.input("x"), rows, "x")
                                                            : ctx.random(shape, run.dtype(), 1, rows, "x");
    const Tensor y = ctx.empty(shape, run.dtype(), rows, "y");
    Result result = ctx.launch("twice", twice_kernel, x, y, run.integer("block"), run.text("fault") == "throw");
    run.report("rows_per_us", static_cast<double>(shape[0]) * 1000 / result.latency_ns());
    if (run.wants_output("y")) run.output("y", ctx.to_host(y));
    if (run.verifying()) {
      const auto& reference = run.shared("2x", [&] {
        ++references;
        std::vector<double> values = ctx.to_host<double>(x);
        for (double& value : values) value *= run.text("fault") == "values" ? 4 : 2;
        return values;
      });
      run.verify(ctx.to_host(y), reference, 1e-5);
    }
    return result;
  }

  TwiceBench() {
    const auto run_panel = [this](Run& point) { return run(point); };
    benches.add({
        .name = "twice",
        .long_name = "milestone-twice",
        .summary = "Doubles a matrix",
        .params = {Param::count("rows", 10, "rows"), Param::count("cols", 32, "columns"), Param::count("pes", 1, "PEs"),
                   Param::count("block", Derived{"half the rows"}, "rows at a time"),
                   Param::count("layers", 1, "copies"), Param::dtype("dtype", {DType::f32, DType::f16}, "type"),
                   Param::integers("lens", off, "unused"), Param::text("note", "", "unused"),
                   Param::choice("fault", {"none", "throw", "values", "floor"}, "what to get wrong")},
        .inputs = {{"x", "the matrix"}},
        .outputs = {{"y", "twice it"}},
        .read_model =
            [](Point& point, const std::string& path) {
              point.derive("cols", Index{std::stoi(read_document(path).text())});
            },
        .plan = plan,
        .tunables =
            [](const Point&) {
              return std::vector<Tunable>{{"pes", {1, 2, 8, 16}}, {"block", {2, 64, 4096}}};
            },
        .panels = {{.name = "whole", .long_name = "twice_whole", .summary = "One block", .run = run_panel},
                   {.name = "blocked",
                    .plan =
                        [](Point& point) {
                          if (point.integer("rows") == 1) point.facts.not_applicable = "one row cannot be cut";
                        },
                    .run = run_panel}},
    });
  }

  [[nodiscard]] const Bench& bench() const { return benches.at("twice"); }

  BenchRegistry benches;
  std::atomic<int> runs = 0;
  std::atomic<int> references = 0;
};

}  // namespace kernbench::test
