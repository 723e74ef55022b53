#include "kernbench/hardware/dma_queue.hpp"

namespace kernbench::detail {
namespace {

/// Each contiguous run in HBM takes whole bursts, and each gathered row is a run by itself.
Bytes wire_bytes(const Op& op, const View& in_hbm, Bytes burst) {
  const bool gather = op.in[1].present();
  const Runs runs = runs_of(gather ? in_hbm.block({0, 1}, {0, in_hbm.cols}) : in_hbm);
  return (gather ? op.out.rows : 1) * runs.repeats * runs.count * round_up(runs.length, burst);
}

}  // namespace

DmaQueue::DmaQueue(Environment& env, BusyMeter& meter)
    : env_(env),
      meter_(meter),
      jobs_(env.sim),
      depth_(env.sim, env.topology.pe.dma.queue_depth),
      streams_(env.sim, env.topology.pe.dma.streams) {
  env.sim.spawn(run());
}

Task<> DmaQueue::run() {
  Simulation& sim = env_.sim;
  const Duration setup = env_.cost.dma_setup();
  for (Index age = 0;; ++age) {
    Job* job = co_await jobs_.pop();
    co_await depth_.acquire();
    job->op.start = sim.now();
    meter_.begin(sim.now());
    co_await sim.delay(env_.jittered(setup));
    env_.reporter.step(job->op, job->op.start, ResourceKind::pe_dma, Engine::pe_dma);
    sim.spawn(transfer(*job, age));
  }
}

Task<> DmaQueue::transfer(Job& job, Index age) {
  const Op& op = job.op;
  const bool read = op.type == OpType::dma_read;
  const View& in_hbm = read ? op.in[0] : op.out;
  const Path& path = env_.network.path(read ? Network::Traffic::read : Network::Traffic::write, op.pe,
                                       env_.topology.pe_id(in_hbm.address.location()), job.noc);
  if (read) {
    co_await env_.sim.delay(path.back.total);
    env_.waited(op, path.back, Engine::pe_dma);
  }
  co_await streams_.acquire(age);
  co_await env_.stream(op, path, wire_bytes(op, in_hbm, env_.topology.cube.hbm.burst_bytes));
  streams_.release();
  if (path.after.total > Duration::zero()) {
    co_await env_.sim.delay(path.after.total);
    env_.waited(op, path.after, Engine::pe_dma);
  }
  depth_.release();
  meter_.end(env_.sim.now());
  env_.finish(job);
}

}  // namespace kernbench::detail
