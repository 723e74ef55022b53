#pragma once
// Internal: not installed.

#include <array>
#include <cstdlib>

#include "kernbench/config/topology.hpp"

namespace kernbench::detail {

/// A place in a Grid, or a step from one to another.
struct Cell {
  Index row = 0;
  Index col = 0;

  Cell operator+(Cell step) const { return {row + step.row, col + step.col}; }
  auto operator<=>(const Cell&) const = default;
};

/// West, east, north and south.
inline constexpr std::array<Cell, 4> compass{{{0, -1}, {0, 1}, {-1, 0}, {1, 0}}};

inline Cell cell_of(Index index, Grid grid) { return {index / grid.cols, index % grid.cols}; }
inline Index index_of(Cell cell, Grid grid) { return cell.row * grid.cols + cell.col; }
inline Index hops(Cell a, Cell b) { return std::abs(a.row - b.row) + std::abs(a.col - b.col); }

/// A PE's router in the one mesh that the cubes of its SIP make.
inline Cell router_of(const Topology& topology, PeId id) {
  const Grid pes = topology.cube.pes;
  const Cell cube = cell_of(topology.locate(id).cube, topology.sip.cubes);
  return Cell{cube.row * pes.rows, cube.col * pes.cols} + cell_of(id % pes.size(), pes);
}

}  // namespace kernbench::detail
