#include "kernbench/analysis/explanation.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <numeric>
#include <tuple>
#include <utility>

#include "kernbench/analysis/chain.hpp"

namespace kernbench {
namespace {

std::string describe_resource(ResourceKind kind) {
  static constexpr EnumArray<ResourceKind, std::string_view, all_resource_kinds.size()> words{
      {"the GEMM array", "the math engine", "feeding and draining the GEMM array", "issuing commands", "DMA set-up",
       "message set-up and copying", "HBM", "a PE's port", "the network inside a cube", "the die-to-die network",
       "the network between SIPs", "the network between racks", "a shared memory", "the host"}};
  return fmt::format("{} ({})", words[kind], name_of(kind));
}

std::string percent_of(Duration part, Duration whole) {
  const double percent = 100 * to_ns(part) / to_ns(whole);
  return percent < 1 ? "under 1%" : fmt::format("{:.0f}%", percent);
}

Duration sum_of(const ResourceTimes& times) {
  return std::accumulate(times.values.begin(), times.values.end(), Duration{});
}

bool nearly_always(Duration busy, Duration latency) { return to_ns(busy) >= 0.9 * to_ns(latency); }

/// Longest first, and equals by name.
void sort_lines(Explanation& path) {
  const auto before = [](const Explanation::Line& a, const Explanation::Line& b) {
    return std::tie(b.time, a.where, a.label) < std::tie(a.time, b.where, b.label);
  };
  if (std::is_sorted(path.by_line.begin(), path.by_line.end(), before)) return;
  std::vector<Explanation::Line> lines = std::exchange(path.by_line, {});
  std::vector<std::size_t> order(lines.size());
  std::iota(order.begin(), order.end(), 0);
  std::sort(order.begin(), order.end(), [&](auto a, auto b) { return before(lines[a], lines[b]); });
  std::vector<std::size_t> moved_to(order.size());
  for (const std::size_t index : order) {
    moved_to[index] = path.by_line.size();
    path.by_line.push_back(std::move(lines[index]));
  }
  for (Explanation::Segment& segment : path.chain) segment.line = moved_to[segment.line];
}

/// A path can run through short waits for one resource while another never rests, and then only the second matters.
ResourceKind choose_bottleneck(const Explanation& path, Duration latency) {
  if (latency == Duration::zero()) return ResourceKind::launch;
  const ResourceKind leader = largest_resource(path.by_resource);
  const ResourceKind busiest = largest_resource(path.busiest);
  const bool clearly_busier = path.busiest[busiest] - path.busiest[leader] > latency / 100;
  return clearly_busier && nearly_always(path.busiest[busiest], latency) ? busiest : leader;
}

/// For a bottleneck that leads the path.
std::string share_of_path(const Explanation& path, Duration latency) {
  const ResourceKind kind = path.bottleneck;
  const Duration time = path.by_resource[kind];
  std::string words = fmt::format("with {} of the critical path", percent_of(time, latency));

  const auto line = std::max_element(path.by_line.begin(), path.by_line.end(), [&](const auto& a, const auto& b) {
    return a.by_resource[kind] < b.by_resource[kind];
  });
  if (line != path.by_line.end() && !line->where.empty()) {
    words += fmt::format(", led by {} at {}", line->label, line->where);
  }

  if (!path.tied_with.empty()) {
    words += fmt::format("; for {} of that time it ties with ", percent_of(path.tied[kind], time));
    for (const ResourceKind other : path.tied_with) {
      words += (other == path.tied_with.front() ? "" : " and ") + describe_resource(other);
    }
    words += ", so that time is shared among them and shrinks only if all get faster";
  }
  return words;
}

std::string bottleneck_sentence(const Explanation& path, Duration latency) {
  if (latency == Duration::zero()) return "The launch took no time, so it has no bottleneck.";
  const auto busy = [&](ResourceKind kind) { return percent_of(path.busiest[kind], latency); };
  const auto slack = [&](ResourceKind kind) {
    const Duration idle = latency - path.busiest[kind];
    return (idle < latency / 100 ? "" : "at most ") + percent_of(idle, latency);
  };

  std::string sentence = fmt::format("The bottleneck is {}, ", describe_resource(path.bottleneck));
  ResourceTimes others = path.busiest;
  others[path.bottleneck] = {};
  if (const ResourceKind leader = largest_resource(path.by_resource); leader == path.bottleneck) {
    sentence += share_of_path(path, latency);
    for (const ResourceKind named : path.tied_with) others[named] = {};
  } else {
    sentence += fmt::format("which is {} busy; {} has {} of the critical path, but speeding that up gains {}",
                            busy(path.bottleneck), describe_resource(leader),
                            percent_of(path.by_resource[leader], latency), slack(path.bottleneck));
  }
  if (const ResourceKind next = largest_resource(others); nearly_always(others[next], latency)) {
    sentence += fmt::format("; {} is {} busy, so speeding up the bottleneck alone gains {}", describe_resource(next),
                            busy(next), slack(next));
  }
  return sentence + '.';
}

}  // namespace

ResourceKind largest_resource(const ResourceTimes& times) {
  return static_cast<ResourceKind>(std::max_element(times.values.begin(), times.values.end()) - times.values.begin());
}

void Explanation::conclude(std::span<const LinkUsage> links) {
  sort_lines(*this);
  for (Line& line : by_line) line.resource = largest_resource(line.by_resource);
  const Duration latency = sum_of(by_resource);
  bottleneck = choose_bottleneck(*this, latency);
  tied_with.clear();
  for (const ResourceKind other : all_resource_kinds) {
    if ((ties[bottleneck] & bit_of(other)) != 0) tied_with.push_back(other);
  }
  sentence = bottleneck_sentence(*this, latency);
  const auto link = std::ranges::find(links, bottleneck, &LinkUsage::kind);
  if (link == links.end() || !link->singular) return;
  sentence.back() = ';';
  sentence += fmt::format(" the busiest {} is {}.", bottleneck == ResourceKind::memory ? "bank" : "link", link->name);
}

Explanation& Explanation::operator+=(const Explanation& later) {
  if (&later == this) return *this += Explanation{later};
  std::vector<std::size_t> places;
  for (const Line& line : later.by_line) {
    auto same = std::find_if(by_line.begin(), by_line.end(),
                             [&](const Line& own) { return own.where == line.where && own.label == line.label; });
    if (same == by_line.end()) same = by_line.insert(same, Line{line.where, line.label});
    same->time += line.time;
    for (const ResourceKind kind : all_resource_kinds) same->by_resource[kind] += line.by_resource[kind];
    places.push_back(static_cast<std::size_t>(same - by_line.begin()));
  }
  const Duration begin = sum_of(by_resource);
  const auto doublings = std::bit_width(chain.size());
  for (const Segment& segment : later.chain) {
    chain.push_back({begin + segment.start, begin + segment.end, segment.pe, places[segment.line]});
  }
  if (std::bit_width(chain.size()) > doublings) chain = detail::Chain{chain}.segments();
  for (const ResourceKind kind : all_resource_kinds) {
    by_resource[kind] += later.by_resource[kind];
    tied[kind] += later.tied[kind];
    ties[kind] |= later.ties[kind];
    busiest[kind] += later.busiest[kind];
  }
  conclude();
  return *this;
}

}  // namespace kernbench
