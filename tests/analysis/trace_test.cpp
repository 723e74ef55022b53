#include "kernbench/analysis/trace.hpp"

#include <cmath>
#include <map>
#include <set>
#include <sstream>

#include "kernbench/config/document_file.hpp"
#include "kernbench/runtime/context.hpp"
#include "support/check.hpp"

namespace kernbench::test {
namespace {

/// A trace file, read back.
struct Timeline {
  struct Event {
    std::string phase;
    std::string process;
    std::string lane;
    std::string track;
    std::string name;
    double ts = 0;
    double dur = 0;
    Document json;

    [[nodiscard]] Time start() const { return Time{std::llround(ts * 1e6)}; }
    [[nodiscard]] Time end() const { return start() + Time{std::llround(dur * 1e6)}; }
    [[nodiscard]] const std::string& arg(const char* key) const { return json.at("args").at(key).text(); }
  };

  explicit Timeline(const std::string& text) {
    std::map<std::string, std::string> names;
    const Document file = parse_document(text, "trace.json", large_document);
    for (const Document& json : file.at("traceEvents").items()) {
      const auto field = [&](const char* key) { return json.find(key) != nullptr ? json.at(key).text() : "0"; };
      if (field("ph") != "M") {
        events.push_back({field("ph"), names.at(field("pid")), names[field("tid")], field("cat"), field("name"),
                          std::stod(field("ts")), std::stod(field("dur")), json});
      } else if (field("name").ends_with("_name")) {
        const std::string id = field(field("name") == "process_name" ? "pid" : "tid");
        CHECK(names.emplace(id, json.at("args").at("name").text()).second);
      }
    }
    std::stable_sort(events.begin(), events.end(), [](const Event& a, const Event& b) { return a.ts < b.ts; });
  }

  /// Those of a phase, or the slices of a track.
  [[nodiscard]] std::vector<Event> select(std::string_view phase_or_track) const {
    std::vector<Event> found;
    std::copy_if(events.begin(), events.end(), std::back_inserter(found),
                 [&](const Event& event) { return event.phase == phase_or_track || event.track == phase_or_track; });
    return found;
  }

  /// The union of an engine's slices, summed over PEs.
  [[nodiscard]] Duration busy(Engine engine) const {
    std::map<std::string, Time> covered_until;
    Duration total{};
    for (const Event& slice : select(name_of(engine))) {
      Time& until = covered_until[slice.process];
      total += std::max(slice.end(), until) - std::max(slice.start(), until);
      until = std::max(slice.end(), until);
    }
    return total;
  }

  /// How many slices start before the last on their lane ends, once `convert` has made times whole.
  [[nodiscard]] int crossings(double (*convert)(double)) const {
    std::map<std::string, double> ends;
    int count = 0;
    for (const Event& slice : select("X")) {
      double& end = ends[slice.process + slice.lane];
      count += convert(slice.ts) < end ? 1 : 0;
      end = convert(slice.ts) + convert(slice.dur);
    }
    return count;
  }

