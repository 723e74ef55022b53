#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace kernbench {

/// The host code that computes values. Results may differ in the last bits between sets; simulated times never do.
enum class InstructionSet : std::uint8_t { baseline, avx2, avx512 };

std::string_view name_of(InstructionSet set);

/// Those that this host can run, slowest first.
std::vector<InstructionSet> host_instruction_sets();

/// The one that the environment variable KERNBENCH_INSTRUCTION_SET names, or else the host's fastest.
/// Throws InputError if the host cannot run the one named.
InstructionSet default_instruction_set();

}  // namespace kernbench
