// All that runs on several host threads, in one small program, which CI also runs under ThreadSanitizer.
#include <future>

#include "kernbench/kernels/stock/stock.hpp"
#include "kernbench/study/tune.hpp"
#include "support/check.hpp"
#include "support/files.hpp"

namespace kernbench::test {
namespace {

const BenchRegistry benches = stock_benches();

std::string without_host(const std::vector<Row>& rows) {
  std::string text;
  for (const Row& row : rows) {
    Document fields = to_document(row);
    fields.set("host", {});
    text += to_json(fields);
  }
  return text;
}

TEST_CASE("a panel's output has the same bits on any number of threads, and beside another Context") {
  const auto output_with = [](Index threads) {
    const Folder folder;
    run_study(benches.at("gqa-prefill"), {.panels = {"cube_sp_pe_sp"},
                                          .params = {{"T_q", "75"}, {"S_kv", "701"}, {"C", "3"}, {"causal", "true"}},
                                          .outputs = {{"o", folder / "o.npy"}},
                                          .context = {.threads = threads}});
    return folder.read("o.npy");
  };
  const std::string alone = output_with(1);
  CHECK(alone.size() > std::size_t{75} * 1024 * 2);
  auto beside = std::async(std::launch::async, output_with, 2);
  CHECK((output_with(5) == alone));
  CHECK((beside.get() == alone));
}

TEST_CASE("panels side by side give the rows that they give in turn") {
  const auto rows_with = [](Index threads) {
    return without_host(
        run_study(benches.at("gqa-decode"), {.params = {{"S_kv", "1001"}}, .context = {.threads = threads}}));
  };
  const std::string in_turn = rows_with(1);
  CHECK_FALSE(in_turn == Has{"\"error\""});
  CHECK(rows_with(3) == in_turn);
}

TEST_CASE("the tuner picks the same winner on any number of threads") {
  const auto winner_with = [](Index threads) {
    const StudyOptions options{.params = {{"M", "200"}, {"N", "150"}, {"K", "130"}}, .context = {.threads = threads}};
    return without_host({tune(benches.at("gemm"), options).best.front().row});
  };
  CHECK(winner_with(3) == winner_with(1));
}

}  // namespace
}  // namespace kernbench::test
