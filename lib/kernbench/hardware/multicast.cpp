#include "kernbench/hardware/multicast.hpp"

#include <algorithm>

#include "kernbench/hardware/pe.hpp"

namespace kernbench::detail {
namespace {

/// An empty message is one packet too.
Blocks packets_of(const Op& op, Bytes slot) { return blocks(std::max<Bytes>(op.bytes(), 1), slot); }

Index network_for(const Topology& topology, PeId sender, const std::vector<IpcqLink::End>& receivers) {
  const Index cols = topology.cube.pes.cols;
  const bool one_row =
      std::ranges::all_of(receivers, [&](const IpcqLink::End& end) { return end.pe / cols == sender / cols; });
  return topology.cube.multicast && one_row ? topology.cube.row_multicast_noc : 0;
}

}  // namespace

Multicast::Multicast(Environment& env, Pe& pe, const IpcqLink::End& sender, const std::vector<IpcqLink::End>& receivers)
    : env_(env),
      pe_(pe),
      meter_(*sender.meter),
      slot_bytes_(env.topology.pe.ipcq.slot_kib * kib),
      noc_(network_for(env.topology, sender.pe, receivers)),
      jobs_(env, Inbox::SetUp{env.cost.ipcq_setup(), sender.meter}) {
  const bool hardware = env.topology.cube.multicast;
  for (const IpcqLink::End& receiver : receivers) {
    const PeId previous = hardware || receivers_.empty() ? sender.pe : receivers_.back();
    const IpcqLink& leg = legs_.emplace_back(env, sender, receiver, previous, this);
    receivers_.push_back(receiver.pe);
    if (!hardware && legs_.size() < receivers.size()) relays_.emplace_back(env, leg.path_);
  }
  if (hardware)
    tree_ = &env.network.path({Network::Traffic::message, sender.pe, sender.pe, noc_, local_memory, receivers_});
  processes_.start(env.sim, send_all());
  for (std::size_t relay = 0; relay < relays_.size(); ++relay) processes_.start(env.sim, forward_all(relay));
}

void Multicast::submit(Job& job) {
  Op& op = job.op;
  op.message = op.command;
  op.peer = receivers_.front();
  if (op.type == OpType::dma_read && tree_ != nullptr) {
    submitted_.push(env_.sim.now());
  } else if (op.type == OpType::dma_read) {
    Read& read = reads_.emplace_back(env_.sim, op);
    read.done = [](Job& ended) { static_cast<Read&>(ended).ended.release(); };
    pe_.submit(read);
  }
  jobs_.submit(job);
}

Process Multicast::send_all() {
  for (;;) {
    Job* job = co_await jobs_.next();
    Op& op = job->op;
    const bool loads = op.type == OpType::dma_read;
    for (IpcqLink& leg : legs_) leg.headers_.push({op.message, loads ? op.out : op.in[0], op.line, op.issued});
    meter_.end(env_.sim.now());
    env_.reporter.step(op, op.start, ResourceKind::pe_ipcq, Engine::pe_ipcq);
    if (!loads) {
      co_await send(op);
      env_.finish(*job);
    } else if (tree_ != nullptr) {
      co_await load_over_tree(*job, submitted_.pop());
    } else {
      co_await reads_.front().ended.acquire();
      reads_.pop_front();
      Op forwarded = op;
      forwarded.type = OpType::ipcq_copy;
      co_await send(forwarded);
      job->done(*job);  // The read has reported it.
    }
  }
}

Task<> Multicast::take_all_credits() {
  for (IpcqLink& leg : legs_) co_await leg.credits_.take();
}

Task<> Multicast::send(const Op& op) {
  for (const Range part : packets_of(op, slot_bytes_)) {
    const Packet packet{op, std::min(part.count, op.bytes()), part.first == 0};
    if (tree_ == nullptr) {
      co_await pass(0, packet);
      continue;
    }
    co_await take_all_credits();
    meter_.begin(env_.sim.now());
    co_await env_.stream(op, *tree_, packet.bytes);
    meter_.end(env_.sim.now());
    for (IpcqLink& leg : legs_) leg.packets_.post(op);
  }
}

Task<> Multicast::load_over_tree(Job& job, Time submitted) {
  Simulation& sim = env_.sim;
  const Op& op = job.op;
  std::vector<PeId> everyone = receivers_;
  everyone.push_back(op.pe);
  Access access{env_, op, noc_, everyone};
  BusyMeter& meter = pe_.meter(Engine::pe_dma);

  // Its request has been on its way while those before it moved their data.
  const Time answered = submitted + env_.cost.ipcq_setup() + access.request().total;
  Latency left;
  for (const ResourceKind kind : all_resource_kinds) {
    left.add(kind, std::clamp(answered - sim.now() - left.total, Duration{}, access.request().parts[kind]));
  }
  meter.begin(sim.now());
  co_await sim.delay(left.total);
  env_.waited(op, left, Engine::pe_dma);

  const Blocks packets = packets_of(op, slot_bytes_);
  for (Index i = 0; i < packets.size(); ++i) {
    meter.end(sim.now());
    co_await take_all_credits();
    meter.begin(sim.now());
    co_await access.move(packets[i]);
    // The load must end before any receive of it, even of nothing, so its landing is scheduled first.
    if (i + 1 == packets.size()) sim.start(land(job, access.after()));
    for (IpcqLink& leg : legs_) leg.packets_.post(op, access.after());
  }
}

Process Multicast::land(Job& job, const Latency& latency) {
  ++landing_;
  co_await env_.sim.delay(latency.total);
  env_.waited(job.op, latency, Engine::pe_dma);
  pe_.meter(Engine::pe_dma).end(env_.sim.now());
  --landing_;
  env_.finish(job);
}

Process Multicast::forward_all(std::size_t relay) {
  Simulation& sim = env_.sim;
  Relay& own = relays_[relay];
  IpcqLink& leg = legs_[relay];
  for (;;) {
    co_await own.landed.take();
    Packet packet = own.packets.pop();
    packet.op.pe = leg.receiver_.pe;
    if (packet.first) {
      const Time start = sim.now();
      leg.receiver_.meter->begin(start);
      co_await sim.delay(env_.jittered(env_.cost.ipcq_setup()));
      leg.receiver_.meter->end(sim.now());
      env_.reporter.step(packet.op, start, ResourceKind::pe_ipcq, Engine::pe_ipcq);
    }
    co_await pass(relay + 1, packet);
    own.credits.post(packet.op);
    leg.last_credit_due_ = sim.now() + leg.path_.back.total;
  }
}

Task<> Multicast::pass(std::size_t leg, Packet packet) {
  IpcqLink& to = legs_[leg];
  Relay* const relay = leg < relays_.size() ? &relays_[leg] : nullptr;
  BusyMeter& meter = leg == 0 ? meter_ : *legs_[leg - 1].receiver_.meter;
  co_await to.credits_.take();
  if (relay != nullptr) co_await relay->credits.take();
  meter.begin(env_.sim.now());
  co_await env_.stream(packet.op, to.path_, packet.bytes);
  meter.end(env_.sim.now());
  to.packets_.post(packet.op);
  if (relay == nullptr) co_return;
  relay->packets.push(packet);
  relay->landed.post(packet.op);
}

bool Multicast::lacks_slot(std::size_t leg) const {
  return legs_[leg].credits_.starved() || (leg < relays_.size() && relays_[leg].credits.starved());
}

bool Multicast::at_rest() const {
  for (std::size_t relay = 0; relay < relays_.size(); ++relay) {
    if (!relays_[relay].landed.starved() && !lacks_slot(relay + 1)) return false;
  }
  if (landing_ > 0 || !reads_.empty()) return false;
  if (jobs_.idle()) return true;
  if (tree_ == nullptr) return lacks_slot(0);
  return std::ranges::any_of(legs_, [](const IpcqLink& leg) { return leg.credits_.starved(); });
}

PeId Multicast::awaited() const {
  const auto full = std::ranges::find_if(legs_, [](const IpcqLink& leg) { return leg.credits_.starved(); });
  return full != legs_.end() ? full->receiver_.pe : receivers_.front();
}

}  // namespace kernbench::detail
