#pragma once

#include <coroutine>
#include <cstddef>
#include <cstdint>

#include "kernbench/base/units.hpp"
#include "kernbench/sim/intrusive_list.hpp"

namespace kernbench {
namespace detail {

/// The host's, in bytes.
inline constexpr std::size_t cache_line = 64;

}  // namespace detail

/// Something to do at a simulated time. Its owner provides the storage; `unlink()` or destruction cancels it.
struct Event : detail::ListNode {
  using Action = void (*)(Event&);

  /// Resumes `coroutine`.
  Event() = default;
  explicit Event(Action on_fire) : action(on_fire) {}

  Action action = nullptr;
  std::coroutine_handle<> coroutine;
  Time time{};
  /// See Simulation::cause().
  std::uint64_t cause = 0;
};

}  // namespace kernbench
