#include "fuzz/targets.hpp"
#include "kernbench/base/random.hpp"
#include "support/check.hpp"

namespace kernbench::test {
namespace {

/// What `input` threw, unless that was a refusal.
std::string finding_for(const fuzz::Target& target, std::string_view input) {
  try {
    target.read(input);
  } catch (const InputError&) {
    return "";
  } catch (const std::exception& error) {
    return error.what();
  }
  return "";
}

TEST_CASE("every reader accepts its fuzz seeds, and reads or refuses each cut or changed one") {
  Random random{1};
  for (const auto& entry : fuzz::targets()) {
    const fuzz::Target& target = entry.value;
    INFO(entry.name);
    for (const std::string& seed : target.seeds) {
      CHECK(error_of([&] { target.read(seed); }) == "(nothing was thrown)");
      for (int trial = 0; trial < 40; ++trial) {
        std::string input = seed.substr(0, trial % 4 == 0 ? random.below(std::ssize(seed)) + 1 : seed.size());
        input[random.below(std::ssize(input))] = seed[random.below(std::ssize(seed))];
        CHECK(finding_for(target, input) == "");
      }
    }
  }
}

}  // namespace
}  // namespace kernbench::test
