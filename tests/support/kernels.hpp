#pragma once

#include <numeric>
#include <vector>

#include "kernbench/kernbench.hpp"
#include "support/check.hpp"

namespace kernbench::test {

inline constexpr DPPolicy on_pe0{};

inline std::vector<PeId> first_pes(Index count) {
  std::vector<PeId> pes(static_cast<std::size_t>(count));
  std::iota(pes.begin(), pes.end(), 0);
  return pes;
}

/// Launches `kernel`, named "test", on a fresh machine.
template <class Kernel>
Result run_on_pe0(Kernel kernel, const Topology& topology = {}) {
  return Context{topology}.launch_on({0}, "test", std::move(kernel));
}

template <class Kernel>
std::string error_on_pe0(Kernel kernel) {
  return error_of<KernelError>([&] { run_on_pe0(kernel); });
}

/// Small whole numbers, none of them zero, on which sums and products are exact in every type but f8.
inline std::vector<float> small_integers(Index count, Index salt = 0) {
  std::vector<float> values;
  for (Index i = 0; i < count; ++i) {
    const Index value = (i * 7 + i / 5 + salt) % 6 - 3;
    values.push_back(static_cast<float>(value >= 0 ? value + 1 : value));
  }
  return values;
}

}  // namespace kernbench::test
