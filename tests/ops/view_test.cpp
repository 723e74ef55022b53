#include "kernbench/ops/view.hpp"

#include <algorithm>
#include <set>
#include <vector>

#include "kernbench/base/random.hpp"
#include "support/check.hpp"

namespace kernbench::test {
namespace {

TEST_CASE("a physical address packs its fields and decodes again") {
  const PhysAddr address{{511, 255, 254}, 128 * gib - 1, 3};
  const PhysAddr decoded = PhysAddr::decode(address.encode());
  CHECK(decoded.rack() == 3);
  CHECK(decoded.location() == PeLocation{511, 255, 254});
  CHECK(decoded.offset() == 128 * gib - 1);
  CHECK(PhysAddr{{1, 2, 3}, 0x1000}.encode() == (1ULL << 53U) + (2ULL << 45U) + (3ULL << 37U) + 0x1000);
  CHECK(error_of([] { return PhysAddr({0, 256, 0}, 0); }) == "a physical address holds a cube from 0 to 255, got 256");
}

/// A block of a 7 x 9 matrix, perhaps stepped, transposed and broadcast.
View random_view(Random& random) {
  View view =
      View::dense(Space::tcm, PhysAddr{{}, 4 * random.below(8)}, 7, 9, random.below(2) == 0 ? DType::f16 : DType::f32);
  const Index row_step = random.between(1, 2);
  const Index col_step = random.between(1, 3);
  const Index row = random.below(7);
  const Index col = random.below(9);
  view = view.block({row, random.between(0, ceil_div(7 - row, row_step))},
                    {col, random.between(1, ceil_div(9 - col, col_step))});
  view.row_stride *= row_step;
  view.col_stride *= col_step;
  if (view.rows == 1 && random.below(2) == 0) view = view.stretched(3, view.cols);
  return random.below(2) == 0 ? view : view.transposed();
}

std::set<Bytes> bytes_of(const View& view) {
  std::set<Bytes> bytes;
  for (Index row = 0; row < view.rows; ++row) {
    for (Index col = 0; col < view.cols; ++col) {
      for (Bytes i = 0; i < size_of(view.dtype); ++i) bytes.insert(view.block({row, 1}, {col, 1}).address.offset() + i);
    }
  }
  return bytes;
}

TEST_CASE("runs and overlap agree with listing every byte") {
  Random random{1};
  for (int trial = 0; trial < 3000; ++trial) {
    const View a = random_view(random);
    const View b = random_view(random);
    const std::set<Bytes> in_a = bytes_of(a);
    const std::set<Bytes> in_b = bytes_of(b);
    std::vector<Bytes> in_runs;
    const Runs runs = runs_of(a);
    runs.for_each([&](Bytes offset) {
      for (Bytes i = 0; i < runs.length; ++i) in_runs.push_back(a.address.offset() + offset + i);
    });
    REQUIRE(in_runs == std::vector<Bytes>(in_a.begin(), in_a.end()));
    REQUIRE(overlap(a, b) == std::any_of(in_a.begin(), in_a.end(), [&](Bytes byte) { return in_b.contains(byte); }));
  }
}

}  // namespace
}  // namespace kernbench::test
