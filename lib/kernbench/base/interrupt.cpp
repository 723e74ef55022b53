#include "kernbench/base/interrupt.hpp"

#include <utility>

namespace kernbench {
namespace {

constinit thread_local Interrupter* current_interrupter = nullptr;

}  // namespace

InterruptScope::InterruptScope(Interrupter* interrupter) : outer_(std::exchange(current_interrupter, interrupter)) {}

InterruptScope::~InterruptScope() { current_interrupter = outer_; }

Interrupter* InterruptScope::current() { return current_interrupter; }

void throw_if_interrupted() {
  if (current_interrupter != nullptr && current_interrupter->wants_stop()) throw Interrupted{};
}

}  // namespace kernbench
