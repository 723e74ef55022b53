#pragma once
// Internal: not installed.

#include <vector>

#include "kernbench/config/mesh.hpp"

namespace kernbench::ccl::detail {

using kernbench::detail::Cell;

/// A short tour of distinct `cells`, as positions in that list, starting with 0. Rows and columns that hold no cell
/// do not count, so one PE of each cube makes a grid of cubes.
std::vector<Index> grid_cycle(const std::vector<Cell>& cells);

}  // namespace kernbench::ccl::detail
