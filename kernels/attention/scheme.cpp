#include "kernbench/kernels/attention/scheme.hpp"

#include <fmt/format.h>

#include "kernbench/base/error.hpp"

namespace kernbench::attention {
namespace {

/// Why a stock kernel would give wrong answers on this level; empty if it would not.
std::string_view fault_of(const Sharing& level, decltype(Scheme::kernel) kernel) {
  const bool joined = level.rotates || level.merges;
  if (level.splits_keys && !joined) return "split the keys, and so must rotate or merge";
  if (joined && !level.splits_keys) return "rotate or merge, and so must split the keys";
  if (level.idles && (level.splits_keys || level.splits_queries)) return "stand idle, and so can split nothing";
  if (level.trades && (joined || !level.splits_queries)) return "trade, and so must split only the queries";
  if (level.merges && level.splits_queries != level.rotates)
    return "merge, and so must split the queries just if they rotate";
  if (level.passes_queries() && kernel != pass_queries) return "rotate and merge, which takes the kernel pass_queries";
  if (level.rotates && !level.merges && kernel != pass_keys)
    return "rotate their keys, which takes the kernel pass_keys";
  return {};
}

}  // namespace

void validate(const Scheme& scheme) {
  if (scheme.cubes.rotates && scheme.pes.rotates)
    throw InputError("a scheme has a ring of cubes or a ring of PEs, not both");
  if (scheme.cubes.trades) throw InputError("only the PEs of a cube can trade tokens for heads");
  if (scheme.kernel != keep_keys && scheme.kernel != pass_keys && scheme.kernel != pass_queries) return;
  for (const auto& [name, level] : {std::pair{"cubes", scheme.cubes}, std::pair{"PEs", scheme.pes}}) {
    const std::string_view fault = fault_of(level, scheme.kernel);
    if (!fault.empty()) throw InputError(fmt::format("this scheme's {} {}", name, fault));
  }
}

}  // namespace kernbench::attention
