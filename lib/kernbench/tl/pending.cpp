#include "kernbench/tl/pending.hpp"

#include "kernbench/tl/runner.hpp"

namespace kernbench::detail {

bool CommandAwaiter::must_wait() {
  if (actor_ != nullptr && &actor_->state() != command_.pe) {
    throw Error("this awaits a command of another PE; PEs wait for each other with tl.send and tl.recv");
  }
  if (command_.slot->id != command_.id) return false;
  command_.slot->waiters.push_back(*this);
  if (actor_ != nullptr) actor_->set_awaited(command_.slot);
  return true;
}

void CommandAwaiter::await_resume() const {
  if (actor_ == nullptr) return;
  for (Observer* observer : actor_->runner().watchers()) observer->on_await(actor_->id(), command_.id);
}

}  // namespace kernbench::detail
