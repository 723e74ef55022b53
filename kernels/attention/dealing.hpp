#pragma once

#include <algorithm>

#include "kernbench/base/range.hpp"

// How a job's keys and query rows are dealt out to ranks, so that every mask leaves them about the same work.

namespace kernbench::attention {

/// Keys are dealt one at a time, like cards: a part holds keys `part`, `part + parts` and so on. Any run of visible
/// keys is then spread evenly, and is a run within each part too.
struct Stripe {
  Index part = 0;
  Index parts = 1;

  [[nodiscard]] Index key_at(Index local) const { return part + local * parts; }
  /// How many of the first `keys` this part holds.
  [[nodiscard]] Index count(Index keys) const { return ceil_div(std::max<Index>(keys - part, 0), parts); }
  /// Where this part keeps those of `keys` that it holds.
  [[nodiscard]] Range local(Range keys) const { return {count(keys.first), count(keys.end()) - count(keys.first)}; }
};

/// Query rows are dealt a tile at a time, and every other round backwards, so that each part gets both early and late
/// tokens. The last round shares what is left evenly, and may leave a part with an empty tile.
struct QueryDeal {
  Index rows = 0;
  Index parts = 1;
  Index tile = 1;

  [[nodiscard]] Index rounds() const { return ceil_div(rows, parts * tile); }

  /// The job's rows that `part` gets in `round`. It keeps them from its row `round * tile`.
  [[nodiscard]] Range rows_of(Index part, Index round) const {
    const Index first = round * parts * tile;
    const Index position = round % 2 == 0 ? part : parts - 1 - part;
    const Range share = split_evenly(std::min(parts * tile, rows - first), parts, position);
    return {first + share.first, share.count};
  }

  [[nodiscard]] Index count(Index part) const { return (rounds() - 1) * tile + rows_of(part, rounds() - 1).count; }
};

}  // namespace kernbench::attention
