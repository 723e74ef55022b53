#include <cmath>

#include "kernbench/data/npy.hpp"
#include "kernbench/study/output_file.hpp"
#include "study/twice_bench.hpp"

namespace kernbench::test {
namespace {

std::string row_text(const Row& row) {
  Document document = to_document(row);
  document.set("host", {});
  return to_json(document, JsonLayout::one_line);
}

TEST_CASE("a row has every field of the result schema") {
  const TwiceBench twice;
  const Document expected = parse_document(R"({
    "panel": "twice_whole", "name": "whole",
    "params": {"rows": 10, "cols": 32, "pes": 1, "block": 10, "layers": 1, "dtype": "f32", "lens": null, "note": "",
               "fault": "none"},
    "ok": true, "latency_ns": 248.0, "roofline_ns": 20.0, "peak": {"flops_per_ns": 4096.0},
    "engine_occupancy_ns": {"pe_cpu": 6.0, "pe_dma": 236.0, "pe_fetch_store": 0.0, "pe_gemm": 0.0, "pe_math": 6.0,
                            "pe_ipcq": 0.0},
    "active_pes": 1, "op_log_summary": {"dma_read": 1, "dma_write": 1, "fetch": 0, "gemm": 0, "math": 1, "store": 0,
    "ipcq_copy": 0, "ipcq_recv": 0, "read": 0},
    "bytes": {"hbm_read": 1280, "hbm_write": 1280, "ipcq": 0, "hbm_read_by_tensor": {"x": 1280}},
    "flops": 0, "scratch_peak_bytes": 2560,
    "operators": [{"name": "twice", "count": 1, "ns": 248.0, "energy_pj": 89920.0}],
    "energy_pj": {"pe_gemm": 0.0, "pe_math": 320.0, "tcm": 12800.0, "hbm": 76800.0, "cube_link": 0.0, "sip_link": 0.0,
                  "system_link": 0.0, "static": 0.0},
    "power_w": 0.36258064516129035, "area_mm2": 0.0, "cost_usd": 0.0, "kv_bytes_per_pe": 1280, "fits_hbm": true,
    "rows_per_us": 40.32258064516129,
    "verify": {"rel_l2": 0.0, "tolerance": 1e-05, "row_rel_l2": 0.0, "row_tolerance": 4e-05}, "host": null})",
                                           "row.json");
  Topology machine;
  machine.energy = {.math_pj = 1, .tcm_pj_per_byte = 2, .hbm_pj_per_byte = 30};
  machine.area = {0, 0, 0, 0, 0, 0, 0};
  machine.cost = {.wafer_usd = 0, .hbm_usd_per_gb = 0};
  const Row row = run_study(twice.bench(), {.panels = {"twice_whole"}, .topology = machine}).at(0);
  CHECK(row_text(row) == to_json(expected, JsonLayout::one_line));
  CHECK(to_document(row).at("host").at("events") == Document(row.result->host_events));
}

TEST_CASE("panels share one reference, and rows do not depend on the threads") {
  TwiceBench twice;
  const std::vector<Assignment> params{{"rows", "101"}, {"pes", "3"}};
  const std::vector<Row> alone = run_study(twice.bench(), {.params = params});
  const std::vector<Row> together = run_study(twice.bench(), {.params = params, .context = {.threads = 3}});
  REQUIRE(alone.size() == 2);
  for (std::size_t i = 0; i < 2; ++i) CHECK(row_text(alone[i]) == row_text(together.at(i)));
  CHECK(twice.references == 2);
}

TEST_CASE("timing-only and unverified runs take the same time, and compute no reference") {
  TwiceBench twice;
  for (const StudyOptions& options : {StudyOptions{.context = {.values = false}}, StudyOptions{.verify = false}}) {
    const std::vector<Row> rows = run_study(twice.bench(), options);
    CHECK(rows.at(0).result->latency == 248ns);
    CHECK(rows.at(1).result->latency == 248ns + 226ns);
    CHECK(to_document(rows[0]).find("verify") == nullptr);
  }
  CHECK(twice.references == 0);
}

