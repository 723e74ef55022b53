#include "kernbench/analysis/byte_set.hpp"

#include <algorithm>

namespace kernbench::detail {

Bytes ByteSet::held_until(Bytes offset) const {
  const auto after = ends_.upper_bound(offset);
  return after == ends_.begin() ? offset : std::max(offset, std::prev(after)->second);
}

bool ByteSet::holds_extent(const View& view) const {
  return held_until(view.address.offset()) >= view.address.offset() + view.extent();
}

void ByteSet::insert(const View& view) {
  if (holds_extent(view)) return;
  for_each_run(view, [&](Bytes first, Bytes end) {
    auto next = ends_.upper_bound(first);
    const bool joins = next != ends_.begin() && std::prev(next)->second >= first;
    Bytes& merged_end = (joins ? std::prev(next) : ends_.emplace_hint(next, first, end))->second;
    merged_end = std::max(merged_end, end);
    for (; next != ends_.end() && next->first <= end; next = ends_.erase(next)) {
      merged_end = std::max(merged_end, next->second);
    }
  });
}

void ByteSet::erase(const View& view) {
  for_each_run(view, [&](Bytes first, Bytes end) {
    const Bytes tail_end = held_until(end);
    const auto inside = ends_.lower_bound(first);
    if (inside != ends_.begin()) std::prev(inside)->second = std::min(std::prev(inside)->second, first);
    ends_.erase(inside, ends_.lower_bound(end));
    if (tail_end > end) ends_.emplace(end, tail_end);
  });
}

std::optional<Bytes> ByteSet::first_missing(const View& view) const {
  std::optional<Bytes> missing;
  if (holds_extent(view)) return missing;
  for_each_run(view, [&](Bytes first, Bytes end) {
    if (missing) return;
    if (const Bytes held = held_until(first); held < end) missing = held;
  });
  return missing;
}

}  // namespace kernbench::detail
