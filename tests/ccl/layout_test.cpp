#include <algorithm>
#include <bit>
#include <cstdlib>

#include "ccl/harness.hpp"

namespace kernbench::test {
namespace {

bool side_by_side(Index a, Index b, Index cols) {
  return std::abs(a / cols - b / cols) + std::abs(a % cols - b % cols) == 1;
}

/// Neighbours in a SIP, or the same cube of neighbouring SIPs in a ring of four.
bool cubes_touch(Index a, Index b) {
  return a / 16 == b / 16 ? side_by_side(a % 16, b % 16, 4) : a % 16 == b % 16 && (a / 16 + b / 16) % 2 == 1;
}

/// Whether any ring of neighbours goes on from `path` through all of `cells`, by trying them all.
bool ring_exists(const std::vector<Index>& cells, std::vector<Index>& path) {
  if (path.size() == cells.size()) return side_by_side(path.back(), path.front(), 4);
  for (const Index cell : cells) {
    if (!side_by_side(path.back(), cell, 4) || std::count(path.begin(), path.end(), cell) > 0) continue;
    path.push_back(cell);
    if (ring_exists(cells, path)) return true;
    path.pop_back();
  }
  return false;
}

template <class Touch>
Index long_steps(const Topology& topology, const std::vector<PeId>& pes, Touch touch) {
  const std::vector<Index> order = ccl::ring_order(topology, pes);
  std::vector<Index> sorted = order;
  std::sort(sorted.begin(), sorted.end());
  REQUIRE(sorted == pes_from(0, std::ssize(pes)));
  REQUIRE(order[0] == 0);
  Index count = 0;
  for (std::size_t i = 0; i < order.size(); ++i)
    count += touch(pes[order[i]], pes[order[(i + 1) % order.size()]]) ? 0 : 1;
  return count;
}

void check_every_subset(Index rows) {
  Topology topology;
  topology.cube.pes = {rows, 4};
  for (unsigned subset = 1; subset < 1U << (rows * 4); ++subset) {
    std::vector<PeId> pes;
    for (unsigned left = subset; left != 0; left &= left - 1) pes.push_back(std::countr_zero(left));
    std::vector<Index> path{pes[0]};
    CAPTURE(subset);
    CHECK((long_steps(topology, pes, [](PeId a, PeId b) { return side_by_side(a, b, 4); }) == 0) ==
          ring_exists(pes, path));
  }
}

Index long_cube_steps(Index first, Index count) {
  return long_steps({}, ccl::lane_pes({}, first, count, 3), [](PeId a, PeId b) { return cubes_touch(a / 8, b / 8); });
}

std::vector<Index> parents_in(const std::vector<ccl::TreeNode>& nodes) {
  std::vector<Index> parents(nodes.size());
  std::transform(nodes.begin(), nodes.end(), parents.begin(), [](const ccl::TreeNode& node) { return node.parent; });
  return parents;
}

}  // namespace

TEST_CASE("a cube's ring runs east along one row and back along the other") {
  CHECK(ccl::ring_order({}, pes_from(0, 8)) == std::vector<Index>{0, 1, 2, 3, 7, 6, 5, 4});
}

TEST_CASE("any PEs of a cube get a ring of neighbours if they have one") { check_every_subset(2); }

TEST_CASE("any cells of a 4 x 4 grid get a ring of neighbours if they have one" * doctest::test_suite("slow")) {
  check_every_subset(4);
}

TEST_CASE("consecutive cubes get a ring of neighbours if they have one") {
  for (Index first = 0; first < 16; ++first) {
    for (Index count = 1; first + count <= 16; ++count) {
      std::vector<Index> path{first};
      CHECK((long_cube_steps(first + 16, count) == 0) == ring_exists(pes_from(first, count), path));
    }
  }
}

TEST_CASE("a ring leaves and enters SIPs at like cubes") {
  CHECK(long_cube_steps(0, 32) == 0);
  CHECK(long_cube_steps(0, 64) == 0);
  CHECK(long_cube_steps(8, 20) == 0);
  CHECK(long_cube_steps(0, 24) == 0);
  CHECK(long_cube_steps(0, 48) == 1);  // SIP 2 does not touch SIP 0.
}

TEST_CASE("the ring of a whole machine takes one hop at a time and enters each SIP once") {
  const auto router = [](PeId pe) { return (pe / 32 % 4 * 2 + pe / 4 % 2) * 16 + pe / 8 % 4 * 4 + pe % 4; };
  const auto touch = [&](PeId a, PeId b) { return a / 128 == b / 128 && side_by_side(router(a), router(b), 16); };
  CHECK(long_steps({}, pes_from(0, 512), touch) == 4);
}

TEST_CASE("a ring over a torus of SIPs uses its wrapping links") {
  Topology topology;
  topology.system = {.sips = 9, .network = SystemNetwork::torus};
  CHECK(ccl::ring_order(topology, pes_from(0, 9, 128)) == std::vector<Index>{0, 1, 2, 5, 4, 7, 8, 6, 3});
}

TEST_CASE("a chain runs west and then north, in cubes, over cubes and over SIPs") {
  const auto chain = [](const std::vector<PeId>& pes, Index root) {
    return ccl::make_tree({}, pes, ccl::TreeShape::chain, root);
  };
  CHECK(parents_in(chain(pes_from(0, 8), 0)) == std::vector<Index>{-1, 0, 1, 2, 0, 4, 5, 6});
  CHECK(chain(pes_from(0, 8), 0)[0].children == std::vector<Index>{1, 4});
  CHECK(parents_in(chain(pes_from(0, 8), 5)) == std::vector<Index>{4, 0, 1, 2, 5, -1, 5, 6});
  CHECK(parents_in(chain({0, 1, 8, 9, 32, 33, 40, 128, 136, 256}, 0)) ==
        std::vector<Index>{-1, 0, 0, 2, 0, 4, 4, 0, 7, 7});
  CHECK(parents_in(chain({7, 3, 6}, 0)) == std::vector<Index>{-1, 2, 0});
}

TEST_CASE("a binomial tree counts from its root, and lists shallow subtrees first") {
  const auto nodes = ccl::make_tree({}, pes_from(0, 7), ccl::TreeShape::tree, 2);
  CHECK(parents_in(nodes) == std::vector<Index>{6, 6, -1, 2, 2, 4, 2});
  CHECK(nodes[2].children.front() == 3);
}

TEST_CASE("lists of PEs stay within the machine") {
  CHECK(ccl::first_pes({}, 2, 2, 1) == std::vector<PeId>{0, 8, 128, 136});
  CHECK(ccl::cube_pes({}, 17, 2) == std::vector<PeId>{136, 137});
  CHECK(ccl::lane_pes({}, 15, 2, 3) == std::vector<PeId>{123, 131});
  CHECK(error_of([] { ccl::first_pes({}, 5, 1, 1); }) == "expected 1 to 4 SIPs, got 5");
  CHECK(error_of([] { ccl::cube_pes({}, 0, 9); }) == "expected 1 to 8 PEs of a cube, got 9");
  CHECK(error_of([] { ccl::cube_pes({}, 64, 1); }) == "there is no cube 64; this machine has cubes 0 to 63");
  CHECK(error_of([] { ccl::lane_pes({}, 60, 5, 0); }) == "expected 1 to 4 cubes from cube 60, got 5");
  CHECK(error_of([] { ccl::lane_pes({}, 0, 1, 8); }) == "there is no lane 8; a cube has PEs 0 to 7");
}

}  // namespace kernbench::test
