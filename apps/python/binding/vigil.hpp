#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <thread>

#include "convert.hpp"
#include "kernbench/base/interrupt.hpp"

namespace kernbench::python {

/// Lets Python's signal handlers run during C++ work, and stops the work if one raises, as Ctrl-C's does.
/// It is made and destroyed with the GIL, and only the thread that made it looks for signals.
class Vigil final : public Interrupter {
 public:
  static constexpr std::chrono::milliseconds between_looks{50};

  /// `on_look` is called at each look, with the GIL.
  explicit Vigil(std::function<void()> on_look = {});
  ~Vigil() override;

  /// Stops the work of other threads, and waits for it. Python would end those threads by unwinding through C++.
  static void end_all_at_exit();

  /// Of the work that this thread takes part in, or null.
  static Vigil* current() { return static_cast<Vigil*>(InterruptScope::current()); }

  bool wants_stop() override;

  // These need the GIL.

  void stop(const py::object& exception);
  /// Raises what stopped the work, if anything did.
  void raise_if_stopped() const;
  /// The first exception of a Python bench, which rows hold only as text.
  py::object first_failure = py::none();

 private:
  using Clock = std::chrono::steady_clock;

  std::function<void()> on_look_;
  std::thread::id owner_ = std::this_thread::get_id();
  Clock::time_point looked_ = Clock::now();
  std::atomic<bool> stopped_ = false;
  py::object raised_;
  InterruptScope scope_{this};
};

/// Calls `work` under this thread's Vigil, or a new one.
void watch(const std::function<void()>& work);

/// `watch` for a function of a Context, with the same signature.
template <class Return, class... Args>
auto watched(Return (*function)(Args...)) {
  return [function](Args... args) {
    std::optional<Return> result;
    watch([&] { result.emplace(function(std::forward<Args>(args)...)); });
    return std::move(*result);
  };
}
template <class Lambda>
auto watched(Lambda lambda) {
  return watched(+lambda);
}

}  // namespace kernbench::python
