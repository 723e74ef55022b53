#include "kernbench/study/sweep_run.hpp"

#include <fmt/format.h>

#include <atomic>

#include "kernbench/data/reference_math.hpp"
#include "kernbench/study/csv.hpp"
#include "kernbench/study/output_file.hpp"
#include "kernbench/study/result_file.hpp"

namespace kernbench {
namespace {

constexpr std::size_t failures_kept = 3;

bool row_is_ok(const Document& row) { return row.at("ok") == Document(true); }

}  // namespace

SweepSummary run_sweep(const Sweep& sweep, const std::filesystem::path& folder, Index jobs,
                       const ProgressListener& on_progress) {
  SweepRun run{sweep, folder, on_progress};
  work_on(sweep, run, jobs);
  return run.write_results();
}

void work_on(const Sweep& sweep, PointQueue& queue, Index jobs, MemoryBudget::Ledger* ledger) {
  MemoryBudget budget{ledger != nullptr ? shared_host_memory() : host_memory(), ledger};
  std::atomic<bool> exhausted = false;
  parallel_for(sweep.size(), jobs, [&](Index /*turn*/) {
    if (const std::optional<Index> index = exhausted ? std::nullopt : queue.take()) {
      budget.run([&] { queue.finish(*index, to_json(sweep.run(*index), JsonLayout::one_line)); });
    } else {
      exhausted = true;
    }
  });
}

SweepRun::SweepRun(const Sweep& sweep, const std::filesystem::path& folder, ProgressListener on_progress)
    : sweep_(&sweep),
      folder_(folder),
      store_(folder / "points", sweep.spec().bench->version),
      on_progress_(std::move(on_progress)) {
  sweep.require_runnable(host_cores());
  for (Index index = 0; index < sweep.size(); ++index) {
    const bool applies = sweep.plan(index).facts.not_applicable.empty();
    // A failure may have been the host's, so it is tried again.
    const std::optional<Document> stored = applies ? store_.find(sweep.key_of(index)) : std::nullopt;
    const bool reused = stored && row_is_ok(*stored);
    applies_.push_back(applies);
    missing_.push_back(applies && !reused);
    ++(applies ? summary_.rows : summary_.left_out);
    if (reused) ++summary_.reused;
  }

  store_.create();
  for (const char* name : {"sweep.json", "sweep.csv"}) const OutputFile trial{folder / name};
  progress_.total = summary_.rows - summary_.reused;
  if (on_progress_) on_progress_(progress_);
}

std::optional<Index> SweepRun::take() {
  const std::lock_guard lock{mutex_};
  while (next_ < missing_.size() && !missing_[next_]) ++next_;
  if (next_ == missing_.size()) return std::nullopt;
  return static_cast<Index>(next_++);
}

void SweepRun::finish(Index index, const std::string& row_json) {
  store_.put(sweep_->key_of(index), row_json);
  const std::lock_guard lock{mutex_};
  ++progress_.done;
  if (on_progress_) on_progress_(progress_);
}

void SweepRun::for_each_row(const std::function<void(const Document&)>& visit) const {
  for (Index index = 0; index < sweep_->size(); ++index) {
    if (!applies_[static_cast<std::size_t>(index)]) continue;
    const std::optional<Document> stored = store_.find(sweep_->key_of(index));
    if (!stored) throw Error(fmt::format("a finished point is gone from '{}'; run the sweep again", folder_.string()));
    Document row;
    for (const Document& field : stored->items()) {
      row.set(field.key(), field);
      if (field.key() == "name") row.set("set", sweep_->set_of(index));
    }
    visit(row);
  }
}

SweepSummary SweepRun::write_results() const {
  SweepSummary summary = summary_;
  OutputFile json{folder_ / "sweep.json"};
  ResultWriter writer{json.stream(), sweep_->spec().bench->name, sweep_->spec().topology};
  CsvTable table;
  Index number = 0;
  for_each_row([&](const Document& row) {
    ++number;
    writer.add(row);
    table.add_columns(row);
    if (row_is_ok(row)) return;
    ++summary.failed;
    if (summary.failures.size() == failures_kept) return;
    summary.failures.push_back("row " + std::to_string(number) + ", " + row.at("name").text() + ": " +
                               row.at("error").text());
  });
  writer.finish();

  OutputFile csv{folder_ / "sweep.csv"};
  table.write_heading(csv.stream());
  for_each_row([&](const Document& row) { table.write_row(csv.stream(), row); });
  json.commit();
  csv.commit();
  return summary;
}

}  // namespace kernbench
