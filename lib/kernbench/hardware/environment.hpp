#pragma once

#include <memory>
#include <optional>

#include "kernbench/base/random.hpp"
#include "kernbench/hardware/cost_model.hpp"
#include "kernbench/hardware/job.hpp"
#include "kernbench/hardware/network.hpp"
#include "kernbench/hardware/reporter.hpp"

namespace kernbench::detail {

/// What every component of one machine shares.
struct Environment {
  Simulation& sim;
  const Topology& topology;
  const CostModel& cost;
  Reporter& reporter;
  std::optional<Random> jitter;
  Fabric fabric{sim};
  Network network{topology};
  /// Transfers that no kernel issued.
  struct {
    Index begun = 0;
    Index ended = 0;
  } harness_transfers{};

  /// With jitter, half of all durations grow by up to 8 ns, and one in 16 by up to 2 us: enough to reorder a transfer.
  Duration jittered(Duration duration) { return jitter ? duration + draw_jitter() : duration; }
  [[gnu::noinline]] Duration draw_jitter();

  void finish(Job& job) const {
    reporter.finish(job.op);
    job.done(job);
  }

  /// Reports a wait for `latency`, which has just ended.
  void waited(const Op& op, const Latency& latency, std::optional<Engine> busy) const {
    if (reporter.detailed()) report_wait(op, latency, busy);
  }
  [[gnu::noinline]] void report_wait(const Op& op, const Latency& latency, std::optional<Engine> busy) const;

  /// A Flow that reports itself.
  class [[nodiscard]] Stream : public Fabric::Flow {
   public:
    Stream(Environment& env, const Op& op, const Path& path, Bytes bytes)
        : Flow(env.fabric, {path.links.data(), path.links.size()}, bytes), env_(&env), op_(&op) {}

    void await_suspend(std::coroutine_handle<> waiter) {
      if (env_->reporter.detailed()) open_record();
      Flow::await_suspend(waiter);
    }
    void await_resume() const {
      if (record_) env_->reporter.step(*op_, *record_);
    }

   private:
    [[gnu::noinline]] void open_record();

    Environment* env_;
    const Op* op_;
    /// Shared, since g++ 12 may copy an awaiter before it suspends.
    std::shared_ptr<Step> record_;
  };

  /// Moves `bytes` along `path` until the last has left.
  Stream stream(const Op& op, const Path& path, Bytes bytes) {
    network.use(path);
    return {*this, op, path, bytes};
  }
};

}  // namespace kernbench::detail