  std::vector<Event> events;
};

/// Overlaps all engines, and sends messages of several packets that wait for credits.
Task<> traced_kernel(TLContext& tl, TensorRef x, TensorRef out) {
  const auto whole = tl.span("whole");
  for (Index turn = 0; turn < 3; ++turn) {
    const auto span = tl.span("turn");
    const auto scope = tl.scratch_scope();
    const Pending<Tile> near = tl.load(x);
    const Pending<Tile> far = tl.load(x.on(0).cols(0, 33));
    const Pending<> product = tl.composite({.a = x, .b = x.trans(), .out = out, .epilogue = {relu()}});
    const Tile tile = co_await near;
    const Pending<> sent = tl.send(Port::next, tile);
    const Tile other = co_await far;
    for (Index i = 0; i <= tl.pe(); ++i) co_await tl.exp(other, other);
    co_await tl.read(other.rows(0, 1).cols(0, 1));
    co_await tl.recv(Port::prev, tile.shape(), tile.dtype());
    co_await sent;
    co_await product;
  }
}

struct TracedRun {
  Result result;
  std::string text;
};

TracedRun trace_three_pes(const TraceFilter& filter = {}, std::optional<std::uint64_t> jitter = {}) {
  Topology topology;
  topology.pe.clock_ghz = 1.3;
  topology.pe.ipcq = {.slots = 2, .slot_kib = 2};
  Context ctx{topology, {.jitter = jitter}};
  for (PeId pe = 0; pe < 3; ++pe) ctx.wire(pe, Port::next, (pe + 1) % 3, Port::prev);
  std::ostringstream out;
  TraceWriter trace{out, topology, filter};
  ctx.observe(trace);
  const DPPolicy three{.num_pes = 3};
  const Result result = ctx.launch("k", traced_kernel, ctx.random({45, 100}, DType::f16, 1, three),
                                   ctx.empty({45, 45}, DType::f16, three));
  trace.finish();
  return {result, out.str()};
}

TEST_CASE("the union of each engine's slices is its occupancy, and no viewer sees two cross") {
  for (const std::optional<std::uint64_t> jitter : {std::optional<std::uint64_t>{}, std::optional<std::uint64_t>{5}}) {
    const TracedRun run = trace_three_pes({}, jitter);
    const Timeline timeline{run.text};
    for (const Engine engine : all_engines) {
      CAPTURE(name_of(engine));
      CHECK(run.result.occupancy[engine] > 0ns);
      CHECK(timeline.busy(engine) == run.result.occupancy[engine]);
    }
    CHECK(timeline.crossings([](double us) { return us; }) == 0);
    CHECK(timeline.crossings([](double us) { return std::round(us * 1e6); }) == 0);
    CHECK(timeline.crossings([](double us) { return std::round(us * 1000); }) == 0);
    CHECK(timeline.crossings([](double us) { return std::trunc(us * 1000); }) == 0);
  }
}

TEST_CASE("two runs give one trace") { CHECK(trace_three_pes().text == trace_three_pes().text); }

TEST_CASE("each message is an arrow from a slice of its send to a slice of its receive") {
  const Timeline timeline{trace_three_pes().text};
  const std::vector<Timeline::Event> slices = timeline.select("pe_ipcq");
  std::map<std::string, std::string> arrows;
  for (const Timeline::Event& end : timeline.select("message")) {
    const auto slice = std::find_if(slices.begin(), slices.end(), [&](const Timeline::Event& candidate) {
      return candidate.json.at("tid") == end.json.at("tid") && candidate.ts == end.ts;
    });
    REQUIRE(slice != slices.end());
    CHECK(slice->arg("bytes") == "9000");
    arrows[end.json.at("id").text()] += end.phase + ' ' + slice->name + ' ' + slice->process.back() + ' ';
  }
  std::map<std::string, int> counts;
  for (const auto& arrow : arrows) ++counts[arrow.second];
  CHECK(counts == std::map<std::string, int>{{"s ipcq_copy 0 f ipcq_recv 1 ", 3},
                                             {"s ipcq_copy 1 f ipcq_recv 2 ", 3},
                                             {"s ipcq_copy 2 f ipcq_recv 0 ", 3}});
}

TEST_CASE("the trace shows the launch, a kernel's spans and its scratch") {
  const TracedRun run = trace_three_pes();
  const Timeline timeline{run.text};
  REQUIRE(timeline.select("launch").size() == 1);
  CHECK(timeline.select("launch")[0].end() == run.result.latency);
  std::map<std::string, int> spans;
  for (const Timeline::Event& span : timeline.select("span")) ++spans[span.name];
  CHECK(spans == std::map<std::string, int>{{"turn", 9}, {"whole", 3}});
  Bytes peak = 0;
  for (const Timeline::Event& level : timeline.select("C"))
    peak = std::max<Bytes>(peak, std::stoll(level.arg("bytes")));
  CHECK(peak == run.result.scratch_peak);
  CHECK(timeline.select("C").back().arg("bytes") == "0");
}

TEST_CASE("a filter keeps the components that it names") {
  const TracedRun run = trace_three_pes({.components = {"pe_gemm", "cube0.pe1.pe_dma", "pe2.pe_ipcq"}});
  const Timeline timeline{run.text};
  std::set<std::string> tracks;
  for (const Timeline::Event& slice : timeline.select("X")) {
    if (slice.track.starts_with("pe_")) tracks.insert(slice.process.back() + slice.track);
  }
  CHECK(tracks == std::set<std::string>{"0pe_gemm", "1pe_gemm", "2pe_gemm", "1pe_dma", "2pe_ipcq"});
  CHECK(timeline.busy(Engine::pe_gemm) == run.result.occupancy[Engine::pe_gemm]);
  CHECK(timeline.select("message").empty());
}

TEST_CASE("windows cut slices, so that two together hold what the whole does") {
  const TracedRun run = trace_three_pes();
  const Time middle = run.result.latency / 2;
  const Timeline early{trace_three_pes({.to = middle}).text};
  const Timeline late{trace_three_pes({.from = middle}).text};
  for (const Engine engine : all_engines) CHECK(early.busy(engine) + late.busy(engine) == run.result.occupancy[engine]);
  for (const Timeline::Event& event : early.events) CHECK(event.end() <= middle);
  CHECK(late.events.front().start() == middle);
  CHECK(late.select("C").front().start() == middle);
}

TEST_CASE("a bad filter is refused before anything is written") {
  std::ostringstream out;
  const auto error = [&](const TraceFilter& filter) {
    return error_of<InputError>([&] { const TraceWriter trace{out, default_topology(), filter}; });
  };
  CHECK(error({.components = {"sip0.pe8"}}) ==
        "the trace filter 'sip0.pe8' names no component; give parts of a name such as sip3.cube15.pe7.pe_dma, where "
        "the engines are pe_cpu, pe_dma, pe_fetch_store, pe_gemm, pe_math, pe_ipcq");
  CHECK(error({.components = {"cube"}}) == Has{"names no component"});
  CHECK(error({.components = {""}}) == Has{"names no component"});
  CHECK(error({.from = 5ns, .to = 5ns}) ==
        "a trace's window must start at 0 ns or later and end after it starts, got 5 ns to 5 ns");
  CHECK(out.str().empty());
}

TEST_CASE("a trace is valid after a failed launch, and names stay text") {
  static constexpr const char* name = "a \"b\" \\ {c}\n</script> é";
  const auto kernel = [](TLContext& tl, bool deadlocks) -> Task<> {
    {
      const auto span = tl.span(name);
      co_await tl.zeros({16, 16});
    }
    const auto open = tl.span("open");
    if (deadlocks) co_await tl.recv(Port::prev, {1}, DType::f32);
  };
  std::ostringstream out;
  {
    TraceWriter trace{out, default_topology()};
    Context ctx{default_topology()};
    ctx.observe(trace);
    ctx.wire(0, Port::prev, 1, Port::next);
    CHECK_THROWS_AS(ctx.launch_on({0}, name, kernel, true), KernelError);
    ctx.launch_on({0}, "second", kernel, false);
    CHECK_THROWS_AS(ctx.launch_on({0}, "third", kernel, true), KernelError);
  }
  const Timeline timeline{out.str()};
  const std::vector<Timeline::Event> launches = timeline.select("launch");
  REQUIRE(launches.size() == 3);
  CHECK(launches[0].name == name);
  CHECK(launches[0].arg("failed") == "true");
  CHECK(launches[1].json.at("args").items().empty());
  CHECK(launches[2].arg("failed") == "true");
  CHECK(timeline.select("span").at(0).name == name);
  CHECK(timeline.busy(Engine::pe_math) == 3 * 5ns);
}

}  // namespace
}  // namespace kernbench::test
