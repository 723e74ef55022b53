#include "kernbench/runtime/extrapolation.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <optional>

namespace kernbench::detail {
namespace {

using Vector = std::vector<double>;

/// How much of a feature must be its own for it to get a cost: usually, and at the least.
constexpr double clearly_own = 0.05;
constexpr double barely_own = 0.005;

/// What to do with loops whose costs the samples hardly tell apart: give them to the innermost, tell them apart all the
/// same, or give them to the outermost.
enum class Reading : std::uint8_t { usual, finely, outermost_first };

double dot(const Vector& a, const Vector& b) { return std::inner_product(a.begin(), a.end(), b.begin(), 0.0); }

double length(const Vector& a) { return std::sqrt(dot(a, a)); }

/// How much of one loop each sample ran, and how much the whole launch would.
struct Feature {
  Vector run;
  double whole = 0;
};

/// A least-squares fit of any quantity to the features, with a constant. A feature that the samples do not tell from
/// those before it is left to them.
class Fit {
 public:
  Fit(std::vector<Feature> features, std::size_t samples, double least_own_part) : weights_(samples) {
    features.insert(features.begin(), {Vector(samples, 1), 1});
    for (Feature& feature : features) {
      const double size = length(feature.run);
      const double varying = length(unexplained(feature, std::min<std::size_t>(basis_.size(), 1)).run);
      Feature own = unexplained(feature, basis_.size());
      const double own_size = length(own.run);
      if (own_size <= least_own_part * varying || own_size <= 1e-9 * size) continue;
      own.whole /= own_size;
      for (std::size_t i = 0; i < samples; ++i) weights_[i] += own.whole * (own.run[i] /= own_size);
      basis_.push_back(std::move(own));
    }
  }

  /// For the whole launch, of a quantity with these values in the samples.
  [[nodiscard]] double whole(const Vector& values) const { return std::max(dot(weights_, values), 0.0); }
  [[nodiscard]] double misfit(const Vector& values) const { return length(unexplained({values}, basis_.size()).run); }

 private:
  /// By so many of the basis, which is orthonormal.
  [[nodiscard]] Feature unexplained(Feature feature, std::size_t count) const {
    for (const Feature& earlier : std::span{basis_}.first(count)) {
      const double along = dot(feature.run, earlier.run);
      for (std::size_t i = 0; i < feature.run.size(); ++i) feature.run[i] -= along * earlier.run[i];
      feature.whole -= along * earlier.whole;
    }
    return feature;
  }

  std::vector<Feature> basis_;
  Vector weights_;
};

/// The samples' loops, innermost first, on each PE.
class Features {
 public:
  /// `innermost` is what those loops are measured by. Any other's work is done by the loops inside it.
  explicit Features(Samples samples, double Census::Amount::*innermost = &Census::Amount::work)
      : samples_(samples.size()), innermost_(innermost) {
    std::map<std::pair<std::string, unsigned>, Kind> kinds;
    for (const Sample* sample : samples) {
      for (const auto& [pe, record] : sample->census.pes()) {
        for (const auto& [where, tally] : record.tallies) {
          const Census::Site& site = sample->census.sites()[where.first];
          Kind& kind = kinds.try_emplace({site.name, where.second}, Kind{site.name, where.second}).first->second;
          kind.depth = std::max(kind.depth, site.depth);
          kind.has_inner = kind.has_inner || site.has_inner;
        }
      }
    }
    std::vector<Kind> ordered;
    ordered.reserve(kinds.size());
    for (const auto& entry : kinds) ordered.push_back(entry.second);
    std::stable_sort(ordered.begin(), ordered.end(), [](auto& a, auto& b) { return a.depth > b.depth; });

    all_.assign(ordered.size(), {Vector(samples_)});
    double total = 0;
    for (const Sample* sample : samples) total += rounds_of(*sample, &Census::Tally::run);
    for (std::size_t i = 0; i < samples_; ++i) {
      // A longer sample has the better estimate of the whole.
      add(*samples[i], i, ordered, rounds_of(*samples[i], &Census::Tally::run) / total);
    }
    fullest_ = std::vector<Feature>(ordered.size(), {Vector(samples_)});
    for (const auto& [pe, own] : by_pe_) {
      for (std::size_t site = 0; site < own.size(); ++site) {
        if (own[site].whole > fullest_[site].whole) fullest_[site] = own[site];
      }
    }
  }

  [[nodiscard]] Fit of_all() const { return {all_, samples_, clearly_own}; }

  /// A PE may wait for loops that it does not run, so for those it takes the fullest PE's.
  [[nodiscard]] Fit of(PeId pe, Reading reading) const {
    std::vector<Feature> own = by_pe_.at(pe);
    for (std::size_t site = 0; site < own.size(); ++site) {
      if (own[site].whole == 0) own[site] = fullest_[site];
    }
    if (reading == Reading::outermost_first) std::reverse(own.begin(), own.end());
    return {std::move(own), samples_, reading == Reading::finely ? barely_own : clearly_own};
  }

