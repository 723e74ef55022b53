#include "kernbench/hardware/blame.hpp"

#include <algorithm>
#include <bit>

#include "kernbench/hardware/fabric.hpp"

namespace kernbench::detail {

/// Looser than the solver's, so that every bottleneck it found counts.
constexpr double limit_tolerance = 1 + 1e-9;

void BlamedShare::charge(Time now) {
  if (!tracks_limits()) return;
  Duration left = now - std::exchange(charged_until_, now);
  const int tied = std::popcount(limiting_kinds_);
  for (unsigned kinds = limiting_kinds_; kinds != 0; kinds &= kinds - 1) {
    const auto kind = static_cast<ResourceKind>(std::countr_zero(kinds));
    const Duration part = left / std::popcount(kinds);
    limits_->time[kind] += part;
    if (tied > 1) limits_->tied[kind] += part;
    left -= part;
  }
  limiting_kinds_ = bit_of(static_cast<Link*>(bottleneck)->kind);
  for (const Capacity* capacity : uses) {
    const auto& link = static_cast<const Link&>(*capacity);
    if (link.ceiling > 0 && link.ceiling <= rate * limit_tolerance) limiting_kinds_ |= bit_of(link.kind);
  }
}

void review_limits(std::span<Capacity* const> links, Time now) {
  for (Capacity* link : links) {
    double load = 0;
    double highest = 0;
    for (const Share* share : link->shares) {
      load += share->rate;
      highest = std::max(highest, share->rate);
    }
    static_cast<Link*>(link)->ceiling = load * limit_tolerance >= link->rate ? highest : 0;
  }
  for (const Capacity* link : links) {
    for (Share* share : link->shares) static_cast<BlamedShare*>(share)->charge(now);
  }
}

}  // namespace kernbench::detail
