#include <algorithm>

#include "ccl/harness.hpp"

namespace kernbench::test {
namespace {

using Numbers = std::vector<float>;

/// Senders send their PE's number through `to`, and receivers keep what comes through `from`.
Numbers heard(Context& ctx, const std::vector<PeId>& senders, Port to, const std::vector<PeId>& receivers, Port from) {
  std::vector<PeId> pes;
  std::set_union(senders.begin(), senders.end(), receivers.begin(), receivers.end(), std::back_inserter(pes));
  Numbers numbers(receivers.size(), -1);
  ctx.launch_on(pes, "probe", [&](TLContext& tl) -> Task<> {
    const Tile own = co_await tl.full({1}, static_cast<double>(tl.pe()), DType::f32);
    if (std::binary_search(senders.begin(), senders.end(), tl.pe())) co_await tl.send(to, own);
    const auto place = std::find(receivers.begin(), receivers.end(), tl.pe());
    if (place == receivers.end()) co_return;
    const Tile theirs = co_await tl.recv(from, {1}, DType::f32);
    const double number = co_await tl.read(theirs);
    numbers[place - receivers.begin()] = static_cast<float>(number);
  });
  return numbers;
}

Numbers heard_round(Context& ctx, const std::vector<PeId>& pes, Port to, Port from) {
  return heard(ctx, pes, to, pes, from);
}

}  // namespace

TEST_CASE("the PE ring joins mesh neighbours in every cube, both ways") {
  Context ctx{default_topology()};
  ccl::wire_pe_ring(ctx, 8);
  CHECK(heard_round(ctx, pes_from(0, 8), Port::next, Port::prev) == Numbers{4, 0, 1, 2, 5, 6, 7, 3});
  CHECK(heard_round(ctx, pes_from(200, 8), Port::prev, Port::next) == Numbers{201, 202, 203, 207, 200, 204, 205, 206});
}

TEST_CASE("rings of one and two work, and replace an earlier ring") {
  Context ctx{default_topology()};
  ccl::wire_pe_ring(ctx, 8);
  ccl::wire_pe_ring(ctx, 2);
  CHECK(heard_round(ctx, {8, 9}, Port::next, Port::prev) == Numbers{9, 8});
  ccl::wire_pe_ring(ctx, 1);
  CHECK(heard_round(ctx, {8}, Port::next, Port::prev) == Numbers{8});
}

TEST_CASE("each lane has its own ring of cubes") {
  Context ctx{default_topology()};
  ccl::wire_cube_ring(ctx, 8, 4);
  CHECK(heard_round(ctx, pes_from(37, 8, 8), Port::cube_next, Port::cube_prev) ==
        Numbers{69, 37, 45, 53, 77, 85, 93, 61});
}

TEST_CASE("the PE grid and the cube mesh join neighbours and leave edges unwired") {
  Context ctx{default_topology()};
  ccl::wire_pe_grid(ctx);
  ccl::wire_cube_mesh(ctx);
  CHECK(heard(ctx, {8, 14}, Port::intra_east, {9, 15}, Port::intra_west) == Numbers{8, 14});
  CHECK(heard(ctx, {15}, Port::intra_north, {11}, Port::intra_south) == Numbers{15});
  CHECK(heard(ctx, {139}, Port::west, {131}, Port::east) == Numbers{139});
  CHECK(heard(ctx, {139}, Port::south, {171}, Port::north) == Numbers{139});
  CHECK(heard_round(ctx, pes_from(9, 4, 128), Port::sip_east, Port::sip_west) == Numbers{393, 9, 137, 265});
  for (const Port port : {Port::intra_east, Port::intra_south, Port::east, Port::south, Port::sip_south}) {
    CHECK(error_of<KernelError>([&] { heard(ctx, {127}, port, {}, port); }) == Has{std::string(port.name())});
  }
}

TEST_CASE("a torus has SIPs to the north and south") {
  Topology topology;
  topology.system = {.sips = 9, .network = SystemNetwork::torus};
  Context ctx{topology};
  ccl::wire_cube_mesh(ctx);
  CHECK(heard_round(ctx, pes_from(128, 3, 384), Port::sip_south, Port::sip_north) == Numbers{896, 128, 512});
}

TEST_CASE("any two PEs can be joined under one name") {
  Context ctx{default_topology()};
  ccl::wire_pair(ctx, 3, 500, Port{"far"});
  CHECK(heard_round(ctx, {3, 500}, Port{"far"}, Port{"far"}) == Numbers{500, 3});
  CHECK(error_of<InputError>([&] { ccl::wire_pe_ring(ctx, 0); }) == "expected 1 to 8 PEs of a cube, got 0");
}

}  // namespace kernbench::test
