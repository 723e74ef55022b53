#include "kernbench/ccl/grid_cycle.hpp"

#include <algorithm>
#include <array>
#include <limits>
#include <map>
#include <numeric>
#include <utility>

namespace kernbench::ccl::detail {
namespace {

std::vector<Cell> without_gaps(std::vector<Cell> cells) {
  for (Index Cell::*axis : {&Cell::row, &Cell::col}) {
    std::map<Index, Index> places;
    for (const Cell& cell : cells) places[cell.*axis] = 0;
    Index next = 0;
    for (auto& place : places) place.second = next++;
    for (Cell& cell : cells) cell.*axis = places[cell.*axis];
  }
  return cells;
}

/// Gives each cell two links, as many as possible of them to neighbours, and then joins the loops that this makes.
class Tour {
 public:
  explicit Tour(const std::vector<Cell>& cells)
      : cells_(without_gaps(cells)),
        size_(std::ssize(cells)),
        neighbours_(size_),
        links_(size_, {none, none}),
        loop_(size_),
        reached_(size_) {
    find_neighbours();
    for (Index cell = 0; cell < size_; ++cell) {
      const bool black = (cells_[cell].row + cells_[cell].col) % 2 == 0;
      while (black && linked(cell, none) && add_link(cell)) {
      }
    }
    close_loops();
    while (join_loops_side_by_side()) {
    }
    for (Index cell = 0; cell < size_; ++cell) {
      if (loop_of(cell) != loop_of(0)) join_to_first_loop(cell);
    }
  }

  /// The cells that `start` is linked with, in order. On a path, `start` must be an end.
  [[nodiscard]] std::vector<Index> walk(Index start) const {
    std::vector<Index> order{start};
    const auto [one, other] = std::minmax(links_[start][0], links_[start][1]);
    for (Index from = start, at = one == none ? other : one; at != start && at != none;) {
      order.push_back(at);
      from = std::exchange(at, links_[at][links_[at][0] == from ? 1 : 0]);
    }
    return order;
  }

 private:
  static constexpr Index none = -1;

  /// Replaces the links a-a_next and b-b_next, of different loops, by a-b and a_next-b_next.
  struct Swap {
    Index extra_hops = std::numeric_limits<Index>::max();
    Index a = none, a_next = none, b = none, b_next = none;
  };

  /// How the search for a new link came to a cell: `from` would take over its link to `through`.
  struct Reached {
    Index search = 0;
    Index from = none, through = none;
  };

  void find_neighbours() {
    std::map<Cell, Index> at;
    for (Index cell = 0; cell < size_; ++cell) at[cells_[cell]] = cell;
    for (Index cell = 0; cell < size_; ++cell) {
      for (const Cell step : kernbench::detail::compass) {
        const auto found = at.find(cells_[cell] + step);
        if (found != at.end()) neighbours_[cell].push_back(found->second);
      }
    }
  }

  [[nodiscard]] bool linked(Index cell, Index to) const { return links_[cell][0] == to || links_[cell][1] == to; }
  void relink(Index cell, Index from, Index to) { links_[cell][links_[cell][0] == from ? 0 : 1] = to; }

  /// One augmenting path of a bipartite matching in which every cell takes two partners.
  bool add_link(Index start) {
    reached_[start].search = ++searches_;
    std::vector<Index> frontier{start};
    for (std::size_t next = 0; next < frontier.size(); ++next) {
      const Index black = frontier[next];
      for (const Index white : neighbours_[black]) {
        if (linked(black, white)) continue;
        if (linked(white, none)) {
          shift_links(start, black, white);
          return true;
        }
        for (const Index rival : links_[white]) {
          if (reached_[rival].search == searches_) continue;
          reached_[rival] = {searches_, black, white};
          frontier.push_back(rival);
        }
      }
    }
    return false;
  }

  void shift_links(Index start, Index black, Index white) {
    relink(white, none, black);
    while (black != start) {
      const Reached step = reached_[black];
      relink(black, step.through, white);
      relink(step.through, black, step.from);
      black = step.from;
      white = step.through;
    }
    relink(start, none, white);
  }

  void close_loops() {
    for (Index cell = 0; cell < size_; ++cell) {
      if (!linked(cell, none)) continue;
      const Index far_end = walk(cell).back();
      relink(cell, none, far_end);
      relink(far_end, none, cell);
    }
    std::fill(loop_.begin(), loop_.end(), none);
    for (Index cell = 0; cell < size_; ++cell) {
      if (loop_[cell] != none) continue;
      for (const Index member : walk(cell)) loop_[member] = cell;
    }
  }

  Index loop_of(Index cell) {
    while (loop_[cell] != cell) cell = loop_[cell] = loop_[loop_[cell]];
    return cell;
  }

  [[nodiscard]] Swap cheaper(Swap best, Index a, Index b) const {
    const auto apart = [&](Index from, Index to) { return hops(cells_[from], cells_[to]); };
    for (const Index a_next : links_[a]) {
      for (const Index b_next : links_[b]) {
        const Index extra = apart(a, b) + apart(a_next, b_next) - apart(a, a_next) - apart(b, b_next);
        if (extra < best.extra_hops) best = {extra, a, a_next, b, b_next};
      }
    }
    return best;
  }

  void join(const Swap& swap) {
    relink(swap.a, swap.a_next, swap.b);
    relink(swap.a_next, swap.a, swap.b_next);
    relink(swap.b, swap.b_next, swap.a);
    relink(swap.b_next, swap.b, swap.a_next);
    const Index joined = loop_of(swap.b);
    loop_[loop_of(swap.a)] = joined;
  }

  bool join_loops_side_by_side() {
    bool any = false;
    for (Index a = 0; a < size_; ++a) {
      for (const Index b : neighbours_[a]) {
        const Swap swap = cheaper({}, a, b);
        if (swap.extra_hops > 0 || loop_of(a) == loop_of(b)) continue;
        join(swap);
        any = true;
      }
    }
    return any;
  }

  void join_to_first_loop(Index cell) {
    const std::vector<Index> first_loop = walk(0);
    Swap best;
    for (const Index a : walk(cell)) {
      for (const Index b : first_loop) best = cheaper(best, a, b);
    }
    join(best);
  }

  std::vector<Cell> cells_;
  Index size_;
  std::vector<std::vector<Index>> neighbours_;
  std::vector<std::array<Index, 2>> links_;
  /// A union-find forest.
  std::vector<Index> loop_;
  std::vector<Reached> reached_;
  Index searches_ = 0;
};

}  // namespace

std::vector<Index> grid_cycle(const std::vector<Cell>& cells) { return Tour{cells}.walk(0); }

}  // namespace kernbench::ccl::detail
