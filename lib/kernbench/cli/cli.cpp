#include "kernbench/cli/cli.hpp"

#include <unistd.h>

#include <iostream>

#include "kernbench/base/memory_budget.hpp"
#include "kernbench/cli/arguments.hpp"
#include "kernbench/cli/memory_cap.hpp"
#include "kernbench/cli/signal_watch.hpp"

namespace kernbench {
namespace {

int run_as_main(const BenchRegistry& benches, const std::vector<std::string>& words) {
  const cli::MemoryCap cap;
  const cli::SignalWatch watch;
  return run_cli(benches, words, {std::cout, std::cerr, isatty(STDERR_FILENO) == 1});
}

}  // namespace

int cli::report_exception(std::ostream& err) {
  try {
    throw;
  } catch (const std::exception& error) {
    err << "error: " << (is_out_of_memory(error) ? out_of_memory_message() : error.what()) << std::endl;
    return dynamic_cast<const InputError*>(&error) != nullptr ? exit_bad_input : exit_failed;
  }
}

int run_cli(const BenchRegistry& benches, int argc, const char* const* argv) {
  return run_as_main(benches, {argv, argv + argc});
}

int run_demo(const BenchRegistry& benches, const std::string& bench, const std::string& panel, int argc,
             const char* const* argv) {
  std::vector<std::string> words{argv[0], "run", "--bench", bench, "--panel", panel};
  words.insert(words.end(), argv + 1, argv + argc);
  return run_as_main(benches, words);
}

int run_cli(const BenchRegistry& benches, const std::vector<std::string>& words, const Console& console) {
  try {
    const std::optional<cli::Arguments> args = cli::parse_arguments(words, console.out);
    const int status = args ? args->command(benches, *args, console) : cli::exit_done;
    if (!console.out.flush()) throw Error("cannot write to standard output");
    return status;
  } catch (...) {
    return cli::report_exception(console.err);
  }
}

}  // namespace kernbench
