#include <fmt/format.h>

#include <ostream>
#include <thread>

#include "kernbench/base/host.hpp"
#include "kernbench/cli/arguments.hpp"
#include "kernbench/cli/launcher.hpp"
#include "kernbench/cli/progress_line.hpp"
#include "kernbench/cli/ranks.hpp"
#include "kernbench/config/scalar.hpp"
#include "kernbench/study/digest.hpp"
#include "kernbench/study/sweep_run.hpp"

// Under MPI every rank reads the sweep and runs points. Rank 0 also hands them out, and it alone prints and writes.

namespace kernbench::cli {
namespace {

using Tag = Ranks::Tag;

int print_summary(const Console& console, const std::filesystem::path& folder, const SweepSummary& summary) {
  console.out << fmt::format("{} points: {} run, {} reused, {} failed", summary.rows, summary.rows - summary.reused,
                             summary.reused, summary.failed);
  if (summary.left_out > 0) console.out << fmt::format("; {} more do not apply", summary.left_out);
  console.out << fmt::format("\nwrote {} and {}\n", (folder / "sweep.json").string(), (folder / "sweep.csv").string());
  for (const std::string& failure : summary.failures) console.err << "error: " << failure << '\n';
  const Index unshown = summary.failed - std::ssize(summary.failures);
  if (unshown > 0) console.err << "error: " << unshown << " more points failed; see their rows\n";
  return summary.failed == 0 ? exit_done : exit_failed;
}

SweepSpec spec_of(const BenchRegistry& benches, const Arguments& args) {
  SweepSpec spec = read_sweep(benches, args.sweep_file);
  ContextOptions& context = spec.run.context;
  context.reuse = context.reuse && args.study.context.reuse;
  if (!args.study.context.estimate) return spec;
  if (context.sanitize) throw InputError("--estimate runs only samples, so it does not go with a sweep that sanitizes");
  context.estimate = true;
  context.values = spec.run.verify = false;
  return spec;
}

std::string greeting_for(const Sweep& sweep) { return program_digest() + sweep.digest(); }

/// Rank 0's queue, as the other ranks see it.
class RemoteQueue : public PointQueue {
 public:
  explicit RemoteQueue(Ranks& ranks) : ranks_(&ranks) {}

  std::optional<Index> take() override {
    ranks_->send(0, Tag::ask, "");
    return to_integer(ranks_->receive(0).text);
  }
  void finish(Index index, const std::string& row_json) override {
    ranks_->send(0, Tag::row, fmt::format("{} {}", index, row_json));
  }

 private:
  Ranks* ranks_;
};

void serve_ranks(Ranks& ranks, PointQueue& queue) {
  for (int working = ranks.size() - 1; working > 0;) {
    const Ranks::Message message = ranks.receive(Ranks::anyone);
    if (message.tag == Tag::ask) {
      const std::optional<Index> index = queue.take();
      ranks.send(message.from, Tag::point, index ? std::to_string(*index) : "");
    } else if (message.tag == Tag::row) {
      const std::size_t space = message.text.find(' ');
      queue.finish(parse_integer(message.text.substr(0, space)), message.text.substr(space + 1));
    } else {
      --working;
    }
  }
}

/// Once points are under way, a rank that merely left would leave the others waiting for ever.
void or_end_all_ranks(Ranks& ranks, const Console& console, const std::function<void()>& action) {
  try {
    action();
  } catch (...) {
    ranks.abort(report_exception(console.err));
  }
}

int lead_ranks(Ranks& ranks, const BenchRegistry& benches, const Arguments& args, const Console& console) {
  std::vector<std::string> greetings;
  for (int rank = 1; rank < ranks.size(); ++rank) greetings.push_back(ranks.receive(rank).text);
  const auto answer = [&](const char* text) {
    for (int rank = 1; rank < ranks.size(); ++rank) ranks.send(rank, Tag::start, text);
  };

  ProgressLine progress{console, "points"};
  std::optional<Sweep> sweep;
  std::optional<SweepRun> run;
  try {
    sweep.emplace(spec_of(benches, args));
    for (std::size_t i = 0; i < greetings.size(); ++i) {
      if (greetings[i] == greeting_for(*sweep)) continue;
      throw InputError(fmt::format("rank {} does not have the same program and files as rank 0", i + 1));
    }
    run.emplace(*sweep, args.out, progress.listener());
  } catch (...) {
    answer("");
    return report_exception(console.err);
  }
  answer("go");
  {
    std::jthread server;
    or_end_all_ranks(ranks, console, [&] {
      server = std::jthread{[&] { or_end_all_ranks(ranks, console, [&] { serve_ranks(ranks, *run); }); }};
      work_on(*sweep, *run, args.jobs.value_or(1), ranks.node_ledger());
    });
  }
  progress.erase();
  return print_summary(console, args.out, run->write_results());
}

/// Only rank 0's exit status tells how the sweep went: a launcher kills every rank as soon as one reports a failure.
int follow_rank_0(Ranks& ranks, const BenchRegistry& benches, const Arguments& args, const Console& console) {
  std::optional<Sweep> sweep;
  std::string greeting;
  try {
    greeting = greeting_for(sweep.emplace(spec_of(benches, args)));
  } catch (const Error& error) {
    greeting = error.what();
  }
  ranks.send(0, Tag::hello, greeting);
  if (ranks.receive(0).text.empty()) return exit_done;

  RemoteQueue queue{ranks};
  or_end_all_ranks(ranks, console, [&] { work_on(*sweep, queue, args.jobs.value_or(1), ranks.node_ledger()); });
  ranks.send(0, Tag::done, "");
  return exit_done;
}

}  // namespace

int sweep_command(const BenchRegistry& benches, const Arguments& args, const Console& console) {
  if (const Index launched = launched_processes(); launched > 1 && !console.alone) {
    build_digest();  // Before MPI loads its plug-ins, so that a run without MPI can reuse the points.
    const std::unique_ptr<Ranks> ranks = join_ranks(launched);
    return (ranks->rank() == 0 ? lead_ranks : follow_rank_0)(*ranks, benches, args, console);
  }
  ProgressLine progress{console, "points"};
  const Sweep sweep{spec_of(benches, args)};
  const SweepSummary summary = run_sweep(sweep, args.out, args.jobs.value_or(host_cores()), progress.listener());
  progress.erase();
  return print_summary(console, args.out, summary);
}

}  // namespace kernbench::cli
