#include <numeric>

#include "ccl/harness.hpp"
#include "kernbench/config/document_file.hpp"
#include "kernbench/kernels/collective/bench.hpp"

namespace kernbench::test {
namespace {

ccl::Settings settings_in(std::string_view yaml) { return ccl::read_settings(parse_document(yaml, "ccl.yaml")); }

/// Rank 0 adds up each chunk and sends it back.
Task<> hub_all_reduce(ccl::Call call) {
  const ccl::Pieces pieces{call, 1};
  ccl::Pipe pipe{call, pieces.largest()};
  for (Index piece = 0; piece < pieces.count(); ++piece) {
    const Range range = pieces.at(0, piece);
    ccl::Pipe::Chunk total = co_await pipe.take(range);
    if (call.rank == 0) {
      for (Index rank = 1; rank < call.group.size(); ++rank) {
        const ccl::Pipe::Chunk theirs = co_await pipe.receive(rank, range.count);
        pipe.merge(total, theirs);
      }
      for (Index rank = 1; rank < call.group.size(); ++rank) pipe.send(total, rank);
    } else {
      pipe.send(total, 0);
      total = co_await pipe.receive(0, range.count);
    }
    pipe.put(total, range.first);
  }
  co_await pipe.finish();
}

/// Round each cube, and then between cubes in every lane at once.
Task<> cube_then_lane(ccl::Call call) {
  co_await ccl::ring_pass(call.within(ccl::Level::cube));
  co_await ccl::direct_exchange(call.across(ccl::Level::cube).as(call.operation, call.out, call.out));
}

ccl::AlgorithmRegistry own_algorithms() {
  ccl::AlgorithmRegistry algorithms = ccl::stock_algorithms();
  algorithms.add("hub", {.summary = "Everything through rank 0", .all_reduce = hub_all_reduce});
  algorithms.add("cube_then_lane", {.all_reduce = cube_then_lane});
  return algorithms;
}

Task<> fetch_once(ccl::Call call, Task<ccl::Pipe::Chunk> (*fetch)(ccl::Pipe&)) {
  ccl::Pipe pipe{call, 3};
  co_await fetch(pipe);
  co_await pipe.finish();
}

/// Between two ranks. The merge waits for a send that cannot end before the peer's receive has been issued.
Task<> swap_after_finish(ccl::Call call) {
  const Index half = call.size() / 2;
  ccl::Pipe pipe{call, half};
  const ccl::Pipe::Chunk first = co_await pipe.take({0, half});
  const ccl::Pipe::Chunk second = co_await pipe.take({half, half});
  co_await pipe.finish();
  pipe.send(first, 1 - call.rank);
  pipe.merge(first, second);
  const ccl::Pipe::Chunk theirs = co_await pipe.receive(1 - call.rank, half);
  pipe.put(first, 0);
  pipe.put(theirs, half);
  co_await pipe.finish();
}

/// Ranks 0 and 1 send to each other and then to rank 2, and nobody receives.
Task<> send_unheard(ccl::Call call) {
  if (call.rank == 2) co_return;
  ccl::Pipe pipe{call, call.size()};
  const ccl::Pipe::Chunk chunk = co_await pipe.take({0, call.size()});
  pipe.send(chunk, 1 - call.rank);
  pipe.send(chunk, 2);
  co_await pipe.finish();
}

/// What `body` leaves of 1000 numbers a rank, counting from 1, on links that hold less than half of them.
std::vector<float> on_short_queues(const ccl::Algorithm::Body& body, Index ranks) {
  Topology topology;
  topology.pe.ipcq = {.slots = 1, .slot_kib = 1};
  ccl::AlgorithmRegistry algorithms{"algorithm"};
  algorithms.add("own", {.all_reduce = body});
  Context ctx{topology, sanitized};
  const Group group{ctx, pes_from(0, ranks), {.algorithm = "own"}, algorithms};
  std::vector<float> values(static_cast<std::size_t>(1000 * ranks));
  std::iota(values.begin(), values.end(), 1.0F);
  const Tensor data = dealt(ctx, group, values);
  ccl::launch(ctx, group, Operation::all_reduce, data, data);
  return ctx.to_host<float>(data);
}

Task<> mean_kernel(TLContext& tl, TensorRef x, ccl::Group group) {
  const Tile values = co_await tl.load(x);
  co_await ccl::all_reduce(tl, group, values);
  co_await tl.div(values, group.size(), values);
  co_await tl.store(x, values);
}

}  // namespace

TEST_CASE("the manual's first collectives give a mean and a maximum") {
  Context ctx{default_topology()};
  const ccl::Group group{ctx, {0, 1, 2, 3}, {.algorithm = "ring"}};
  const Tensor x = ctx.from_host(std::vector<float>{1, 2, 3, 6}, {4}, DType::f32, ccl::part_per_rank(group, {1}));
  const Tensor y = ctx.empty({1}, DType::f32, ccl::copy_per_rank(group, {1}));
  ccl::launch(ctx, group, ccl::Operation::all_reduce, x, y, ccl::ReduceOp::max);  // From the host.
  ctx.launch("mean", mean_kernel, x, group);                                      // From a kernel.
  CHECK(ctx.to_host<float>(y, 3) == std::vector<float>{6});
  CHECK(ctx.to_host<float>(x) == std::vector<float>(4, 3));
}

TEST_CASE("a harness adds algorithms of its own") {
  for (const std::string name : {"hub", "cube_then_lane"}) {
    Topology topology;
    topology.pe.ipcq = {.slots = 1, .slot_kib = 1};
    Context ctx{topology, sanitized};
    const Group group{ctx, ccl::first_pes(topology, 2, 2, 3), {.algorithm = name, .chunk_kib = 2}, own_algorithms()};
    const collective::Problem problem{.elements = 5003, .ranks = 12};
    const auto [in, out] = collective::make_tensors(ctx, group, problem);
    ccl::launch(ctx, group, problem.operation, in, out);
    CHECK(collective::worst_error(ctx, problem, out) == 0);
  }
  BenchRegistry benches;
  add_collective_bench(benches, own_algorithms());
  CHECK(benches.at("collective").panel("hub").summary == "Everything through rank 0");
}

TEST_CASE("a Pipe still issues receives early after it has been finished once") {
  std::vector<float> expected;
  for (const int own : {0, 1000}) {
    for (int i = 1; i <= 500; ++i) expected.push_back(static_cast<float>(2 * (own + i) + 500));
    for (int i = 1; i <= 500; ++i) expected.push_back(static_cast<float>(1000 - own + i));
  }
  CHECK(on_short_queues(swap_after_finish, 2) == expected);
}

TEST_CASE("a deadlock in a Pipe is blamed on each rank's oldest send") {
  CHECK(error_of<KernelError>([] { on_short_queues(send_unheard, 3); }) ==
        Has{"cycle of 2, each waiting for the next: sip0.cube0.pe0 -> sip0.cube0.pe1 -> sip0.cube0.pe0"});
}

TEST_CASE("a Pipe refuses a chunk that is too long, lies outside the buffer or comes from no rank") {
  const auto fetching = [](Task<ccl::Pipe::Chunk> (*fetch)(ccl::Pipe&)) {
    ccl::AlgorithmRegistry algorithms{"algorithm"};
    algorithms.add("wrong", {.all_reduce = [fetch](ccl::Call call) { return fetch_once(call, fetch); }});
    Context ctx{default_topology()};
    const Group group{ctx, {0}, {.algorithm = "wrong"}, algorithms};
    const Tensor data = dealt(ctx, group, {1, 2, 3, 4, 5});
    return error_of<KernelError>([&] { ccl::launch(ctx, group, Operation::all_reduce, data, data); });
  };
  CHECK(fetching([](ccl::Pipe& pipe) {
          return pipe.take({0, 4});
        }) == Has{"4 elements from 0 lie outside a tile of shape [3]"});
  CHECK(fetching([](ccl::Pipe& pipe) {
          return pipe.take({3, 3});
        }) == Has{"the algorithm asked for 3 elements from position 3 of a buffer of 5"});
  CHECK(fetching([](ccl::Pipe& pipe) { return pipe.receive(-1, 3); }) ==
        Has{"the algorithm asked to receive from rank -1"});
  CHECK(fetching([](ccl::Pipe& pipe) { return pipe.receive(1, 3); }) ==
        Has{"there is no rank 1; this group has ranks 0 to 0"});
}

TEST_CASE("YAML fills the settings, and leaves the defaults of what it omits") {
  const ccl::Settings settings = settings_in("algorithm: lrab_hierarchical_allreduce\nchunk_kib: 8\n");
  CHECK(settings.algorithm == "hierarchical");
  CHECK(settings.chunk_kib == 8);
  CHECK(settings.window == 2);
  CHECK(settings_in("").algorithm == "ring");
  CHECK(settings_in("window: 5").window == 5);
}

TEST_CASE("wrong settings are refused with their place") {
  const auto error = [](std::string_view yaml) { return error_of<InputError>([&] { settings_in(yaml); }); };
  CHECK(error("algorithm: tre") == Has{"ccl.yaml:1:1: algorithm: unknown algorithm 'tre'; did you mean 'tree'?"});
  CHECK(error("chunk_kb: 4") == Has{"unknown key 'chunk_kb'; did you mean 'chunk_kib'?"});
  CHECK(error("window: 0") == "ccl.yaml:1:1: window: expected a value from 1 to 1024, got 0");
}

TEST_CASE("the default chunk is a slot, or what keeps the buffers to a quarter of scratch") {
  Topology roomy;
  roomy.pe.tcm.scratch_kib = 4096;
  CHECK(ccl::resolve({}, roomy).chunk_kib == 64);
  CHECK(ccl::resolve({}, {}).chunk_kib == 32);
  CHECK(ccl::resolve({.window = 10}, {}).chunk_kib == 16);
  CHECK(ccl::scratch_needed(ccl::resolve({}, {})) == 256 * kib);
}

}  // namespace kernbench::test
