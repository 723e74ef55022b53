#include "kernbench/hardware/ipcq_link.hpp"

#include <fmt/format.h>

#include "kernbench/hardware/multicast.hpp"
#include "kernbench/ops/fault.hpp"

namespace kernbench::detail {

IpcqLink::IpcqLink(Environment& env, const End& sender, const End& receiver, PeId previous, Multicast* multicast)
    : env_(env),
      sender_(sender),
      receiver_(receiver),
      path_(env.network.path(
          {Network::Traffic::message, previous, receiver.pe, multicast != nullptr ? multicast->noc() : 0})),
      slot_bytes_(env.topology.pe.ipcq.slot_kib * kib),
      sends_(env, Inbox::SetUp{env.cost.ipcq_setup(), sender.meter}),
      credits_(env, path_.back, env.topology.pe.ipcq.slots),
      receives_(env),
      packets_(env, path_.after, 0),
      multicast_(multicast) {
  if (multicast == nullptr) ends_.start(env.sim, send_all());
  ends_.start(env.sim, receive_all());
}

void IpcqLink::submit(Job& job) {
  if (job.op.fan_out > 0) return multicast_->submit(job);
  (job.op.type == OpType::ipcq_copy ? sends_ : receives_).submit(job);
}

PeId IpcqLink::awaited_receiver() const { return multicast_ != nullptr ? multicast_->awaited() : receiver_.pe; }

bool IpcqLink::at_rest() const {
  const bool sender_rests = multicast_ != nullptr ? multicast_->at_rest() : sends_.idle() || credits_.starved();
  return sender_rests && (receives_.idle() || packets_.starved());
}

Process IpcqLink::send_all() {
  Simulation& sim = env_.sim;
  BusyMeter& meter = *sender_.meter;
  for (;;) {
    Job* job = co_await sends_.next();
    Op& op = job->op;
    op.message = op.command;
    op.peer = receiver_.pe;
    headers_.push({op.message, op.in[0], op.line, op.issued});
    meter.end(sim.now());
    env_.reporter.step(op, op.start, ResourceKind::pe_ipcq, Engine::pe_ipcq);
    Bytes left = op.in[0].bytes();
    do {
      co_await credits_.take();
      meter.begin(sim.now());
      co_await env_.stream(op, path_, std::min(left, slot_bytes_));
      meter.end(sim.now());
      packets_.post(op);
      left -= slot_bytes_;
    } while (left > 0);
    env_.finish(*job);
  }
}

Process IpcqLink::receive_all() {
  Simulation& sim = env_.sim;
  BusyMeter& meter = *receiver_.meter;
  for (;;) {
    Job* job = co_await receives_.next();
    Op& op = job->op;
    op.peer = sender_.pe;
    Bytes left = op.out.bytes();
    do {
      co_await packets_.take();
      const Time start = sim.now();
      if (left == op.out.bytes()) {
        const Header& message = headers_.front();
        if (op.out.dtype != message.payload.dtype || op.out.size() != message.payload.size()) refuse(op, message);
        op.message = message.id;
        headers_.pop();
        op.start = start;
      }
      meter.begin(start);
      co_await sim.delay(env_.jittered(env_.cost.tcm_write(std::min(left, slot_bytes_))));
      meter.end(sim.now());
      env_.reporter.step(op, start, ResourceKind::pe_ipcq, Engine::pe_ipcq);
      credits_.post(op);
      last_credit_due_ = sim.now() + path_.back.total;
      left -= slot_bytes_;
    } while (left > 0);
    env_.finish(*job);
  }
}

void IpcqLink::refuse(const Op& receive, const Header& message) const {
  const View& wanted = receive.out;
  const View& sent = message.payload;
  throw Fault(receive.line, {receive.pe, env_.sim.now()},
              fmt::format("recv expects {} {}, but the next message is {} {}, sent by {} at {}; both ends must give "
                          "the same type and number of elements",
                          name_of(wanted.dtype), to_string(wanted.shape()), name_of(sent.dtype),
                          to_string(sent.shape()), env_.topology.pe_name(sender_.pe), to_string(message.line)));
}

}  // namespace kernbench::detail
