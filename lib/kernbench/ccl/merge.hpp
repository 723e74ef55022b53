#pragma once

#include <array>
#include <cstddef>
#include <new>
#include <type_traits>

#include "kernbench/sim/task.hpp"

namespace kernbench {
class TLContext;
}

namespace kernbench::ccl {

/// The caller's own reduction: a coroutine `(TLContext& tl, T into, T other)` that folds `other` into `into`, in
/// place, and awaits what it issues. It may overwrite `other`, and runs in a scratch scope of its own. The order of
/// the folds depends on the algorithm but not on timing.
///
/// It is a function, or a lambda that captures a few numbers or references: nothing that owns memory, so that it is
/// safe to write inside `co_await`.
template <class T>
class Merge {
 public:
  Merge() = default;

  template <class Function>
  requires std::is_invocable_r_v < Task<>,
  const Function&, TLContext&, const T&, const T& > Merge(Function function) : call_(&call<Function>) {
    static_assert(std::is_trivially_copyable_v<Function> && sizeof(Function) <= sizeof(storage_) &&
                      alignof(Function) <= alignof(double),
                  "a merge captures at most 32 bytes, and nothing that owns memory: capture by reference");
    ::new (storage_.data()) Function(function);
  }

  explicit operator bool() const { return call_ != nullptr; }

  /// This object and the arguments must outlive the Task.
  Task<> operator()(TLContext& tl, const T& into, const T& other) const { return call_(*this, tl, into, other); }

 private:
  KERNBENCH_BEGIN_GENERIC_COROUTINES
  template <class Function>
  static Task<> call(const Merge& self, TLContext& tl, const T& into, const T& other) {
    co_await (*std::launder(reinterpret_cast<const Function*>(self.storage_.data())))(tl, into, other);
  }
  KERNBENCH_END_GENERIC_COROUTINES

  Task<> (*call_)(const Merge&, TLContext&, const T&, const T&) = nullptr;
  alignas(double) std::array<std::byte, 32> storage_{};
};

}  // namespace kernbench::ccl
