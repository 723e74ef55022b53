#include "kernbench/analysis/op_log.hpp"
#include "support/kernels.hpp"

namespace kernbench::test {
namespace {

struct Exchange {
  Result result;
  Time sent;
  Time received;
};

/// PE 0 sends `bytes` to `peer`, which starts receiving after `pause`.
Exchange exchange(PeId peer, Bytes bytes, Duration pause = {}, const Topology& topology = {}) {
  Context ctx{topology};
  ctx.wire(0, Port::next, peer, Port::prev);
  Exchange times;
  times.result = ctx.launch_on({0, peer}, "exchange", [&](TLContext& tl) -> Task<> {
    const Tile tile = tl.empty({bytes}, DType::i8);
    if (tl.pe() == 0) {
      co_await tl.send(Port::next, tile);
      times.sent = tl.now();
    } else {
      co_await tl.simulation().delay(pause);
      co_await tl.recv(Port::prev, tile);
      times.received = tl.now();
    }
  });
  return times;
}

TEST_CASE("a message costs issue, set-up, its flow, the flight and the copy to scratch") {
  const Exchange times = exchange(1, 4 * kib);
  CHECK(times.sent == 2ns + 8ns + 16ns);
  CHECK(times.received == times.sent + 2ns + 4ns);
  CHECK(times.result.occupancy[Engine::pe_ipcq] == 8ns + 16ns + 4ns);  // Waiting is not busy.
  CHECK(times.result.counts.ipcq_sent == 4 * kib);
}

TEST_CASE("an empty message is one empty packet") {
  const Exchange times = exchange(128, 0);
  CHECK(times.sent == 10ns);
  CHECK(times.received == 510ns);
}

TEST_CASE("packets leave back to back, and a message is two records however many it takes") {
  const Exchange times = exchange(1, 3 * 64 * kib + 1024);
  CHECK(times.sent == 10ns + 3 * 256ns + 4ns);
  CHECK(times.received == 10ns + 3 * 256ns + 2ns + 64ns + 1ns);  // The short packet waits for the copy before it.
  CHECK(times.result.count("ipcq_copy") == 1);
  CHECK(times.result.count("ipcq_recv") == 1);
}

TEST_CASE("a sender waits for a credit once the slots are full") {
  const Exchange times = exchange(1, 5 * 64 * kib, 10us);
  CHECK(times.sent == 10us + 2ns + 64ns + 2ns + 256ns);
  CHECK(times.result.occupancy[Engine::pe_ipcq] == 8ns + 5 * 256ns + 5 * 64ns);
}

TEST_CASE("with one slot, every packet pays the round trip") {
  Topology topology;
  topology.pe.ipcq.slots = 1;
  const Duration packet = 2048ns + 500ns + 64ns;
  CHECK(exchange(128, 3 * 64 * kib, {}, topology).received == 10ns + 3 * packet + 2 * 500ns);
}

Task<> pass_round_the_ring(TLContext& tl, TensorRef x, TensorRef y) {
  const Tile mine = co_await tl.load(x);
  const Pending<Tile> theirs = tl.recv(Port::prev, x.shape(), x.dtype());  // A waiting receive never blocks a send.
  co_await tl.send(Port::next, mine);
  const Tile arrived = co_await theirs;
  co_await tl.store(y, arrived);
}

TEST_CASE("a message many times larger than its queue gets through whole") {
  Topology topology;
  topology.pe.ipcq = {.slots = 2, .slot_kib = 1};
  Context ctx{topology};
  const DPPolicy halves{.pe = Split::row_wise, .num_pes = 2};
  std::vector<float> values(2 * std::size_t{10007});
  std::iota(values.begin(), values.end(), 1.0F);
  const Tensor x = ctx.from_host(values, {std::ssize(values)}, DType::f32, halves);
  const Tensor y = ctx.empty(x.shape(), DType::f32, halves);
  ctx.wire(0, Port::next, 1, Port::prev);
  ctx.wire(1, Port::next, 0, Port::prev);
  ctx.launch("ring", pass_round_the_ring, x, y);
  std::rotate(values.begin(), values.begin() + 10007, values.end());
  CHECK(ctx.to_host<float>(y) == values);
}

TEST_CASE("messages on a link keep their order, and channels between the same PEs do not mix") {
  Context ctx{default_topology()};
  ctx.wire(0, Port::next, 1, Port::prev);
  const Channel channel = ctx.open_channel({0, 1}, "side");
  std::vector<double> seen;
  ctx.launch_on({0, 1}, "order", [&](TLContext& tl) -> Task<> {
    const std::array ports{Port::next, Port{channel, 1}, Port::next, Port{channel, 0}, Port::prev, Port::prev};
    for (Index i = 0; i < 3; ++i) {
      const Port port = ports[static_cast<std::size_t>(3 * tl.pe() + i)];
      const Tile tile = co_await tl.full({1}, static_cast<double>(i));
      if (tl.pe() == 0) {
        co_await tl.send(port, tile);
      } else {
        co_await tl.recv(port, tile);
        const double value = co_await tl.read(tile);
        seen.push_back(value);
      }
    }
  });
  CHECK(seen == std::vector{1.0, 0.0, 2.0});
}

}  // namespace
}  // namespace kernbench::test
