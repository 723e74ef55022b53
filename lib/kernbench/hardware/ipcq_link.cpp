#include "kernbench/hardware/ipcq_link.hpp"

#include <fmt/core.h>

#include "kernbench/ops/fault.hpp"

namespace kernbench::detail {

IpcqLink::IpcqLink(Environment& env, const End& sender, const End& receiver)
    : env_(env),
      sender_(sender),
      receiver_(receiver),
      path_(env.network.path(Network::Traffic::message, sender.pe, receiver.pe, 0)),
      slot_bytes_(env.topology.pe.ipcq.slot_kib * kib),
      sends_(env.sim),
      receives_(env.sim),
      headers_(env.sim),
      credits_(env.sim, env.topology.pe.ipcq.slots),
      landed_(env.sim, 0) {
  env.sim.spawn(send_all());
  env.sim.spawn(receive_all());
}

bool IpcqLink::at_rest() const {
  return in_flight_ == 0 && (sends_.starved() || credits_.has_waiters()) &&
         (receives_.starved() || landed_.has_waiters());
}

Task<> IpcqLink::send_all() {
  Simulation& sim = env_.sim;
  BusyMeter& meter = *sender_.meter;
  const Duration setup = env_.cost.ipcq_setup();
  for (;;) {
    Job* job = co_await sends_.pop();
    Op& op = job->op;
    op.start = sim.now();
    op.message = op.command;
    op.peer = receiver_.pe;
    headers_.try_push({op.message, op.in[0], op.line, op.issued});
    meter.begin(sim.now());
    co_await sim.delay(env_.jittered(setup));
    meter.end(sim.now());
    env_.reporter.step(op, op.start, ResourceKind::pe_ipcq, Engine::pe_ipcq);
    Bytes left = op.in[0].bytes();
    do {
      co_await credits_.acquire();
      meter.begin(sim.now());
      co_await env_.stream(op, path_, std::min(left, slot_bytes_));
      meter.end(sim.now());
      release_later(landed_, path_.after, op);
      left -= slot_bytes_;
    } while (left > 0);
    env_.finish(*job);
  }
}

Task<> IpcqLink::receive_all() {
  Simulation& sim = env_.sim;
  BusyMeter& meter = *receiver_.meter;
  for (;;) {
    Job* job = co_await receives_.pop();
    Op& op = job->op;
    op.peer = sender_.pe;
    Bytes left = op.out.bytes();
    do {
      co_await landed_.acquire();
      const Time start = sim.now();
      if (left == op.out.bytes()) {
        const Header message = co_await headers_.pop();
        require_match(op, message);
        op.message = message.id;
        op.start = start;
      }
      meter.begin(start);
      co_await sim.delay(env_.jittered(env_.cost.tcm_write(std::min(left, slot_bytes_))));
      meter.end(sim.now());
      env_.reporter.step(op, start, ResourceKind::pe_ipcq, Engine::pe_ipcq);
      release_later(credits_, path_.back, op);
      left -= slot_bytes_;
    } while (left > 0);
    env_.finish(*job);
  }
}

void IpcqLink::release_later(Resource& target, const Latency& latency, const Op& op) {
  ++in_flight_;
  // The flight may outlast the command, so a report of it needs its own copy.
  env_.sim.spawn(fly(target, latency, env_.reporter.detailed() ? std::make_unique<Op>(op) : nullptr));
}

Task<> IpcqLink::fly(Resource& target, const Latency& latency, std::unique_ptr<Op> op) {
  co_await env_.sim.delay(latency.total);
  if (op) env_.waited(*op, latency, std::nullopt);
  --in_flight_;
  target.release();
}

void IpcqLink::require_match(const Op& receive, const Header& message) const {
  const View& wanted = receive.out;
  const View& sent = message.payload;
  if (wanted.dtype == sent.dtype && wanted.size() == sent.size()) return;
  throw Fault(receive.line, {receive.pe, env_.sim.now()},
              fmt::format("recv expects {} {}, but the next message is {} {}, sent by {} at {}; both ends must give "
                          "the same type and number of elements",
                          name_of(wanted.dtype), to_string(wanted.shape()), name_of(sent.dtype),
                          to_string(sent.shape()), env_.topology.pe_name(sender_.pe), to_string(message.line)));
}

}  // namespace kernbench::detail