TEST_CASE("a run fails for wrong values, a latency below the roofline or a kernel's exception") {
  const TwiceBench twice;
  const auto failure = [&](const char* fault) {
    return run_study(twice.bench(), {.params = {{"fault", fault}}}).at(0);
  };
  CHECK(failure("values").error == "the values are wrong: their relative L2 error is 0.5, and the tolerance is 1e-05");
  CHECK(failure("floor").error ==
        "the latency of 248 ns is below the roofline of 2000 ns: the kernel skips work, or the floor is wrong");
  const Document thrown = to_document(failure("throw"));
  CHECK(thrown.at("ok") == Document(false));
  CHECK(thrown.at("error").text() == Has{"on purpose"});
  CHECK(thrown.find("latency_ns") == nullptr);
}

TEST_CASE("the worst check counts, NaN included, and standard fields cannot be reported") {
  const auto row_of = [](const std::function<void(Run&)>& action) {
    const auto run = [&](Run& point) {
      action(point);
      return Result{};
    };
    const Bench bench{.name = "b", .panels = {{.name = "p", .run = run}}};
    return run_study(bench).at(0);
  };
  const auto checks = [](std::vector<Verdict> all) {
    return [all](Run& run) {
      for (const Verdict& check : all) run.verify(check);
    };
  };
  CHECK(row_of(checks({{0, 0}, {0.5, 1}, {0.6, 2}})).findings.check->error == 0.5);
  CHECK_FALSE(row_of(checks({{0.5, 1}, {NAN, 1}, {0.6, 1}})).ok());
  CHECK(to_document(row_of(checks({{2, 1}}))).at("verify").at("failed").text() == "whole");
  const Row one_bad_row =
      row_of(checks({{0.9, 1}, {.error = 0.1, .tolerance = 1, .row_error = 5, .worst_rows = {7, 1}}}));
  CHECK(one_bad_row.error == Has{"the values are wrong in row 7"});
  CHECK(to_document(one_bad_row).at("verify").at("failed").text() == "row");
  CHECK(row_of([](Run& run) { run.report("links", 1); }).error ==
        "b: 'links' is a standard field of rows; report under another name");
}

TEST_CASE("one panel's failure leaves the others running") {
  const TwiceBench twice;
  StudyOptions options;
  options.topology.pe.tcm.scratch_kib = 2;
  const std::vector<Row> rows = run_study(twice.bench(), options);
  CHECK(rows.at(0).error == Has{"scratch"});
  CHECK(rows.at(1).result->latency == 474ns);
}

TEST_CASE("a bench's cost model sets its times") {
  struct FreeIssue : CostModel {
    using CostModel::CostModel;
    [[nodiscard]] Duration issue() const override { return 0ns; }
  };
  const TwiceBench twice;
  Bench bench = twice.bench();
  bench.cost_model = [](const Topology& topology) { return std::make_shared<FreeIssue>(topology); };
  CHECK(run_study(bench).at(0).result->latency == 242ns);
}

