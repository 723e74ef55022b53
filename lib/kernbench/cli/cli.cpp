#include "kernbench/cli/cli.hpp"

#include <unistd.h>

#include <iostream>

#include "kernbench/base/memory_budget.hpp"
#include "kernbench/cli/commands.hpp"
#include "kernbench/cli/memory_cap.hpp"
#include "kernbench/cli/signal_watch.hpp"

namespace kernbench {
namespace cli {
namespace {

int dispatch(const BenchRegistry& benches, const Arguments& args, const Console& console) {
  switch (args.command) {
    case Arguments::Command::list: return list_command(benches, args, console);
    case Arguments::Command::topology: return topology_command(args, console);
    case Arguments::Command::run: return run_command(benches, args, console);
    case Arguments::Command::sweep: return sweep_command(benches, args, console);
    case Arguments::Command::tune: break;
  }
  return tune_command(benches, args, console);
}

int run_words(const BenchRegistry& benches, const std::vector<std::string>& words, const Console& console) {
  try {
    const std::optional<Arguments> args = parse_arguments(words, console.out);
    const int status = args ? dispatch(benches, *args, console) : exit_done;
    if (!console.out.flush()) throw Error("cannot write to standard output");
    return status;
  } catch (...) {
    return report_exception(console.err);
  }
}

int run_as_main(const BenchRegistry& benches, const std::vector<std::string>& words) {
  const MemoryCap cap;
  const SignalWatch watch;
  return run_words(benches, words, {std::cout, std::cerr, isatty(STDERR_FILENO) == 1});
}

}  // namespace

int report_exception(std::ostream& err) {
  try {
    throw;
  } catch (const std::exception& error) {
    err << "error: " << (is_out_of_memory(error) ? out_of_memory_message() : error.what()) << std::endl;
    return dynamic_cast<const InputError*>(&error) != nullptr ? exit_bad_input : exit_failed;
  }
}

}  // namespace cli

int run_cli(const BenchRegistry& benches, int argc, const char* const* argv) {
  return cli::run_as_main(benches, {argv, argv + argc});
}

int run_demo(const BenchRegistry& benches, const std::string& bench, const std::string& panel, int argc,
             const char* const* argv) {
  std::vector<std::string> words{argv[0], "run", "--bench", bench, "--panel", panel};
  words.insert(words.end(), argv + 1, argv + argc);
  return cli::run_as_main(benches, words);
}

int run_cli(const BenchRegistry& benches, const std::vector<std::string>& words, std::ostream& out, std::ostream& err) {
  return run_cli(benches, words, {out, err});
}

int run_cli(const BenchRegistry& benches, const std::vector<std::string>& words, const Console& console) {
  return cli::run_words(benches, words, console);
}

}  // namespace kernbench
