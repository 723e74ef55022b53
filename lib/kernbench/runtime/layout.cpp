#include "kernbench/runtime/layout.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

namespace kernbench {
namespace {

/// Which of `size` positions fall to `part`.
Positions cut_share(const Cut& cut, Index size, Index part) {
  const Index unit = std::min(cut.unit, std::max<Index>(size, 1));
  if (cut.dealt) return Positions::dealt({0, size}, unit, cut.parts, part);
  const Range units = split_evenly(ceil_div(size, unit), cut.parts, part);
  const Index first = std::min(units.first * unit, size);
  return Range{first, std::min(units.count * unit, size - first)};
}

/// Calls `visit(cut, place along it)` for the PE with this rank, outermost first.
template <class Visit>
void for_each_cut(const std::vector<Cut>& cuts, Index pes, Index rank, Visit visit) {
  for (const Cut& cut : cuts) {
    pes /= cut.parts;
    visit(cut, rank / pes % cut.parts);
  }
}

}  // namespace

Layout::Layout(std::vector<PeId> pes, std::vector<Cut> cuts) : pes_(std::move(pes)), cuts_(std::move(cuts)) {
  if (pes_.empty()) throw InputError("a Layout needs at least one PE");
  double places = 1;
  for (const Cut& cut : cuts_) {
    if (cut.parts < 1 || cut.unit < 1) {
      throw InputError(fmt::format("a Cut's parts and unit must be 1 or more, got {} and {}", cut.parts, cut.unit));
    }
    places *= static_cast<double>(cut.parts);
  }
  if (places != static_cast<double>(pes_.size())) {
    throw InputError(fmt::format("a Layout's cuts make {} parts, but it has {} PEs", places, pes_.size()));
  }
}

Layout Layout::packed(std::vector<Index> widths) const {
  Layout changed = *this;
  changed.sections_ = std::move(widths);
  return changed;
}

Positions Layout::share(Split split, Index size, Index rank) const {
  Positions held = Range{0, size};
  for_each_cut(cuts_, std::ssize(pes_), rank, [&](const Cut& cut, Index place) {
    if (cut.split == split) held = held.pick(cut_share(cut, held.size(), place));
  });
  return held;
}

Sharding Layout::of(const Shape& shape) const {
  const bool matrix = shape.rank() == 2;
  if (!matrix && std::any_of(cuts_.begin(), cuts_.end(), [](Cut cut) { return cut.split == Split::column_wise; })) {
    throw InputError("a vector has no columns; split it row_wise");
  }
  const Index width = shape[matrix ? 1 : 0];
  const std::vector<Index> sections = sections_.empty() ? std::vector{width} : sections_;
  if (std::any_of(sections.begin(), sections.end(), [&](Index each) { return each < 0 || each > width; }) ||
      std::accumulate(sections.begin(), sections.end(), Index{0}) != width) {
    throw InputError(fmt::format("the packed widths must add up to the last axis of {}", to_string(shape)));
  }

  std::vector<Part> parts;
  parts.reserve(pes_.size());
  for (Index rank = 0; rank < std::ssize(pes_); ++rank) {
    Positions last_axis;
    Index start = 0;
    for (const Index section : sections) {
      last_axis.append(share(matrix ? Split::column_wise : Split::row_wise, section, rank), start);
      start += section;
    }
    Part& part = matrix ? parts.emplace_back(pes_[rank], share(Split::row_wise, shape[0], rank), std::move(last_axis))
                        : parts.emplace_back(pes_[rank], std::move(last_axis));
    for_each_cut(cuts_, std::ssize(pes_), rank, [&](const Cut& cut, Index place) {
      if (cut.split == Split::partial) part.term = part.term * cut.parts + place;
    });
  }
  return {shape, std::move(parts)};
}

std::vector<PeId> pe_range(Index count, PeId first) {
  constexpr Index most = most_sips * most_cubes_in_a_sip * most_pes_in_a_cube;
  if (count < 0 || count > most) throw InputError(fmt::format("no machine has {} PEs", count));
  std::vector<PeId> pes(count);
  std::iota(pes.begin(), pes.end(), first);
  return pes;
}

}  // namespace kernbench
