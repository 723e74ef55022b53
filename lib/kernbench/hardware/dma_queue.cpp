#include "kernbench/hardware/dma_queue.hpp"

#include <deque>

#include "kernbench/hardware/access.hpp"

namespace kernbench::detail {
namespace {

/// Without multicast, a harness's read for several PEs goes to the first in packets, and each hands them on to the
/// next.
class Forwarding {
 public:
  Forwarding(Environment& env, const Job& job)
      : env_(env),
        job_(job),
        window_(env.topology.pe.ipcq.slots * std::ssize(*job.receivers)),
        room_(env.sim, window_) {
    for (std::size_t hop = 1; hop < job.receivers->size(); ++hop) turns_.emplace_back(env.sim, 1);
  }

  /// Until the last byte has reached the last PE. It releases `stream` once that has left the memory.
  Task<> run(Access& access, Resource& stream) {
    for (const Range packet : blocks(job_.op.bytes(), env_.topology.pe.ipcq.slot_kib * kib)) {
      co_await room_.acquire();
      co_await access.move(packet);
      env_.sim.start(hand_on(access.after(), packet.count));
    }
    stream.release();
    for (Index i = 0; i < window_; ++i) co_await room_.acquire();
  }

 private:
  Process hand_on(const Latency& first, Bytes bytes) {
    const std::vector<PeId>& chain = *job_.receivers;
    const Latency* flight = &first;
    for (std::size_t hop = 0;; ++hop) {
      co_await env_.sim.delay(flight->total);
      env_.waited(job_.op, *flight, Engine::pe_dma);
      if (hop == turns_.size()) break;
      const Path& path = env_.network.path({Network::Traffic::message, chain[hop], chain[hop + 1], job_.noc});
      co_await turns_[hop].acquire();
      co_await env_.stream(job_.op, path, bytes);
      turns_[hop].release();
      flight = &path.after;
    }
    room_.release();
  }

  Environment& env_;
  const Job& job_;
  Index window_;
  Resource room_;
  std::deque<Resource> turns_;
};

bool is_one_flow(const Job& job) {
  const View& held = job.op.type == OpType::dma_read ? job.op.in[0] : job.op.out;
  return held.address.memory() == local_memory && job.receivers == nullptr;
}

}  // namespace

DmaQueue::DmaQueue(Environment& env, BusyMeter& meter)
    : env_(env),
      meter_(meter),
      jobs_(env, Inbox::SetUp{env.cost.dma_setup(), &meter}),
      depth_(env.sim, env.topology.pe.dma.queue_depth),
      streams_(env.sim, env.topology.pe.dma.streams) {
  env.sim.start(run());
}

Process DmaQueue::run() {
  for (Index age = 0;; ++age) {
    co_await depth_.acquire();
    Job* job = co_await jobs_.next();
    env_.reporter.step(job->op, job->op.start, ResourceKind::pe_dma, Engine::pe_dma);
    if (job->op.actor == 0) ++env_.harness_transfers.begun;
    env_.sim.start(is_one_flow(*job) ? transfer(*job, age) : spread(*job, age));
  }
}

Process DmaQueue::transfer(Job& job, Index age) {
  const Op& op = job.op;
  const bool read = op.type == OpType::dma_read;
  const View& in_hbm = read ? op.in[0] : op.out;
  const Path& path = path_of(job, in_hbm.address);
  const Bytes bytes = wire_bytes(op, in_hbm, env_.topology.cube.hbm.burst_bytes);
  if (read) {
    co_await env_.sim.delay(path.back.total);
    env_.waited(op, path.back, Engine::pe_dma);
  }
  co_await streams_.acquire(age);
  co_await env_.stream(op, path, bytes);
  streams_.release();
  if (path.after.total > Duration::zero()) {
    co_await env_.sim.delay(path.after.total);
    env_.waited(op, path.after, Engine::pe_dma);
  }
  end(job);
}

Process DmaQueue::spread(Job& job, Index age) {
  const Op& op = job.op;
  std::span<const PeId> receivers;
  if (job.receivers != nullptr) receivers = *job.receivers;
  const bool forwards = receivers.size() > 1 && !env_.topology.cube.multicast;
  Access access{env_, op, job.noc, forwards ? receivers.first(1) : receivers};
  if (op.type == OpType::dma_read) {
    co_await env_.sim.delay(access.request().total);
    env_.waited(op, access.request(), Engine::pe_dma);
  }
  co_await streams_.acquire(age);
  if (forwards) {
    Forwarding forwarding{env_, job};
    co_await forwarding.run(access, streams_);
  } else {
    co_await access.move({0, op.bytes()});
    streams_.release();
    co_await env_.sim.delay(access.after().total);
    env_.waited(op, access.after(), Engine::pe_dma);
  }
  end(job);
}

void DmaQueue::end(Job& job) {
  if (job.op.actor == 0) ++env_.harness_transfers.ended;
  depth_.release();
  meter_.end(env_.sim.now());
  env_.finish(job);
}

const Path& DmaQueue::path_of(const Job& job, PhysAddr in_hbm) {
  if (path_ == nullptr || slice_ != in_hbm.base() || noc_ != job.noc) {
    slice_ = in_hbm.base();
    noc_ = job.noc;
    const auto traffic = job.op.type == OpType::dma_read ? Network::Traffic::read : Network::Traffic::write;
    path_ = &env_.network.path({traffic, job.op.pe, env_.topology.pe_id(in_hbm.location()), noc_});
  }
  return *path_;
}

}  // namespace kernbench::detail
