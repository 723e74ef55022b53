#include "kernbench/study/study.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <mutex>
#include <optional>
#include <ostream>

#include "kernbench/analysis/op_log.hpp"
#include "kernbench/analysis/trace.hpp"
#include "kernbench/base/memory_budget.hpp"
#include "kernbench/data/npy.hpp"
#include "kernbench/data/reference_math.hpp"
#include "kernbench/study/output_file.hpp"
#include "kernbench/study/what_if.hpp"

namespace kernbench {
namespace {

/// The files of a single panel, opened before it runs.
class PanelFiles {
 public:
  PanelFiles(const Bench& bench, const StudyOptions& options) {
    for (const Assignment& file : options.outputs) {
      if (!options.context.has_values() && bench.output(file.name).needs_values) {
        throw InputError("a timing-only run computes no values to write as an output");
      }
      if (!outputs_.try_emplace(bench.output(file.name).name, file.text).second) {
        throw InputError(fmt::format("output '{}' is given twice", file.name));
      }
    }
    if (options.context.estimate && (!options.op_log.empty() || !options.trace.empty())) {
      throw InputError("an estimate runs only samples, so it has no op log or trace; leave out --estimate");
    }
    if (!options.op_log.empty()) log_.emplace(log_file_.emplace(options.op_log).stream(), options.topology);
    if (!options.trace.empty()) {
      trace_.emplace(trace_file_.emplace(options.trace).stream(), options.topology, options.trace_filter);
    }
  }

  void attach_to(RunOptions& options) {
    if (log_) options.observers.push_back(&*log_);
    if (trace_) options.observers.push_back(&*trace_);
    for (const auto& output : outputs_) options.outputs.push_back(output.first);
  }

  /// A failed launch's log and trace show what led up to the failure, so they are kept.
  void commit(const Row& row) {
    if (row.bad_input) return;
    for (const auto& [name, values] : row.findings.outputs) {
      OutputFile& file = outputs_.at(name);
      write_npy(file.stream(), values);
      file.commit();
    }
    for (const auto& [name, text] : row.findings.texts) {
      OutputFile& file = outputs_.at(name);
      file.stream() << text;
      file.commit();
    }
    if (log_) log_file_->commit();
    if (trace_) {
      trace_->finish();
      trace_file_->commit();
    }
  }

 private:
  std::map<std::string, OutputFile> outputs_;
  std::optional<OutputFile> log_file_;
  std::optional<OutputFile> trace_file_;
  std::optional<OpLogWriter> log_;
  std::optional<TraceWriter> trace_;
};

void require_single_panel(const std::vector<Point>& points) {
  if (points.size() == 1) return;
  std::string names;
  for (const Point& point : points) names += (names.empty() ? "" : ", ") + point.panel().name;
  throw InputError("outputs, op logs and traces need a single panel; choose one with --panel: " + names);
}

/// The row that the study would give for this point's panel on `machine`, unchecked and unexplained.
Row run_on(const Topology& machine, const Point& usual, const StudyOptions& options, bool values) {
  const auto workload = std::make_shared<const Workload>(usual.workload(), machine);
  Point point = workload->plan(usual.panel(), parse_params(usual.bench(), options.params));
  if (point.refusal.empty()) point.refusal = point.facts.not_applicable;
  return run_point(point, trial_options(options.context, values));
}

bool values_matter(const Row& row, const Point& point, const StudyOptions& options) {
  if (!row.ok() || !options.context.has_values() || !row.facts.timing_only.empty()) return false;
  return !same_work(row, run_on(point.topology(), point, options, false));
}

void add_doublings(std::vector<Row>& rows, const std::vector<Point>& points, const std::vector<Doubling>& doublings,
                   const StudyOptions& options, const std::function<void()>& on_done) {
  std::vector<bool> values;
  for (std::size_t panel = 0; panel < rows.size(); ++panel) {
    rows[panel].what_if.resize(rows[panel].ok() ? doublings.size() : 0);
    values.push_back(values_matter(rows[panel], points[panel], options));
  }
  MemoryBudget budget;
  parallel_for(std::ssize(rows) * std::ssize(doublings), options.context.threads, [&](Index index) {
    const std::size_t panel = static_cast<std::size_t>(index) / doublings.size();
    const std::size_t which = static_cast<std::size_t>(index) % doublings.size();
    Row& row = rows[panel];
    if (row.ok()) {
      budget.run([&] {
        const Row changed = run_on(doublings[which].machine, points[panel], options, values[panel]);
        row.what_if[which] = compare(row, doublings[which], changed);
      });
    }
    on_done();
  });
}

}  // namespace

std::vector<Point> plan_study(const Bench& bench, const StudyOptions& options) {
  const std::vector<const Panel*> panels = select_panels(bench, options.panels);
  const std::vector<NamedValue> given = parse_params(bench, options.params);
  const auto workload = std::make_shared<const Workload>(bench, options.topology, options.model, options.inputs);

  std::vector<Point> points;
  for (const Panel* panel : panels) {
    Point point = workload->plan(*panel, given);
    if (point.facts.not_applicable.empty()) {
      points.push_back(std::move(point));
    } else if (!options.panels.empty() || (points.empty() && panel == panels.back())) {
      throw InputError(fmt::format("panel '{}' does not apply: {}", panel->name, point.facts.not_applicable));
    }
  }
  return points;
}

std::vector<Row> run_study(const Bench& bench, const StudyOptions& options) {
  const std::vector<Point> points = plan_study(bench, options);
  if (std::none_of(points.begin(), points.end(), [](const Point& point) { return point.refusal.empty(); })) {
    throw InputError(points.empty() ? bench.name + " has no panels" : points.front().refusal);
  }
  if (!options.outputs.empty() || !options.op_log.empty() || !options.trace.empty()) require_single_panel(points);
  PanelFiles files{bench, options};

  const auto total = static_cast<Index>(points.size());
  const Index side_by_side = std::clamp<Index>(options.context.threads, 1, total);
  RunOptions each{options.context, options.verify};
  files.attach_to(each);

  std::vector<Row> rows(points.size());
  MemoryBudget budget;
  std::mutex reporting;
  Index done = 0;
  const std::vector<Doubling> doublings = options.what_if ? doublings_of(options.topology) : std::vector<Doubling>{};
  const Index runs = total * (1 + std::ssize(doublings));
  if (options.on_progress) options.on_progress({0, runs});
  parallel_for(total, side_by_side, [&](Index index) {
    const auto mine = static_cast<std::size_t>(index);
    RunOptions own = each;
    if (options.on_launch_progress) {
      own.context.on_progress = [&](const LaunchProgress& progress) {
        const std::lock_guard lock{reporting};
        options.on_launch_progress(points[mine].panel().name, progress);
      };
    }
    budget.run([&] { rows[mine] = run_point(points[mine], own); });
    const std::lock_guard lock{reporting};
    if (options.on_row) options.on_row(rows[mine]);
    if (options.on_progress) options.on_progress({++done, runs});
  });
  files.commit(rows.front());
  if (doublings.empty()) return rows;
  add_doublings(rows, points, doublings, options, [&] {
    const std::lock_guard lock{reporting};
    if (options.on_progress) options.on_progress({++done, runs});
  });
  return rows;
}

}  // namespace kernbench
