#include "kernbench/analysis/access_history.hpp"

#include <algorithm>
#include <utility>

namespace kernbench::detail {
namespace {

bool by_reading_pe(const HbmAccess& a, const HbmAccess& b) { return a.pe < b.pe; }

/// Exact, and quick for blocks of one matrix that lie side by side.
bool share_bytes(const View& a, const View& b) {
  const Runs left = runs_of(a);
  const Runs right = runs_of(b);
  if (left.repeats == 1 && right.repeats == 1 && left.stride == right.stride && left.stride > 0) {
    const Bytes across = ((b.address.offset() - a.address.offset()) % left.stride + left.stride) % left.stride;
    if (across >= left.length && across + right.length <= left.stride) return false;
  }
  return overlap(a, b);
}

}  // namespace

const HbmAccess* AccessHistory::History::add(const HbmAccess& access, const Past& past) {
  const auto ordered = [&](const HbmAccess& old) {
    return old.command == access.command || old.command->lies_in(past);
  };
  if (write && !ordered(*write)) return &*write;
  if (access.writes) {
    if (const auto read = std::find_if_not(reads.begin(), reads.end(), ordered); read != reads.end()) return &*read;
    *this = {access};
    return nullptr;
  }

  // A read that is ordered before the new one can go: a write that races with it races with the new one too. Trying
  // only a few of the same PE's keeps the cost flat when hundreds of PEs read one tile.
  constexpr int most_tried = 16;
  const auto after = std::upper_bound(reads.begin(), reads.end(), access, by_reading_pe);
  auto first = after;
  while (first != reads.begin() && std::prev(first)->pe == access.pe && after - first < most_tried) --first;
  const auto spare = std::remove_if(first, after, ordered);
  if (spare == after) {
    reads.insert(after, access);
  } else {
    *spare = access;
    reads.erase(std::next(spare), after);
  }
  return nullptr;
}

std::size_t AccessHistory::History::forget(const Past& past) {
  const auto over = [&](const HbmAccess& access) { return access.command->lies_in(past); };
  if (write && over(*write)) write.reset();
  std::erase_if(reads, over);
  return reads.size() + (write ? 1 : 0);
}

std::size_t AccessHistory::forget(const Past& past) {
  std::size_t left = 0;
  const auto sweep = [&](auto& entries) {
    for (auto next = entries.begin(); next != entries.end();) {
      const auto entry = next++;
      const std::size_t own = entry->second.forget(past);
      left += own;
      if (own == 0) entries.erase(entry);
    }
  };
  sweep(cells_);
  for (auto& [owner, tensor] : tensors_) sweep(tensor.views);
  return left;
}

bool AccessHistory::Tensor::stays_apart(const View& view, bool writes) const {
  if (!writes && !written) return true;
  const auto same = views.lower_bound(view);
  const auto is_same = [&](auto entry) { return entry == same && !ViewOrder{}(view, entry->first); };
  if (same != views.end() && is_same(same) && (!writes || same->second.write)) return true;

  const Bytes first = view.address.offset();
  const Bytes end = first + view.extent();
  int allowed = 1024;
  auto entry = same;
  while (entry != views.begin() && std::prev(entry)->first.address.offset() + longest_extent > first) {
    if (--allowed < 0) return false;
    --entry;
  }
  for (allowed = 2048; entry != views.end() && entry->first.address.offset() < end; ++entry) {
    if (--allowed < 0) return false;
    if (!is_same(entry) && (writes || entry->second.write) && share_bytes(view, entry->first)) return false;
  }
  return true;
}

void AccessHistory::move_to_cells(Tensor& tensor) {
  tensor.in_cells = true;
  for (const auto& entry : std::exchange(tensor.views, {})) {
    const History& own = entry.second;
    for_each_run(entry.first, [&](Bytes first, Bytes end) {
      for (auto [cell, last] = cover(first, end); cell != last; ++cell) {
        History& all = cell->second;
        if (own.write) all.write = own.write;
        const auto added = all.reads.insert(all.reads.end(), own.reads.begin(), own.reads.end());
        std::inplace_merge(all.reads.begin(), added, all.reads.end(), by_reading_pe);
      }
    });
  }
}

std::optional<AccessHistory::Race> AccessHistory::add_run(Bytes first, Bytes end, const HbmAccess& access,
                                                          const Past& past) {
  for (auto [cell, last] = cover(first, end); cell != last; ++cell) {
    if (const HbmAccess* earlier = cell->second.add(access, past)) return Race{*earlier, cell->first.lower()};
  }
  if (access.writes) cells_.set({{first, end}, {access}});
  return std::nullopt;
}

std::optional<AccessHistory::Race> AccessHistory::add(const View& view, const HbmAccess& access, const Past& past) {
  if (view.size() == 0) return std::nullopt;
  if (view.owner != 0) {
    Tensor& tensor = tensors_[view.owner];
    const bool raw_may_conflict = raw_written_ || (raw_read_ && access.writes);
    if (!tensor.in_cells && !raw_may_conflict && tensor.stays_apart(view, access.writes)) {
      tensor.written |= access.writes;
      tensor.longest_extent = std::max(tensor.longest_extent, view.extent());
      const HbmAccess* earlier = tensor.views[view].add(access, past);
      return earlier != nullptr ? std::optional{Race{*earlier, view.address.offset()}} : std::nullopt;
    }
    move_to_cells(tensor);
  } else if (!std::exchange(access.writes ? raw_written_ : raw_read_, true)) {
    for (auto& [owner, tensor] : tensors_) {
      if (access.writes || tensor.written) move_to_cells(tensor);
    }
  }

  std::optional<Race> race;
  for_each_run(view, [&](Bytes first, Bytes end) {
    if (!race) race = add_run(first, end, access, past);
  });
  return race;
}

}  // namespace kernbench::detail
