// libFuzzer's entry points. KERNBENCH_FUZZ_TARGET names the target; without it, the seeds of every target are written
// into folders under the working directory.

#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "fuzz/targets.hpp"

namespace {

const kernbench::fuzz::Target* chosen_target = nullptr;

void write_seeds() {
  for (const auto& entry : kernbench::fuzz::targets()) {
    const std::filesystem::path folder = entry.name;
    std::filesystem::create_directories(folder);
    int count = 0;
    for (const std::string& seed : entry.value.seeds) {
      std::ofstream{folder / ("seed" + std::to_string(count++)), std::ios::binary} << seed;
    }
  }
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerInitialize(int* /*argc*/, char*** /*argv*/) {
  const char* name = std::getenv("KERNBENCH_FUZZ_TARGET");
  if (name == nullptr) {
    write_seeds();
    std::exit(0);
  }
  chosen_target = &kernbench::fuzz::targets().at(name);
  return 0;
}

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  try {
    chosen_target->read({reinterpret_cast<const char*>(data), size});
  } catch (const kernbench::InputError&) {
    // A refusal is a right answer.
  }
  return 0;
}
