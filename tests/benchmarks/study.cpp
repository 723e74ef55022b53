// study BENCH PANEL TRANSFERS NAME=VALUE...: the CPU seconds of a timing-only `run_study` on one thread, and its
// latency. TRANSFERS is that input's file, or empty.
#include <fmt/format.h>

#include <ctime>

#include "kernbench/config/scalar.hpp"
#include "kernbench/kernels/stock/stock.hpp"
#include "kernbench/study/study.hpp"

int main(int argc, char** argv) {
  using namespace kernbench;
  const std::vector<std::string> words(argv + 1, argv + argc);
  StudyOptions options{.panels = {words.at(1)}, .context = {.values = false}};
  if (!words.at(2).empty()) options.inputs.push_back({"transfers", words[2]});
  for (std::size_t i = 3; i < words.size(); ++i) {
    const auto [name, text] = split_assignment(words[i]);
    options.params.push_back({name, text});
  }
  const std::clock_t start = std::clock();
  const std::vector<Row> rows = run_study(stock_benches().at(words[0]), options);
  fmt::print("{} {}\n", static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC,
             rows[0].result.value().latency_ns());
}
