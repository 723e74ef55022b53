#pragma once

#include <exception>

// How a program that must go on afterwards, such as an interpreter, stops long work.

namespace kernbench {

/// It is no Error, so that it never becomes a refusal or a failed row.
class Interrupted : public std::exception {
 public:
  [[nodiscard]] const char* what() const noexcept override { return "interrupted"; }
};

class Interrupter {
 public:
  Interrupter() = default;
  Interrupter(const Interrupter&) = delete;
  Interrupter& operator=(const Interrupter&) = delete;
  virtual ~Interrupter() = default;

  /// Asked often, by any thread of the work. Once true, it stays so.
  virtual bool wants_stop() = 0;
};

/// While it lives, this thread's work and that of its `parallel_for` can be stopped by `interrupter`, which may be
/// null. A study then throws Interrupted, and a launch fails.
class InterruptScope {
 public:
  explicit InterruptScope(Interrupter* interrupter);
  InterruptScope(const InterruptScope&) = delete;
  InterruptScope& operator=(const InterruptScope&) = delete;
  ~InterruptScope();

  /// This thread's, or null.
  static Interrupter* current();

 private:
  Interrupter* outer_;
};

void throw_if_interrupted();

}  // namespace kernbench
