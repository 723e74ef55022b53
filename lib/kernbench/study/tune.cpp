#include "kernbench/study/tune.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <mutex>
#include <tuple>

#include "kernbench/base/memory_budget.hpp"
#include "kernbench/data/reference_math.hpp"
#include "kernbench/study/candidates.hpp"

namespace kernbench {
namespace {

/// What a slower candidate must have less of to be of interest: time for each token, or else KV bytes.
double second_cost(const Facts& facts, Duration latency) {
  return facts.tokens ? to_ns(latency) / static_cast<double>(*facts.tokens)
                      : static_cast<double>(facts.kv_bytes_per_pe.value_or(0));
}

/// The candidates that `TuneResult::best` would hold if the search ended now.
class Leaders {
 public:
  struct Entry {
    std::size_t candidate;
    Row row;
    /// What is minimised, and what a candidate with more of that must have less of to be kept.
    double goal = 0;
    double cost = 0;

    [[nodiscard]] auto rank() const { return std::tuple{goal, cost, row.result->scratch_peak, candidate}; }
  };

  Leaders(Index top, std::string_view field) : top_(top), field_(field) {}

  /// False if even a run at its roofline would not be kept. Only the latency has such a floor.
  [[nodiscard]] bool could_admit(const Facts& facts) const {
    if (field_ != latency_field) return true;
    const Duration floor = facts.roofline.value_or(Duration::zero());
    Index faster = 0;
    bool smallest = true;
    for (const Entry& entry : entries_) {
      if (entry.row.result->latency >= floor) break;
      ++faster;
      smallest = smallest && second_cost(facts, floor) < entry.cost;
    }
    return faster < top_ || smallest;
  }

  void add(std::size_t candidate, Row row) {
    const Duration latency = row.result->latency;
    const bool by_latency = field_ == latency_field;
    const double goal = by_latency ? to_ns(latency) : number_at(row, field_);
    const double second = by_latency ? second_cost(row.facts, latency) : to_ns(latency);
    entries_.push_back({candidate, std::move(row), goal, second});
    std::sort(entries_.begin(), entries_.end(), [](const Entry& a, const Entry& b) { return a.rank() < b.rank(); });
    std::vector<Entry> kept;
    double least = std::numeric_limits<double>::infinity();
    for (Entry& one : entries_) {
      const double cost = one.cost;
      if (std::ssize(kept) < top_ || cost < least) kept.push_back(std::move(one));
      least = std::min(least, cost);
    }
    entries_ = std::move(kept);
  }

  [[nodiscard]] std::vector<Entry>& entries() { return entries_; }

 private:
  Index top_;
  std::string_view field_;
  std::vector<Entry> entries_;
};

/// Drops those that a forecast puts behind `count` others, unless they would hold less than all of those that it puts
/// ahead. It gives how many that was.
Index drop_unpromising(std::vector<Candidate>& candidates, Index count) {
  std::vector<std::pair<double, std::size_t>> order;
  for (std::size_t i = 0; i < candidates.size(); ++i) {
    if (const std::optional<double> ns = candidates[i].point.facts.forecast_ns) order.emplace_back(*ns, i);
  }
  std::ranges::sort(order);
  std::vector<bool> dropped(candidates.size());
  double least = std::numeric_limits<double>::infinity();
  for (const auto& [ns, i] : order) {
    const double cost = second_cost(candidates[i].point.facts, from_ns(ns));
    dropped[i] = --count < 0 && cost >= least;
    least = std::min(least, cost);
  }
  std::vector<Candidate> kept;
  for (std::size_t i = 0; i < candidates.size(); ++i) {
    if (!dropped[i]) kept.push_back(std::move(candidates[i]));
  }
  candidates = std::move(kept);
  return std::ranges::count(dropped, true);
}

void require_viable(const Candidates& found) {
  if (!found.viable.empty()) return;
  if (found.over_scratch + found.over_hbm == 0) throw InputError(found.first_refusal);
  throw InputError(fmt::format("no candidate fits this machine: {} overflow scratch, and {} overflow HBM",
                               found.over_scratch, found.over_hbm));
}

/// Simulates those that could be among the best, and adds them and their counts to `result`. It gives the winner.
const Point& search(const Candidates& found, const StudyOptions& options, Index top, std::string_view minimise,
                    bool values, TuneResult& result) {
  RunOptions timing = trial_options(options.context, values);
  timing.context.explain = minimise.starts_with("critical_path_ns");

  Leaders leaders{top, minimise};
  MemoryBudget budget;
  std::mutex mutex;
  const Index total = std::ssize(found.viable);
  if (options.on_progress) options.on_progress({0, total});
  parallel_for(total, options.context.threads, [&](Index index) {
    const auto mine = static_cast<std::size_t>(index);
    std::unique_lock lock{mutex};
    const Point& point = found.viable[mine].point;
    if (leaders.could_admit(point.facts)) {
      lock.unlock();
      Row row;
      budget.run([&] { row = run_point(point, timing); });
      lock.lock();
      ++result.simulated;
      if (row.ok()) {
        leaders.add(mine, std::move(row));
      } else if (result.failed++ == 0) {
        result.first_failure = row.error;
      }
    } else {
      ++result.ruled_out;
    }
    if (options.on_progress) options.on_progress({result.simulated + result.ruled_out, total});
  });
  if (leaders.entries().empty()) throw Error("every candidate failed; the first said: " + result.first_failure);

  for (Leaders::Entry& entry : leaders.entries()) {
    result.best.push_back({found.viable[entry.candidate].choices, std::move(entry.row)});
  }
  return found.viable[leaders.entries().front().candidate].point;
}

}  // namespace

TuneResult tune(const Bench& bench, const StudyOptions& options, Index top, std::string_view minimise) {
  if (top < 1) throw InputError("the tuner must keep at least one candidate");
  if (!options.outputs.empty() || !options.op_log.empty() || !options.trace.empty()) {
    throw InputError("the tuner writes no outputs, op logs or traces; run the winner for those");
  }
  Candidates found = list_candidates(bench, options);
  require_viable(found);
  TuneResult result;
  result.over_scratch = found.over_scratch;
  result.over_hbm = found.over_hbm;
  result.refused = found.refused;
  constexpr Index runners_up = 32;
  if (options.context.estimate && minimise == latency_field)
    result.passed_over = drop_unpromising(found.viable, top + runners_up);

  const TuneResult unsearched = result;
  const Point& winner = search(found, options, top, minimise, false, result);
  const bool has_values = options.context.has_values() && winner.facts.timing_only.empty();
  if (!(has_values && options.verify) && !options.context.explain && !options.context.sanitize) return result;

  Row checked = run_point(winner, {options.context, options.verify});
  if (has_values && checked.ok() && !same_work(checked, result.best.front().row)) {
    result = unsearched;
    checked = run_point(search(found, options, top, minimise, true, result), {options.context, options.verify});
  }
  if (checked.result) {
    result.best.front().row = std::move(checked);
  } else {
    result.best.front().row.error = "checking the winner failed: " + checked.error;
  }
  return result;
}

}  // namespace kernbench