 private:
  /// Rounds that cost alike.
  struct Kind {
    std::string name;
    unsigned in_short_rounds = 0;
    Index depth = 0;
    bool has_inner = false;
  };

  void add(const Sample& sample, std::size_t i, const std::vector<Kind>& ordered, double trust) {
    for (const auto& [pe, record] : sample.census.pes()) {
      std::vector<Feature>& own = by_pe_.try_emplace(pe, ordered.size(), Feature{Vector(samples_)}).first->second;
      const auto copies = static_cast<double>(sample.copies.at(pe));
      for (const auto& [where, tally] : record.tallies) {
        const auto wanted = std::pair{std::string_view{sample.census.sites()[where.first].name}, where.second};
        const auto site = std::ranges::find(ordered, wanted, [](const Kind& kind) {
          return std::pair{std::string_view{kind.name}, kind.in_short_rounds};
        });
        const auto amount = site->has_inner ? &Census::Amount::rounds : innermost_;
        own[site - ordered.begin()].run[i] = tally.run.*amount;
        own[site - ordered.begin()].whole += trust * tally.whole.*amount;
        all_[site - ordered.begin()].run[i] += copies * tally.run.*amount;
        all_[site - ordered.begin()].whole += copies * trust * tally.whole.*amount;
      }
    }
  }

  std::size_t samples_;
  double Census::Amount::*innermost_;
  std::map<PeId, std::vector<Feature>> by_pe_;
  std::vector<Feature> all_;
  std::vector<Feature> fullest_;
};

/// Fits totals over all PEs. Some follow the rounds, as loads do, and some the work in them, as FLOPs do.
class Totals {
 public:
  explicit Totals(Samples samples)
      : by_work_(Features{samples}.of_all()), by_rounds_(Features{samples, &Census::Amount::rounds}.of_all()) {}

  double operator()(const Vector& values) const {
    return (by_rounds_.misfit(values) < by_work_.misfit(values) / 2 ? by_rounds_ : by_work_).whole(values);
  }

