#include "kernbench/analysis/access_history.hpp"

#include <algorithm>
#include <utility>

#include "kernbench/analysis/byte_set.hpp"

namespace kernbench::detail {
namespace {

bool by_reading_pe(const HbmAccess& a, const HbmAccess& b) { return a.pe < b.pe; }

}  // namespace

// A read that is ordered before the new one can go: a write that races with it races with the new one too. Trying
// only a few of the same PE's keeps the cost flat when hundreds of PEs read one tile.
void AccessHistory::add_read(Reads& reads, const HbmAccess& read, const Ordered& ordered) {
  constexpr int most_tried = 16;
  const auto after = std::upper_bound(reads.begin(), reads.end(), read, by_reading_pe);
  auto first = after;
  while (first != reads.begin() && std::prev(first)->pe == read.pe && after - first < most_tried) --first;
  const auto spare = std::remove_if(first, after, [&](const HbmAccess& old) { return ordered(old.command); });
  if (spare == after) {
    reads.insert(after, read);
  } else {
    *spare = read;
    reads.erase(std::next(spare), after);
  }
}

AccessHistory::Cells::iterator AccessHistory::split(Bytes offset) {
  const auto next = cells_.lower_bound(offset);
  if (next == cells_.begin() || std::prev(next)->second.end <= offset) return next;
  Cell& head = std::prev(next)->second;
  const auto tail = cells_.emplace_hint(next, offset, head);
  head.end = offset;
  return tail;
}

AccessHistory::Cells::iterator AccessHistory::cover(Bytes first, Bytes end) {
  auto cell = split(first);
  Cells::iterator start;
  for (Bytes offset = first; offset < end; offset = cell++->second.end) {
    if (cell == cells_.end() || cell->first > offset) {
      cell = cells_.emplace_hint(cell, offset, Cell{cell == cells_.end() ? end : std::min(end, cell->first)});
    }
    if (cell->second.end > end) split(end);
    if (offset == first) start = cell;
  }
  return start;
}

void AccessHistory::mark_written(Tensor& tensor) {
  tensor.written = true;
  for (const auto& entry : std::exchange(tensor.reads, {})) {
    const Reads& reads = entry.second;
    for_each_run(entry.first, [&](Bytes first, Bytes end) {
      for (auto cell = cover(first, end); cell != cells_.end() && cell->first < end; ++cell) {
        Reads& all = cell->second.reads;
        const auto added = all.insert(all.end(), reads.begin(), reads.end());
        std::inplace_merge(all.begin(), added, all.end(), by_reading_pe);
      }
    });
  }
}

std::optional<AccessHistory::Race> AccessHistory::add_run(Bytes first, Bytes end, const HbmAccess& access,
                                                          const Ordered& ordered) {
  const auto start = cover(first, end);
  auto cell = start;
  for (; cell != cells_.end() && cell->first < end; ++cell) {
    Cell& history = cell->second;
    if (history.write && !ordered(history.write->command)) return Race{*history.write, cell->first};
    if (!access.writes) {
      add_read(history.reads, access, ordered);
      continue;
    }
    for (const HbmAccess& read : history.reads) {
      if (!ordered(read.command)) return Race{read, cell->first};
    }
  }
  if (access.writes) {
    cells_.erase(std::next(start), cell);
    start->second = {end, access};
  }
  return std::nullopt;
}

std::optional<AccessHistory::Race> AccessHistory::add(const View& view, const HbmAccess& access,
                                                      const Ordered& ordered) {
  if (view.owner != 0) {
    Tensor& tensor = tensors_[view.owner];
    if (access.writes) mark_written(tensor);
    if (!tensor.written && !raw_written_) {
      add_read(tensor.reads[view], access, ordered);
      return std::nullopt;
    }
  } else if (access.writes && !std::exchange(raw_written_, true)) {
    for (auto& entry : tensors_) mark_written(entry.second);
  }

  std::optional<Race> race;
  for_each_run(view, [&](Bytes first, Bytes end) {
    if (!race) race = add_run(first, end, access, ordered);
  });
  return race;
}

}  // namespace kernbench::detail