TEST_CASE("bad options are refused before anything is simulated") {
  const TwiceBench twice;
  const Folder folder;
  const auto refusal = [&](const StudyOptions& options) {
    return error_of<InputError>([&] { run_study(twice.bench(), options); });
  };
  CHECK(refusal({.panels = {"hole"}}) == "twice: unknown panel 'hole'; did you mean 'whole'? Known: whole, blocked");
  CHECK(refusal({.params = {{"row", "1"}}}) == Has{"twice: unknown parameter 'row'; did you mean 'rows'?"});
  CHECK(refusal({.params = {{"rows", "1"}, {"rows", "2"}}}) == "parameter 'rows' is given twice");
  CHECK(refusal({.params = {{"rows", "-1"}}}) == Has{"parameter 'rows': expected"});
  CHECK(refusal({.params = {{"pes", "9"}}}) == "pes is more than a cube has");
  CHECK(refusal({.panels = {"blocked"}, .params = {{"rows", "1"}}}) ==
        "panel 'blocked' does not apply: one row cannot be cut");
  CHECK(refusal({.inputs = {{"z", "z.npy"}}}) == "twice: unknown input 'z'; known: x");
  CHECK(refusal({.trace = folder / "t.json"}) ==
        "outputs, op logs and traces need a single panel; choose one with --panel: whole, blocked");
  CHECK(refusal({.panels = {"whole"}, .outputs = {{"y", folder / "y.npy"}}, .context = {.values = false}}) ==
        "a timing-only run computes no values to write as an output");
  CHECK(refusal({.panels = {"whole"}, .op_log = folder / "log", .trace = folder / "no/t.json"}) ==
        "cannot write '" + folder / "no/t.json" + "': No such file or directory");
  CHECK(twice.runs == 0);
  CHECK(folder.names() == "");
  CHECK(run_study(twice.bench(), {.params = {{"rows", "1"}}}).size() == 1);
}

TEST_CASE("an input's shape sets the sizes, and the output, op log and trace are written") {
  const TwiceBench twice;
  const Folder folder;
  {
    std::ofstream file{folder / "x.npy"};
    write_npy(file, HostArray::of(std::vector<float>{1, 2, 3, 4, 5, -6}, {3, 2}, DType::f32));
  }
  StudyOptions options{.panels = {"whole"},
                       .inputs = {{"x", folder / "x.npy"}},
                       .outputs = {{"y", folder / "y.npy"}},
                       .op_log = folder / "log.jsonl",
                       .trace = folder / "trace.json"};
  const Row row = run_study(twice.bench(), options).at(0);
  CHECK(row.error == "");
  CHECK(row.param("cols") == Value{2});
  CHECK(read_npy(folder / "y.npy") == HostArray::of(std::vector<float>{2, 4, 6, 8, 10, -12}, {3, 2}, DType::f32));
  const std::string log = folder.read("log.jsonl");
  CHECK(std::count(log.begin(), log.end(), '\n') == 3);
  CHECK(read_document(folder / "trace.json").at("traceEvents").items().size() > 3);
  CHECK(folder.names() == "log.jsonl trace.json x.npy y.npy");

  options.params = {{"rows", "4"}};
  CHECK(error_of<InputError>([&] { run_study(twice.bench(), options); }) ==
        "input 'x' makes rows=3, but rows=4 was given");
}

TEST_CASE("a file appears whole or not at all") {
  namespace fs = std::filesystem;
  const Folder folder;
  const std::string path = folder.write("a", "old");
  fs::permissions(path, fs::perms::owner_read | fs::perms::owner_write);
  OutputFile{path}.stream() << "dropped" << std::flush;
  CHECK(folder.names() == "a");

  fs::create_symlink("a", folder / "link");
  OutputFile file{folder / "link"};
  file.stream() << std::string(100'000, 'x');
  CHECK(folder.read("a") == "old");
  file.commit();
  CHECK(folder.read("a") == std::string(100'000, 'x'));
  CHECK(folder.names() == "a link");
  CHECK(fs::is_symlink(folder / "link"));
  CHECK(fs::status(path).permissions() == (fs::perms::owner_read | fs::perms::owner_write));

  CHECK(error_of<InputError>([&] { const OutputFile bad{folder / ""}; }) == Has{"Is a directory"});
  CHECK(error_of<InputError>([&] { const OutputFile bad{folder / "a/b"}; }) == Has{"Not a directory"});
}

TEST_CASE("a full disk is an error") {
  for (const std::size_t size : {1U, 100'000U}) {
    OutputFile file{"/dev/full"};
    file.stream() << std::string(size, 'x');
    CHECK(error_of([&] { file.commit(); }) == "cannot write '/dev/full': No space left on device");
  }
}

}  // namespace
}  // namespace kernbench::test
