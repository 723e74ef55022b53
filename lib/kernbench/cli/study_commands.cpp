#include <fmt/format.h>

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>
#include <cctype>
#include <filesystem>
#include <map>

#include "kernbench/cli/arguments.hpp"
#include "kernbench/cli/json_target.hpp"
#include "kernbench/cli/progress_line.hpp"
#include "kernbench/cli/report.hpp"
#include "kernbench/config/topology_file.hpp"
#include "kernbench/study/result_file.hpp"
#include "kernbench/study/tune.hpp"

namespace kernbench::cli {
namespace {

/// A slip of the keyboard must not replace an input with a result, or one result with another.
void require_separate_files(const Arguments& args) {
  std::map<std::filesystem::path, std::string> roles;
  const auto claim = [&](const std::string& role, const std::string& path, bool written) {
    std::error_code code;
    if (path.empty() || std::filesystem::is_other(path, code)) return;
    if (written && path == "-") throw InputError(role + " needs a file; only --json takes -");
    const auto full = std::filesystem::weakly_canonical(std::filesystem::absolute(path), code);
    const auto [earlier, is_new] = roles.emplace(full, role);
    if (written && !is_new && !code)
      throw InputError(fmt::format("{} and {} both name '{}'", earlier->second, role, path));
  };
  const StudyOptions& study = args.study;
  if (std::error_code code; std::filesystem::exists(args.topology, code)) claim("--topology", args.topology, false);
  claim("--model", study.model, false);
  for (const Assignment& file : study.inputs) claim("--input " + file.name, file.text, false);
  for (const Assignment& file : study.outputs) claim("--output " + file.name, file.text, true);
  claim("--op-log", study.op_log, true);
  claim("--trace", study.trace, true);
  if (args.json != "-") claim("--json", args.json, true);
}

StudyOptions study_options(const Arguments& args, ProgressLine& progress) {
  require_separate_files(args);
  StudyOptions options = args.study;
  options.topology = load_topology(args.topology, args.sets);
  options.on_progress = progress.listener();
  return options;
}

std::string shell_word(const std::string& word) {
  const auto plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 ||
           std::string_view("_-+=.,/:@%").find(static_cast<char>(letter)) != std::string::npos;
  };
  if (!word.empty() && std::all_of(word.begin(), word.end(), plain)) return word;
  return "'" + boost::replace_all_copy(word, "'", "'\\''") + "'";
}

/// The `run` command that gives this row again.
std::string command_for(const Arguments& args, const Tuned& tuned) {
  const StudyOptions& study = args.study;
  std::string command = shell_word(args.program) + " run";
  const auto add = [&](const char* flag, const std::string& word) {
    command += fmt::format(" {} {}", flag, shell_word(word));
  };
  add("--bench", args.bench);
  add("--panel", tuned.row.name);
  if (args.topology != Arguments{}.topology) add("--topology", args.topology);
  for (const std::string& set : args.sets) add("--set", set);
  if (!study.model.empty()) add("--model", study.model);
  for (const Assignment& input : study.inputs) add("--input", input.name + "=" + input.text);
  for (const Assignment& param : study.params) {
    const auto chosen = [&](const NamedValue& choice) { return choice.name == param.name; };
    if (std::none_of(tuned.choices.begin(), tuned.choices.end(), chosen)) add("-p", param.name + "=" + param.text);
  }
  for (const NamedValue& choice : tuned.choices) add("-p", choice.name + "=" + to_text(choice.value));

  const ContextOptions& context = study.context;
  if (context.jitter) add("--jitter", std::to_string(*context.jitter));
  if (context.limits.events != Limits{}.events) add("--max-events", std::to_string(context.limits.events));
  if (context.limits.time != Limits{}.time) add("--max-time-ns", to_text(to_ns(context.limits.time)));
  if (context.estimate) return command + " --estimate";
  return context.values ? command : command + " --timing-only";
}

void print_search(std::ostream& out, const Arguments& args, const TuneResult& result) {
  out << "\nTo run them:\n";
  for (const Tuned& tuned : result.best) out << "  " << command_for(args, tuned) << '\n';
  out << "\nCandidates: " << result.simulated << " simulated";
  const auto add = [&](Index count, const char* what) {
    if (count > 0) out << ", " << count << ' ' << what;
  };
  add(result.failed, "of them failed");
  add(result.ruled_out, "ruled out by their roofline");
  add(result.passed_over, "passed over by their forecast");
  add(result.over_scratch, "too large for scratch");
  add(result.over_hbm, "too large for HBM");
  add(result.refused, "not possible");
  out << ".\n";
  if (result.failed > 0) out << "The first failure: " << result.first_failure << '\n';
}

}  // namespace

int run_command(const BenchRegistry& benches, const Arguments& args, const Console& console) {
  const Bench& bench = benches.at(args.bench);
  ProgressLine progress{console, args.study.what_if ? "runs" : "panels"};
  StudyOptions options = study_options(args, progress);
  options.on_row = [&](const Row& row) { progress.note_row(row_in_brief(row)); };
  options.on_launch_progress = [&](std::string_view panel, const LaunchProgress& launch) {
    progress.show_launch(panel, launch, !options.context.estimate);
  };
  JsonTarget json{args.json, console.out};
  const std::vector<Row> rows = run_study(bench, options);
  progress.erase();

  json.write([&](std::ostream& out) {
    ResultWriter writer{out, bench.name, options.topology};
    for (const Row& row : rows) writer.add(to_document(row));
    writer.finish();
  });
  if (!json.replaces_text()) print_rows(console.out, bench.name, rows);
  return print_failures(console.err, rows);
}

int tune_command(const BenchRegistry& benches, const Arguments& args, const Console& console) {
  const Bench& bench = benches.at(args.bench);
  ProgressLine progress{console, "candidates"};
  const StudyOptions options = study_options(args, progress);
  JsonTarget json{args.json, console.out};
  const TuneResult result = tune(bench, options, args.top, args.minimise);
  progress.erase();

  json.write([&](std::ostream& out) {
    ResultWriter writer{out, bench.name, options.topology};
    for (const Tuned& tuned : result.best) {
      Document row = to_document(tuned.row);
      row.set("command", command_for(args, tuned));
      writer.add(row);
    }
    writer.finish();
  });
  std::vector<Row> rows;
  rows.reserve(result.best.size());
  for (const Tuned& tuned : result.best) rows.push_back(tuned.row);
  if (!json.replaces_text()) {
    print_rows(console.out, bench.name, rows, args.minimise == latency_field ? "" : args.minimise);
    print_search(console.out, args, result);
  }
  return print_failures(console.err, rows);
}

}  // namespace kernbench::cli
