#include "kernbench/cli/arguments.hpp"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <filesystem>

#include "kernbench/base/host.hpp"
#include "kernbench/config/scalar.hpp"
#include "kernbench/study/version.hpp"

namespace kernbench::cli {
namespace {

constexpr Bounds thread_bounds{1, 4096};

/// Every option takes one word, which `take` reads with the same parsers as files use.
CLI::Option* add_word(CLI::App& app, const std::string& flags, const std::string& placeholder, const std::string& help,
                      const std::function<void(const std::string&)>& take) {
  const auto take_all = [flags, take](const CLI::results_t& words) {
    naming_errors(flags.substr(0, flags.find(',')), [&] {
      for (const std::string& word : words) {
        if (word.empty()) throw InputError("expected a value, got an empty word");
        take(word);
      }
    });
    return true;
  };
  return app.add_option(flags, take_all, help)->type_name(placeholder);
}

CLI::Option* add_text(CLI::App& app, const std::string& flags, const std::string& placeholder, const std::string& help,
                      std::string& text) {
  return add_word(app, flags, placeholder, help, [&text](const std::string& word) { text = word; });
}

void add_texts(CLI::App& app, const std::string& flags, const std::string& placeholder, const std::string& help,
               std::vector<std::string>& texts) {
  add_word(app, flags, placeholder, help + "; repeatable", [&texts](const std::string& word) {
    texts.push_back(word);
  })->take_all();
}

void add_assignments(CLI::App& app, const std::string& flags, const std::string& placeholder, const std::string& help,
                     std::vector<Assignment>& assignments) {
  add_word(app, flags, placeholder, help + "; repeatable", [&assignments](const std::string& word) {
    auto [name, text] = split_assignment(word);
    assignments.push_back({std::move(name), std::move(text)});
  })->take_all();
}

CLI::Option* add_time(CLI::App& app, const std::string& flags, const std::string& help, Duration& time) {
  return add_word(app, flags, "NS", help, [&time](const std::string& word) {
    time = from_ns(parse_number(word, {0, to_ns(end_of_time) - 1}));
  });
}

void add_switch(CLI::App& app, const std::string& flag, const std::string& help, bool& setting, bool value = true) {
  app.add_flag_callback(
      flag, [&setting, value] { setting = value; }, help);
}

void add_machine_options(CLI::App& app, Arguments& args) {
  add_text(app, "--topology", "FILE", "A topology file or a preset; by default the built-in machine", args.topology);
  add_texts(app, "--set", "KEY.PATH=VALUE", "Override a topology key", args.sets);
  add_text(app, "--json", "FILE", "Write the result as JSON; - prints it alone", args.json);
}

void add_shortcut_options(CLI::App& app, ContextOptions& context) {
  add_switch(app, "--estimate", "Sample long loops, and state the error; implies --timing-only", context.estimate);
  add_switch(app, "--no-reuse", "Simulate equal launches and twin groups again; the results are the same",
             context.reuse, false);
}

void add_study_options(CLI::App& app, Arguments& args) {
  StudyOptions& study = args.study;
  ContextOptions& context = study.context;
  add_text(app, "--bench", "NAME", "The bench; see the list command", args.bench)->required();
  add_texts(app, "--panel", "NAME", "Only this panel", study.panels);
  add_assignments(app, "-p,--param", "NAME=VALUE", "A bench parameter", study.params);
  add_text(app, "--model", "MODEL", "A Hugging Face config.json, its folder, or a name such as llama-3.1-8b",
           study.model);
  add_assignments(app, "--input", "NAME=FILE", "An input file, whose shape sets the sizes", study.inputs);
  add_machine_options(app, args);
  add_switch(app, "--timing-only", "Compute no values; the times are the same unless a router decides", context.values,
             false);
  add_shortcut_options(app, context);
  add_switch(app, "--no-verify", "Skip the check against the f64 reference", study.verify, false);
  add_switch(app, "--explain", "Find the critical path and the busiest links", context.explain);
  add_switch(app, "--sanitize", "Find races, and reads of memory never written", context.sanitize);
  add_word(app, "--jitter", "SEED", "Add seeded random delays",
           [&context](const std::string& word) { context.jitter = parse_integer(word, {.min = 0}); });
  add_word(app, "--threads", "N", "Host threads; by default the cores available",
           [&context](const std::string& word) { context.threads = parse_integer(word, thread_bounds); });
  add_word(app, "--max-events", "N", "Stop a launch after this many events",
           [&context](const std::string& word) { context.limits.events = parse_integer(word, {.min = 1}); });
  add_time(app, "--max-time-ns", "Stop a launch after this much simulated time", context.limits.time);
}

void add_file_options(CLI::App& app, StudyOptions& study) {
  add_assignments(app, "--output", "NAME=FILE", "Write a tensor as .npy, or another file of the bench", study.outputs);
  add_text(app, "--op-log", "FILE", "Write every operation, one JSON object a line", study.op_log);
  CLI::Option* trace = add_text(app, "--trace", "FILE", "Write a timeline that Perfetto opens", study.trace);
  TraceFilter& filter = study.trace_filter;
  add_texts(app, "--trace-only", "COMPONENT", "Trace only sip0.cube3, pe_gemm or the like", filter.components);
  app.get_option("--trace-only")->needs(trace);
  add_time(app, "--trace-from", "Trace from this simulated time", filter.from)->needs(trace);
  add_time(app, "--trace-to", "Trace up to this simulated time", filter.to)->needs(trace);
}

void add_commands(CLI::App& app, Arguments& args) {
  const auto command = [&](const char* name, Command* which, const char* help) -> CLI::App& {
    return *app.add_subcommand(name, help)->callback([&args, which] { args.command = which; });
  };

  CLI::App& list = command("list", list_command, "List the benches, or one bench's panels and parameters");
  add_text(list, "bench", "NAME", "The bench to describe", args.bench);

  CLI::App& topology =
      command("topology", topology_command, "Check a topology, and print it with its peak rates, area and cost");
  add_machine_options(topology, args);
  add_switch(topology, "--keys", "List the keys and their meanings instead", args.list_keys);

  CLI::App& run = command("run", run_command, "Simulate a bench's panels");
  add_study_options(run, args);
  add_switch(run, "--what-if", "Double each main resource in turn, and give the gain and its price",
             args.study.what_if);
  add_file_options(run, args.study);

  CLI::App& sweep = command("sweep", sweep_command, "Run the product of lists over parameters and topology keys");
  add_text(sweep, "file", "FILE", "The sweep, in YAML or JSON", args.sweep_file)->required();
  add_text(sweep, "--out", "DIR", "Where results go; points already there are reused", args.out)->required();
  add_shortcut_options(sweep, args.study.context);
  add_word(sweep, "--jobs", "N", "Points at once; by default the cores available, or one for each MPI rank",
           [&args](const std::string& word) { args.jobs = parse_integer(word, thread_bounds); });

  CLI::App& tune = command("tune", tune_command, "Search for a bench's best panel and settings");
  add_study_options(tune, args);
  add_text(tune, "--minimise,--minimize", "FIELD", "A field of the rows, such as energy; latency_ns by default",
           args.minimise);
  add_word(tune, "--top", "N", "How many of the best to report; 5 by default", [&args](const std::string& word) {
    args.top = parse_integer(word, {1, 1000});
  });
}

/// CLI11 would only say that a word was not expected.
void refuse_stray_word(const CLI::App& app) {
  const bool has_command = !app.get_subcommands().empty();
  const std::vector<std::string> stray = app.remaining(true);
  std::vector<std::string> known;
  if (has_command) {
    for (const CLI::Option* option : app.get_subcommands().front()->get_options()) {
      if (option->nonpositional()) known.push_back(option->get_name());
    }
  } else {
    for (const CLI::App* command : app.get_subcommands({})) known.push_back(command->get_name());
  }
  if (stray.empty()) return;
  if (has_command && !stray[0].starts_with('-')) throw InputError("unexpected word " + excerpt(stray[0]));
  throw InputError(unknown_name(has_command ? "option" : "command", stray[0], known));
}

}  // namespace

std::optional<Arguments> parse_arguments(const std::vector<std::string>& words, std::ostream& out) {
  Arguments args;
  args.program = words.at(0);
  args.study.context.threads = host_cores();
  const std::string name = std::filesystem::path(args.program).filename();

  CLI::App app{"Simulates kernels on a chiplet AI accelerator.", name};
  app.set_version_flag("--version", "kernbench " + std::string(library_version));
  app.require_subcommand(1);
  app.get_formatter()->column_width(34);
  add_commands(app, args);
  try {
    app.parse(std::vector<std::string>(words.rbegin(), words.rend() - 1));
  } catch (const CLI::Success& answer) {
    app.exit(answer, out, out);
    return std::nullopt;
  } catch (const CLI::ParseError& error) {
    refuse_stray_word(app);
    if (app.get_subcommands().empty()) throw InputError("a command is needed\n\n" + app.help());
    throw InputError(std::string(error.what()) + "; see " + name + " " + app.get_subcommands()[0]->get_name() +
                     " --help");
  }
  if (args.study.context.estimate && args.study.context.sanitize) {
    throw InputError("--estimate runs only samples, so it does not go with --sanitize");
  }
  return args;
}

}  // namespace kernbench::cli
