#include <memory>
#include <stdexcept>

#include "kernbench/sim/simulation.hpp"
#include "support/kernels.hpp"

namespace kernbench::test {
namespace {

void wire_ring(Context& ctx, Index pes) {
  for (PeId pe = 0; pe < pes; ++pe) ctx.wire(pe, Port::next, (pe + 1) % pes, Port::prev);
}

template <class Kernel>
std::string error_on_ring(Index pes, Kernel kernel) {
  Context ctx{default_topology()};
  wire_ring(ctx, pes);
  return error_of<KernelError>([&] { ctx.launch_on(first_pes(pes), "ring", kernel); });
}

const std::string receive_first_line = line_of("tl.recv(Port::prev, {4}");
Task<> receive_first(TLContext& tl) {
  const Tile x = co_await tl.recv(Port::prev, {4}, DType::f32);
  co_await tl.send(Port::next, x);
}

TEST_CASE("a deadlock gives the cycle first, and folds like PEs into one line") {
  CHECK(error_on_ring(512, receive_first) ==
        "kernel 'ring' at 0 ns: deadlock: it is waiting, and nothing under way can wake it\n"
        "  cycle of 512, each waiting for the next: sip0.cube0.pe0 -> sip3.cube15.pe7 -> sip3.cube15.pe6 -> "
        "sip3.cube15.pe5 -> ... -> sip0.cube0.pe0\n"
        "  sip0.cube0.pe0, sip3.cube15.pe7 and 510 more wait to receive on port 'prev' at " +
            receive_first_line + "; the peers are sip3.cube15.pe7, sip3.cube15.pe6 and 510 more");
}

TEST_CASE("senders that fill each other's slots deadlock, though they never await") {
  const std::string message = error_on_ring(2, [](TLContext& tl) -> Task<> {
    static_cast<void>(tl.send(Port::next, tl.empty({300 * kib}, DType::i8)));
    co_return;
  });
  CHECK(message == Has{"sip0.cube0.pe0 and sip0.cube0.pe1 wait for a free slot to send on port 'next' at " +
                       line_of("{300 * kib}")});
}

TEST_CASE("a deadlock with no cycle starts from the PE whose peer has ended") {
  const std::string message = error_on_ring(4, [](TLContext& tl) -> Task<> {
    if (tl.pe() != 2) co_await receive_first(tl);
  });
  CHECK(message == Has{"can wake it\n  sip0.cube0.pe3 waits to receive on port 'prev' at " + receive_first_line +
                       "; the peer is sip0.cube0.pe2, where the kernel has ended or never ran\n  sip0.cube0.pe0 and "});
}

Task<> endless_traffic(Context& ctx) {
  for (;;) co_await ctx.transfer({.pe = 1, .slice = 0, .bytes = kib});
}

TEST_CASE("background traffic neither hides a deadlock nor keeps a launch from ending") {
  Context ctx{default_topology()};
  wire_ring(ctx, 2);
  ctx.simulation().spawn(endless_traffic(ctx));
  CHECK(ctx.launch_on({0}, "quick", [](TLContext& tl) -> Task<> { co_await tl.zeros({1}); }).latency == 7ns);
  CHECK(error_of([&] { ctx.launch_on({0, 1}, "stuck", receive_first); }) == Has{"kernel 'stuck' at 7 ns: deadlock"});
}

TEST_CASE("a receive that differs from the send names both ends") {
  for (const DType dtype : {DType::f32, DType::i32}) {
    const Index count = dtype == DType::f32 ? 5 : 4;
    const std::string message = error_on_ring(2, [&](TLContext& tl) -> Task<> {
      if (tl.pe() == 0) co_await tl.send(Port::next, tl.empty({2, 2}, DType::f32));
      if (tl.pe() == 1) co_await tl.recv(Port::prev, {count}, dtype);
    });
    CHECK(message == Has{"on sip0.cube0.pe1 at 12.063 ns (" + line_of("{count}, dtype") + "): recv expects " +
                         std::string(name_of(dtype))});
    CHECK(message ==
          Has{"but the next message is f32 [2, 2], sent by sip0.cube0.pe0 at " + line_of("tl.empty({2, 2}")});
  }
}

TEST_CASE("a message that is never received fails the launch") {
  const std::string message = error_on_ring(2, [](TLContext& tl) -> Task<> {
    if (tl.pe() == 1) co_await tl.send(Port::next, tl.empty({3}, DType::f16));
  });
  CHECK(message == "kernel 'ring' on sip0.cube0.pe1 at 0 ns (" + line_of("tl.empty({3}") +
                       "): this message of f16 [3] on port 'next' was never received; sip0.cube0.pe0 must call tl.recv "
                       "on port 'prev' before the launch ends");
}

TEST_CASE("an unwired port lists those that are wired") {
  const auto from_east = [](TLContext& tl) -> Task<> { co_await tl.recv(Port::east, {1}, DType::f32); };
  CHECK(error_on_ring(2, from_east) ==
        Has{line_of("from_east =") + "): port 'east' is not wired on this PE (wired: next, prev); call Context::wire"});

  Context ctx{default_topology()};
  const Channel pair = ctx.open_channel({0, 1}, "pair");
  const auto to_outsider = [&](TLContext& tl) -> Task<> { co_await tl.recv({pair, 2}, {1}, DType::f32); };
  CHECK(error_of([&] { ctx.launch_on({0}, "test", to_outsider); }) == Has{"PE 2 is not a member of channel 'pair'"});
}

TEST_CASE("rewiring a port frees the port that it led to") {
  Context ctx{default_topology()};
  wire_ring(ctx, 3);
  wire_ring(ctx, 2);
  CHECK(error_of([&] { ctx.launch_on({2}, "test", receive_first); }) ==
        Has{"port 'prev' is not wired on this PE (wired: none)"});
}

const std::string last_call_line = line_of("tl.zeros({1})");
Task<> throw_on_pe1(TLContext& tl, std::shared_ptr<int> /*held*/) {
  const auto scope = tl.scratch_scope();
  const TensorRef square = tl.ref(PhysAddr{}, {256, 256}, DType::f16);
  const Pending<> under_way = tl.composite({.a = square, .b = square});
  co_await tl.zeros({1});
  if (tl.pe() == 1) throw std::out_of_range("my own bug");
  co_await under_way;
}

TEST_CASE("a kernel's exception reaches the harness, every frame is destroyed, and the Context goes on") {
  Context ctx{default_topology(), {.threads = 2, .explain = true}};
  const Tensor kept = ctx.from_host(std::vector{1.0, 2.0}, {2}, DType::f32, on_pe0);
  const auto token = std::make_shared<int>();
  std::string nested;
  const std::string message = error_of<KernelError>([&] {
    try {
      ctx.launch_on({0, 1, 2}, "thrower", throw_on_pe1, token);
    } catch (const KernelError& error) {
      nested = error_of<std::out_of_range>([&] { std::rethrow_if_nested(error); });
      throw;
    }
  });
  // The scope that the exception ended was still in use, but that is only a symptom.
  CHECK(message == "kernel 'thrower' on sip0.cube0.pe1 at 9 ns (after " + last_call_line + "): my own bug");
  CHECK(nested == "my own bug");
  CHECK(token.use_count() == 1);

  const auto square = [](TLContext& tl, TensorRef x) -> Task<> {
    const Tile tile = co_await tl.load(x);
    co_await tl.mul(tile, tile, tile);
    co_await tl.store(x, tile);
  };
  CHECK(ctx.launch("square", square, kept).latency == 221ns + 7ns);
  CHECK(ctx.to_host<double>(kept) == std::vector{1.0, 4.0});
}

TEST_CASE("a kernel that never ends stops at a limit, which the user can raise") {
  const auto run = [](Limits limits) {
    Context ctx{default_topology(), {.limits = limits}};
    return error_of<KernelError>([&] {
      ctx.launch_on({0}, "long", [](TLContext& tl) -> Task<> {
        const Tile x = tl.empty({1}, DType::f32);
        for (int i = 0; i < 1000; ++i) co_await tl.copy_to(x, 1);
      });
    });
  };
  const std::string where = "\n  sip0.cube0.pe0 waits for the copy_to at " + line_of("tl.copy_to(x, 1)");
  CHECK(run({.events = 500}) ==
        Has{"still running at the limit of 500 events; if it is meant to run that long, raise --max-events"});
  CHECK(run({.time = 6999ns}) ==
        Has{"the limit of 6999 ns of simulated time; if it is meant to run that long, raise --max-time-ns"});
  CHECK(run({.time = 6999ns}) == Has{where});
  CHECK(run({.time = 7000ns}) == "(nothing was thrown)");
}

TEST_CASE("a kernel cannot launch, or wait for another PE's command") {
  Context ctx{default_topology()};
  const auto relaunch = [&](TLContext& /*tl*/) -> Task<> {
    ctx.launch_on({1}, "inner", receive_first);
    co_return;
  };
  CHECK(error_of([&] { ctx.launch_on({0}, "outer", relaunch); }) == Has{"a launch is for the host between launches"});

  Pending<> shared;
  const auto peek = [&](TLContext& tl) -> Task<> {
    if (tl.pe() == 0) shared = tl.zeros({1});
    co_await shared;
  };
  CHECK(error_of([&] { ctx.launch_on({0, 1}, "peek", peek); }) == Has{"this awaits a command of another PE"});
}

}  // namespace
}  // namespace kernbench::test
