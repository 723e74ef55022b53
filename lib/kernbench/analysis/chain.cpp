#include "kernbench/analysis/chain.hpp"

#include <memory_resource>
#include <span>
#include <unordered_map>

namespace kernbench::detail {
namespace {

std::uint64_t key_of(const Chain::Stretch& stretch) {
  return std::uint64_t{stretch.line} << 32U | static_cast<std::uint32_t>(stretch.pe);
}

}  // namespace

Chain::Chain(const std::vector<Explanation::Segment>& segments) {
  for (const auto& [start, end, pe, line] : segments) {
    stretches_.push_back({end - start, static_cast<std::int32_t>(pe), static_cast<std::uint32_t>(line)});
  }
}

void Chain::add(const Stretch& stretch) {
  if (!stretches_.empty() && key_of(stretches_.back()) == key_of(stretch)) {
    stretches_.back().time += stretch.time;
    return;
  }
  if (stretches_.size() >= room_) gather();
  stretches_.push_back(stretch);
}

void Chain::add(const Chain& later) {
  if (later.stretches_.empty()) return;
  add(later.stretches_.front());
  if (stretches_.size() + later.stretches_.size() > room_) gather();
  stretches_.insert(stretches_.end(), later.stretches_.begin() + 1, later.stretches_.end());
  if (stretches_.size() > room_) gather();
}

void Chain::gather() {
  constexpr std::size_t ends = ordered_stretches;
  if (stretches_.size() <= 2 * ends) return;
  const std::span all{stretches_};
  std::pmr::monotonic_buffer_resource arena;
  std::pmr::unordered_map<std::uint64_t, std::size_t> places{all.size() - 2 * ends, &arena};
  std::size_t kept = ends;
  for (const Stretch& stretch : all.subspan(ends, all.size() - 2 * ends)) {
    const auto [place, fresh] = places.try_emplace(key_of(stretch), kept);
    if (fresh) {
      all[kept++] = stretch;
    } else {
      all[place->second].time += stretch.time;
    }
  }

  room_ = (kept + ends) * 5 / 4;
  std::vector<Stretch> fewer;
  fewer.reserve(room_);
  for (const auto part : {all.first(kept), all.last(ends)}) fewer.insert(fewer.end(), part.begin(), part.end());
  stretches_ = std::move(fewer);
}

std::vector<Explanation::Segment> Chain::segments() && {
  gather();
  std::vector<Explanation::Segment> segments;
  segments.reserve(stretches_.size());
  Duration reached{};
  for (const auto& [time, pe, line] : stretches_) {
    segments.push_back({reached, reached + time, pe, line});
    reached += time;
  }
  return segments;
}

}  // namespace kernbench::detail
