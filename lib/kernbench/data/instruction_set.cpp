#include "kernbench/data/instruction_set.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <string>

#include "kernbench/base/error.hpp"
#include "kernbench/base/names.hpp"
#include "kernbench/data/numerics.hpp"

namespace kernbench {
namespace {

InstructionSet instruction_set_from_environment() {
  const std::vector<InstructionSet> sets = host_instruction_sets();
  const char* const wanted = std::getenv("KERNBENCH_INSTRUCTION_SET");  // NOLINT(concurrency-mt-unsafe)
  if (wanted == nullptr || *wanted == '\0') return sets.back();
  std::vector<std::string> known;
  for (const InstructionSet set : sets) {
    if (name_of(set) == lower_case(wanted)) return set;
    known.emplace_back(name_of(set));
  }
  throw InputError("KERNBENCH_INSTRUCTION_SET on this host: " + unknown_name("instruction set", wanted, known));
}

}  // namespace

std::string_view name_of(InstructionSet set) {
  static constexpr std::array<std::string_view, 3> names{"baseline", "avx2", "avx512"};
  return names.at(static_cast<std::size_t>(set));
}

std::vector<InstructionSet> host_instruction_sets() {
  std::vector sets{InstructionSet::baseline};
#ifdef __x86_64__
  // Every processor with AVX2 and FMA also has F16C, which clang 14 cannot ask about.
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma")) return sets;
  sets.push_back(InstructionSet::avx2);
  if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512bw") &&
      __builtin_cpu_supports("avx512vl")) {
    sets.push_back(InstructionSet::avx512);
  }
#endif
  return sets;
}

InstructionSet default_instruction_set() {
  static const InstructionSet chosen = instruction_set_from_environment();
  return chosen;
}

const detail::Numerics& detail::numerics_for(InstructionSet set) {
  static const std::vector<InstructionSet> sets = host_instruction_sets();
  if (std::find(sets.begin(), sets.end(), set) == sets.end()) {
    throw InputError("this host cannot run " + std::string(name_of(set)) + " code");
  }
#ifdef __x86_64__
  if (set == InstructionSet::avx512) return avx512::numerics;
  if (set == InstructionSet::avx2) return avx2::numerics;
#endif
  return baseline::numerics;
}

}  // namespace kernbench
