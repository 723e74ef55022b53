#pragma once
// Internal: not installed.

#include <cstdlib>
#include <vector>

#include "kernbench/base/units.hpp"

namespace kernbench::ccl::detail {

struct Cell {
  Index row = 0;
  Index col = 0;

  auto operator<=>(const Cell&) const = default;
};

inline Index hops(Cell a, Cell b) { return std::abs(a.row - b.row) + std::abs(a.col - b.col); }

/// A short tour of distinct `cells`, as positions in that list, starting with 0. Rows and columns that hold no cell
/// do not count, so one PE of each cube makes a grid of cubes.
std::vector<Index> grid_cycle(const std::vector<Cell>& cells);

}  // namespace kernbench::ccl::detail
