#include "kernbench/cli/cli.hpp"
#include "kernbench/cli/progress_line.hpp"
#include "kernbench/config/topology_file.hpp"
#include "study/twice_bench.hpp"

namespace kernbench::test {
namespace {

struct CliFixture {
  /// `line` is split at spaces.
  int call(const std::string& line, const std::vector<std::string>& more = {}) {
    std::vector<std::string> words{"kb"};
    std::istringstream in{line};
    for (std::string word; in >> word;) words.push_back(word);
    words.insert(words.end(), more.begin(), more.end());
    std::ostringstream out_stream;
    std::ostringstream err_stream;
    const int status = run_cli(twice.benches, words, {out_stream, err_stream});
    out = out_stream.str();
    err = err_stream.str();
    return status;
  }

  /// The message, if the command is refused as bad input with nothing printed.
  std::string refusal(const std::string& line, const std::vector<std::string>& more = {}) {
    return call(line, more) == 2 && out.empty() ? err : "(not refused)";
  }

  [[nodiscard]] Document printed_row(std::size_t index = 0) const {
    return parse_document(out, "out.json").at("rows").items().at(index);
  }

  TwiceBench twice;
  Folder folder;
  std::string out;
  std::string err;
};

TEST_CASE_FIXTURE(CliFixture, "run prints an aligned table with units") {
  CHECK(call("run --bench twice") == 0);
  CHECK(err == "");
  CHECK(out == R"(twice: rows=10 cols=32 pes=1 layers=1 dtype=f32 fault=none

panel    block  latency (ns)  of roofline  PEs  HBM traffic  messages   scratch   KV a PE  fits HBM  rows_per_us  check
whole       10         248.0         8.1%    1      2.5 KiB       0 B   2.5 KiB  1.25 KiB  yes           40.3226  ok (error 0.0e+00)
blocked      5         474.0         4.2%    1      2.5 KiB       0 B  1.25 KiB     640 B  yes            21.097  ok (error 0.0e+00)

  energy     in all  power (W)  pe_math   tcm   hbm  static
  whole    183.8 uJ      741.1     0.0%  0.0%  0.0%  100.0%
  blocked  351.2 uJ      740.9     0.0%  0.0%  0.0%  100.0%
)");
}

TEST_CASE_FIXTURE(CliFixture, "--json - prints the result file alone, and --json FILE writes the same") {
  const std::string line = "run --bench milestone-twice --panel blocked -p rows=20 -p block=10 --set system.sips=2";
  REQUIRE(call(line + " --json -") == 0);
  const std::string printed = out;
  const Document file = parse_document(printed, "out.json");
  CHECK(file.at("schema") == Document(1));
  CHECK(file.at("version").text() == KERNBENCH_VERSION);
  CHECK(file.at("bench").text() == "twice");
  CHECK(file.at("topology") == to_document(load_topology("default", {"system.sips=2"})));
  CHECK(printed_row().at("latency_ns") == Document(496.0));

  CHECK(call(line + " --threads 1 --json " + folder / "r.json") == 0);
  CHECK(out == Has{"latency (ns)"});
  CHECK(stable_rows(folder.read("r.json")) == stable_rows(printed));
}

TEST_CASE_FIXTURE(CliFixture, "--explain prints the critical path and the busiest links, and adds them to the row") {
  REQUIRE(call("run --bench twice --panel whole --explain") == 0);
  CHECK(out == Has{"  critical path by resource  time (ns)  share\n  hbm                            220.0  88.7%\n"});
  CHECK(out == Has{"twice_bench.hpp:"});
  CHECK(out == Has{"sip0.cube0.pe0.hbm       hbm    2.5 KiB  8.1%"});

  REQUIRE(call("run --bench twice --panel whole --explain --json -") == 0);
  const Document row = printed_row();
  double sum = 0;
  for (const Document& time : row.at("critical_path_ns").items()) sum += std::stod(time.text());
  CHECK(sum == 248);
  CHECK(row.at("bottleneck").text() == "hbm");
  CHECK(row.at("links").items().at(0) == Document::map({{"name", "sip0.cube0.pe0.hbm"},
                                                        {"kind", "hbm"},
                                                        {"from", 0},
                                                        {"to", 0},
                                                        {"bytes", 2560},
                                                        {"utilisation", 2560 / (128 * 248.0)}}));
}

TEST_CASE_FIXTURE(CliFixture, "--what-if prints each doubling's gain and price, and adds them to the row") {
  const std::string line = "run --bench twice --panel whole ";
  REQUIRE(call(line + "--what-if") == 0);
  CHECK(out == Has{"  whole with twice the        value  speed-up     area     cost   energy\n"
                   "  cube.hbm.bandwidth_gb_s      2048     1.042   +33.8%    +1.8%   +28.4%\n"});
  REQUIRE(call(line + "--what-if --json -") == 0);
  const Document entry = printed_row().at("what_if").items().at(6);
  CHECK(entry.at("speedup") == Document(248.0 / 238));
  REQUIRE(call(line + "--json - --set " + entry.at("key").text() + "=" + entry.at("value").text()) == 0);
  CHECK(printed_row().at("latency_ns") == entry.at("latency_ns"));
  CHECK(printed_row().find("what_if") == nullptr);
}

TEST_CASE_FIXTURE(CliFixture, "the options of a run reach the simulation") {
  const std::string line = "run --bench twice --panel whole --json - ";
  for (const char* flag : {"--timing-only", "--no-verify"}) {
    CHECK(call(line + flag) == 0);
    CHECK(printed_row().find("verify") == nullptr);
  }
  CHECK(call(line + "--sanitize --jitter 3") == 0);
  CHECK(std::stod(printed_row().at("latency_ns").text()) > 248);
  CHECK(call(line + "--max-events 3") == 1);
  CHECK(err == Has{"--max-events"});
  CHECK(call(line + "--max-time-ns 100") == 1);
  CHECK(err == Has{"--max-time-ns"});
  CHECK(call(line + "--model " + folder.write("m.yaml", "48")) == 0);
  CHECK(printed_row().at("params").at("cols") == Document(48));

  const auto traces = [&](const std::string& filter, const char* label) {
    REQUIRE(call(line + filter + " --trace " + folder / "t.json") == 0);
    return folder.read("t.json").find(label) != std::string::npos;
  };
  CHECK(traces("", "dma_read"));
  CHECK_FALSE(traces("--trace-only pe_math", "dma_read"));
  CHECK_FALSE(traces("--trace-from 125", "dma_read"));
  CHECK_FALSE(traces("--trace-to 125", "dma_write"));
}

TEST_CASE_FIXTURE(CliFixture, "a failed panel or a full disk exits with 1") {
  CHECK(call("run --bench twice --set pe.tcm.scratch_kib=2 --json " + folder / "r.json") == 1);
  CHECK(out == Has{"FAILED"});
  CHECK(err == Has{"error: whole: "});
  CHECK(read_document(folder / "r.json").at("rows").items().at(1).at("ok") == Document(true));

  CHECK(call("run --bench twice --json /dev/full") == 1);
  CHECK(err == "error: cannot write '/dev/full': No space left on device\n");
}

TEST_CASE_FIXTURE(CliFixture, "bad input exits with 2 before anything is simulated") {
  CHECK(refusal("") == Has{"a command is needed"});
  CHECK(refusal("rnu") == Has{"unknown command 'rnu'; did you mean 'run'?"});
  CHECK(refusal("run") == "error: --bench is required; see kb run --help\n");
  CHECK(refusal("run twice") == "error: unexpected word 'twice'\n");
  CHECK(refusal("run --bench twise") == Has{"unknown bench 'twise'; did you mean 'twice'?"});
  const std::string run = "run --bench twice ";
  CHECK(refusal(run + "--timing") == Has{"unknown option '--timing'; did you mean '--timing-only'?"});
  CHECK(refusal(run + "--bench twice") == Has{"--bench"});
  CHECK(refusal(run + "-p rows") == Has{"error: -p: "});
  CHECK(refusal(run + "--threads 0") == "error: --threads: expected a value from 1 to 4096, got 0\n");
  CHECK(refusal(run + "--json", {""}) == "error: --json: expected a value, got an empty word\n");
  CHECK(refusal(run + "--set system.sip=2") == Has{"did you mean 'sips'?"});
  CHECK(refusal(run + "--trace-only pe_gemm") == Has{"--trace-only requires --trace"});
  CHECK(refusal(run + "--trace -") == "error: --trace needs a file; only --json takes -\n");
  CHECK(refusal(run + "--json " + folder / "no/r.json") == Has{"cannot write"});
  CHECK(refusal(run + "--json " + folder / "a" + " --trace " + folder / "./a") == Has{"--trace and --json both name"});
  const std::string chip = folder.write("chip.yaml", "system: {sips: 1}");
  CHECK(refusal(run + "--topology " + chip + " --json " + chip) == Has{"--topology and --json both name"});
  CHECK(twice.runs == 0);
  CHECK(folder.names() == "chip.yaml");
}

TEST_CASE_FIXTURE(CliFixture, "list describes the benches") {
  CHECK(call("list") == 0);
  CHECK(out == "bench  long name        what it does\ntwice  milestone-twice  Doubles a matrix\n");
  CHECK(call("list twice") == 0);
  for (const char* part : {"whole    twice_whole  One block\n", "block      half the rows  1 or more",
                           "lens       off            list, as 8,5", "--input x=FILE.npy   the matrix\n"}) {
    CHECK(out == Has{part});
  }
  CHECK(call("run --help") == 0);
  CHECK(out == Has{"--max-events N"});
  CHECK(call("--version") == 0);
  CHECK(out == "kernbench " KERNBENCH_VERSION "\n");
}

TEST_CASE_FIXTURE(CliFixture, "topology prints a topology file, with its peak rates") {
  CHECK(call("topology --set system.sips=2") == 0);
  CHECK(to_document(read_topology(parse_document(out, "t.yaml"))) ==
        to_document(load_topology("default", {"system.sips=2"})));
  CHECK(out == Has{"# GEMM, 16 bits (TFLOP/s)   8.192   65.536  1048.576  2097.152\n"});
  CHECK(out == Has{"# arrays       8.62   137.89   275.78\n"});
  CHECK(out == Has{"# hbm        360.78  5772.44  11544.87\n"});
  CHECK(call("topology --set pe.tcm.scratch_kib=65536") == 0);
  CHECK(out == Has{"larger than the 858 mm2 of a reticle"});
  CHECK(call("topology --json -") == 0);
  CHECK(parse_document(out, "t.json") == to_document(Topology{}));
  CHECK(call("topology --keys") == 0);
  CHECK(out == Has{"cube.hbm.bandwidth_gb_s"});
}

TEST_CASE_FIXTURE(CliFixture, "sweep says what it ran, and its exit status whether a point failed") {
  const std::string line = "sweep " + folder / "s.yaml" + " --jobs 2 --out " + folder / "out";
  folder.write("s.yaml", "{bench: twice, params: {pes: [1, 2]}}");
  CHECK(call(line) == 0);
  folder.write("s.yaml", "{bench: twice, params: {pes: [1, 2, 3, 9, 10]}}");
  CHECK(call(line) == 1);
  CHECK(out == Has{"10 points: 6 run, 4 reused, 4 failed\nwrote "});
  CHECK(err == Has{"error: row 9, whole: pes is more than a cube has\nerror: 1 more points failed; see their rows\n"});
  folder.write("s.yaml", "{bench: twice, params: {pes: [1, x]}}");
  CHECK(refusal(line) == Has{"s.yaml:1:34: "});
}

TEST_CASE_FIXTURE(CliFixture, "each of tune's commands reproduces its row") {
  REQUIRE(call("tune --bench twice -p rows=1000 -p block=auto --set cube.hbm.latency_ns=7 --top 2 --json -") == 0);
  const Document result = parse_document(out, "out.json");
  CHECK(result.at("rows").items().size() == 4);
  CHECK(printed_row().find("verify") != nullptr);
  for (const Document& row : result.at("rows").items()) {
    REQUIRE(call(row.at("command").text().substr(2) + " --json -") == 0);
    CHECK(printed_row().at("latency_ns") == row.at("latency_ns"));
    CHECK(printed_row().at("params") == row.at("params"));
  }

  CHECK(call("tune --bench twice --timing-only", {"-p", "note=it's $(x)"}) == 0);
  CHECK(out == Has{R"(  kb run --bench twice --panel whole -p 'note=it'\''s $(x)' -p pes=8 -p block=2 --timing-only)"});
  CHECK(call("tune --bench twice -p fault=values") == 1);

  CHECK(call("tune --bench twice --minimise bytes.hbm_read") == 0);
  CHECK(out == Has{"bytes.hbm_read  check"});
  CHECK(refusal("tune --bench twice --minimize ok") == Has{"unknown numeric field 'ok'"});
}

TEST_CASE("progress shows the time left") {
  CHECK(cli::progress_text({0, 40}, "points", 0) == "0 of 40 points");
  CHECK(cli::progress_text({10, 40}, "points", 3) == "10 of 40 points, 9 s left");
  CHECK(cli::progress_text({10, 40}, "points", 25) == "10 of 40 points, 1 min 15 s left");
  CHECK(cli::progress_text({1, 41}, "points", 100) == "1 of 41 points, 1 h 6 min left");
}

}  // namespace
}  // namespace kernbench::test
