#include "kernbench/tl/pending.hpp"

#include "kernbench/tl/runner.hpp"

namespace kernbench::detail {

bool CommandAwaiter::must_wait() {
  if (actor_ != nullptr && &actor_->state() != command_.pe)
    throw Error("this awaits a command of another PE; PEs wait for each other with tl.send and tl.recv");
  if (command_.slot->op.command != command_.id) return false;
  command_.slot->waiters.push_back(*this);
  return true;
}

void CommandAwaiter::await_resume() const {
  if (actor_ != nullptr) actor_->note_awaited(command_.id);
}

}  // namespace kernbench::detail
