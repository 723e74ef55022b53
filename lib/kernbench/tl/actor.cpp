#include "kernbench/tl/actor.hpp"

#include "kernbench/ops/fault.hpp"
#include "kernbench/tl/checks.hpp"
#include "kernbench/tl/runner.hpp"

namespace kernbench::detail {

Actor::Actor(Runner& runner, Kernels& kernels, PeState& state, Range arena, const Issued* spawn)
    : runner_(runner),
      state_(state),
      pe_(runner.machine().pe(state.id())),
      id_(runner.reporter().new_actor()),
      spawned_(spawn != nullptr),
      arena_(arena),
      drained_(runner.simulation(), 0),
      kernels_(kernels) {
  for (Observer* observer : runner.watchers())
    observer->on_actor_begin(id_, state.id(), spawned_ ? spawn->op.command : 0);
}

IpcqLink& Actor::find_link(const Port& port, bool sending, SourceLine line) {
  const auto side = sending ? Machine::Side::sender : Machine::Side::receiver;
  IpcqLink* found = blaming(line, [&] { return &runner_.machine().link(state_.id(), port, side); });
  if (known_links_.size() < most_known_links) known_links_.push_back({port, sending, found});
  return *found;
}

bool Actor::address_multicast(Issued& command, const Port& port) {
  const SourceLine line = command.op.line;
  if (!port.is_multicast()) refuse(command, "takes a port only if that is a multicast");
  const Wiring& wiring = runner_.machine().wiring();
  blaming(line, [&] { return wiring.connection(state_.id(), port); });
  command.op.fan_out = static_cast<std::int32_t>(wiring.members(port.channel()).size() - 1);
  if (command.op.fan_out > 0) command.link = &link(port, /*sending=*/true, line);
  return command.link != nullptr;
}

Tile Actor::destination(const Issued& command, const Into& into, View natural) {
  if (into.target.view.present()) return given_destination(command, into.target);
  if (!into.dtype && into.named) refuse_tile(command, into.target);
  natural.dtype = into.dtype.value_or(natural.dtype);
  return allocate(natural, command.op.line);
}

CommandRef Actor::begin(Issued& command) {
  state_.require_no_hazard(command);
  Op& op = command.op;
  op.pe = state_.id();
  op.actor = id_;
  op.issued = runner_.note_progress();
  op.command = runner_.reporter().new_command();
  state_.begin(command);
  ++unfinished_;
  for (Observer* observer : runner_.watchers()) observer->on_issue(id_, op.command);
  return {&state_, &command, op.command};
}

[[gnu::flatten]] CommandRef Actor::issue(Issued& command) {
  const CommandRef handle = begin(command);
  command.done = [](Job& job) { static_cast<Issued&>(job).actor->complete(static_cast<Issued&>(job)); };
  pe_.issue(command);
  return handle;
}

[[gnu::flatten]] void Actor::complete(Issued& command) {
  state_.end(command);
  runner_.note_progress();
  if (command.reserved.count > 0) {
    arena_.release(command.reserved);
    scratch_changed();
  }
  while (!command.waiters.empty()) {
    CommandAwaiter& waiter = command.waiters.back();
    waiter.unlink();
    runner_.simulation().schedule_next(waiter);
  }
  if (--unfinished_ == 0 && draining()) drained_.release();
}

const Issued* Actor::awaited() const {
  for (const Issued& command : state_.unfinished()) {
    for (const CommandAwaiter& waiter : command.waiters) {
      if (waiter.actor() == this) return &command;
    }
  }
  return nullptr;
}

void Actor::note_awaited(CommandId command) const {
  runner_.note_running(this);
  for (Observer* observer : runner_.watchers()) observer->on_await(id_, command);
}

Task<> Actor::drain() {
  if (unfinished_ > 0) co_await drained_.acquire();
}

}  // namespace kernbench::detail