 private:
  Fit by_work_;
  Fit by_rounds_;
};

template <class Value>
Vector values_of(Samples samples, Value value) {
  Vector values;
  for (const Sample* sample : samples) values.push_back(static_cast<double>(value(sample->result)));
  return values;
}

template <class T>
T or_nothing(const std::map<std::string, T>& totals, const std::string& name) {
  return totals.contains(name) ? totals.at(name) : T{};
}

Index whole_number(double value) {
  if (!(value < 0x1p62)) throw Error("a count of the estimate is past 2^62; make the launch smaller");
  return std::llround(value);
}

double latency_ns_of(Samples samples, const Features& features, Reading reading = Reading::usual) {
  double latest = 0;
  for (const auto& entry : samples.back()->census.pes()) {
    Vector ends;
    std::vector<Duration> tails;
    for (const Sample* sample : samples) {
      const Duration ended = sample->census.pes().at(entry.first).ended;
      ends.push_back(to_ns(ended));
      tails.push_back(sample->result.latency - ended);
    }
    // What follows its end by the same time in every sample waits for it.
    const auto [least, most] = std::ranges::minmax(tails);
    latest = std::max(latest,
                      features.of(entry.first, reading).whole(ends) + (most - least <= most / 10 ? to_ns(least) : 0));
  }
  return latest;
}

/// The longest sample's path, with the rest of the latency spent as the path's growth from the shortest was.
Explanation stretched(const Result& shortest, const Result& longest, Duration latency) {
  Explanation path = *longest.explanation;
  const Explanation& before = *shortest.explanation;
  std::vector<ResourceTimes> growth;
  double grown = 0;
  for (const Explanation::Line& line : path.by_line) {
    const auto same = std::ranges::find_if(
        before.by_line, [&](auto& old) { return old.where == line.where && old.label == line.label; });
    ResourceTimes& more = growth.emplace_back(line.by_resource);
    for (const ResourceKind kind : all_resource_kinds) {
      if (same != before.by_line.end() && longest.latency > shortest.latency)
        more[kind] -= std::min(more[kind], same->by_resource[kind]);
      grown += to_ns(more[kind]);
    }
  }
  const auto scaled = [](Duration time, double factor) { return std::chrono::duration_cast<Duration>(time * factor); };
  const double factor = grown > 0 ? to_ns(latency - longest.latency) / grown : 0;
  Duration left = latency - longest.latency;
  const auto spend = [&](Explanation::Line& line, ResourceKind kind, Duration time) {
    for (Duration* total : {&line.by_resource[kind], &line.time, &path.by_resource[kind]}) *total += time;
    left -= time;
  };
  for (std::size_t i = 0; i < growth.size(); ++i) {
    for (const ResourceKind kind : all_resource_kinds) spend(path.by_line[i], kind, scaled(growth[i][kind], factor));
  }
  if (!path.by_line.empty()) spend(path.by_line.front(), path.by_line.front().resource, left);

  const double longer = to_ns(latency) / to_ns(std::max(longest.latency, Duration{1}));
  const double steeper =
      to_ns(latency - longest.latency) / to_ns(std::max(longest.latency - shortest.latency, Duration{1}));
  for (const ResourceKind kind : all_resource_kinds) {
    const Duration before_spending = std::max(longest.explanation->by_resource[kind], Duration{1});
    path.tied[kind] = scaled(path.tied[kind], to_ns(path.by_resource[kind]) / to_ns(before_spending));
    const double busier = std::max(to_ns(path.busiest[kind] - before.busiest[kind]), 0.0) * steeper;
    path.busiest[kind] = from_ns(std::min(to_ns(path.busiest[kind]) + busier, to_ns(latency)));
  }
  for (Explanation::Segment& segment : path.chain)
    segment = {scaled(segment.start, longer), scaled(segment.end, longer), segment.pe, segment.line};
  if (!path.chain.empty()) path.chain.back().end = latency;
  path.conclude(longest.links);
  return path;
}

void fit_links(Result& whole, Samples samples, const Totals& total) {
  std::map<std::string_view, Vector> carried;
  for (std::size_t i = 0; i < samples.size(); ++i) {
    for (const LinkUsage& link : samples[i]->result.links) {
      carried.try_emplace(link.name, samples.size()).first->second[i] = static_cast<double>(link.bytes);
    }
  }
  for (LinkUsage& link : whole.links) {
    const double bytes = total(carried.at(link.name));
    const double busy_ns =
        link.utilisation * samples.back()->result.latency_ns() * bytes / static_cast<double>(link.bytes);
    link.bytes = whole_number(bytes);
    link.utilisation = std::min(busy_ns / whole.latency_ns(), 1.0);
  }
  std::stable_sort(whole.links.begin(), whole.links.end(),
                   [](auto& a, auto& b) { return a.utilisation > b.utilisation; });
}

}  // namespace

double rounds_of(const Sample& sample, Census::Amount Census::Tally::*amount) {
  double rounds = 0;
  for (const auto& [pe, record] : sample.census.pes()) {
    for (const auto& [where, tally] : record.tallies) rounds += (tally.*amount).rounds;
  }
  return rounds;
}

double spread_ns(Samples samples, Duration latency) {
  const auto distance = [&](Samples some, Reading reading) {
    return std::abs(latency_ns_of(some, Features{some}, reading) - to_ns(latency));
  };
  return std::max({distance(samples.first(samples.size() - 1), Reading::usual),
                   distance(samples.subspan(1), Reading::usual), distance(samples, Reading::finely),
                   distance(samples, Reading::outermost_first)});
}

Result fitted_result(Samples samples) {
  const Totals fitted{samples};
  const Result& longest = samples.back()->result;
  Result whole = longest;
  whole.latency = std::max(from_ns(latency_ns_of(samples, Features{samples})), longest.latency);

  const auto count = [&](auto value) { return whole_number(fitted(values_of(samples, value))); };
  for (const Engine engine : all_engines) {
    const double busy = fitted(values_of(samples, [&](const Result& each) { return each.occupancy[engine].count(); }));
    whole.occupancy[engine] = Duration{whole_number(
        std::min(busy, static_cast<double>(whole.latency.count()) * static_cast<double>(whole.active_pes)))};
  }
  Counts::for_each_number([&](auto number) {
    number(whole.counts) = count([&](const Result& each) { return number(each.counts); });
    for (std::size_t i = 0; i < whole.operators.size(); ++i)
      number(whole.operators[i].counts) = count([&](const Result& each) { return number(each.operators[i].counts); });
  });
  for (auto& entry : whole.hbm_read_by_tensor)
    entry.second = count([&](const Result& each) { return or_nothing(each.hbm_read_by_tensor, entry.first); });
  for (auto& entry : whole.memories) {
    for (const auto way : {&MemoryTraffic::read, &MemoryTraffic::written})
      entry.second.*way = count([&](const Result& each) { return or_nothing(each.memories, entry.first).*way; });
  }
  for (std::size_t i = 0; i < whole.operators.size(); ++i) {
    const Duration time{count([&](const Result& each) { return each.operators[i].time.count(); })};
    whole.operators[i].time = longest.operators[i].time == longest.latency ? whole.latency : time;
  }
  fit_links(whole, samples, fitted);
  if (whole.explanation) whole.explanation = stretched(samples.front()->result, longest, whole.latency);
  return whole;
}

}  // namespace kernbench::detail
