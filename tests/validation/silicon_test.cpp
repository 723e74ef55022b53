#include "kernbench/config/topology_file.hpp"
#include "support/check.hpp"
#include "support/files.hpp"
#include "validation/evidence.hpp"

namespace kernbench::test {
namespace {

validation::Errors errors_on(const validation::Evidence& evidence, const std::string& set, Index points) {
  CHECK(evidence.constants.size() <= 4);
  CHECK(std::ssize(evidence.set(set)) == points);
  return errors_of(load_topology(evidence.preset), evidence.set(set));
}

TEST_CASE("the wormhole preset predicts measured transfers" * doctest::test_suite("reference")) {
  const validation::Evidence evidence = validation::wormhole_evidence(reference_data());
  CHECK(errors_on(evidence, "point-to-point", 176).mean <= 0.10);
  const validation::Errors reshard = errors_on(evidence, "reshard", 13);
  CHECK(reshard.mean <= 0.08);
  CHECK(reshard.worst <= 0.20);
}

TEST_CASE("the NVLink presets predict nccl-tests" * doctest::test_suite("reference")) {
  for (const std::string gpu : {"a100", "h100"}) {
    INFO(gpu);
    CHECK(errors_on(validation::nccl_evidence(reference_data(), gpu), "ring collectives", 126).mean <= 0.15);
  }
}

TEST_CASE("a preset fits at most four constants, and says where each of its numbers is from") {
  for (const char* name : {"wormhole", "a100_nvlink", "h100_nvlink"}) {
    std::istringstream text{std::string(preset_text(name))};
    int fitted = 0;
    for (std::string line; std::getline(text, line);) {
      const std::size_t comment = line.find('#');
      if (line.substr(0, comment).find(": ") == std::string::npos || line.starts_with("version")) continue;
      INFO(line);
      const std::string mark = comment == std::string::npos ? "" : line.substr(comment + 2);
      CHECK((mark.starts_with("published") || mark.starts_with("fitted") || mark.starts_with("neutral")));
      fitted += mark.starts_with("fitted") ? 1 : 0;
    }
    CHECK(fitted <= 4);
  }
}

}  // namespace
}  // namespace kernbench::test
