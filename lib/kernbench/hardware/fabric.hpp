#pragma once

#include <coroutine>
#include <span>

#include "kernbench/hardware/blame.hpp"
#include "kernbench/sim/simulation.hpp"

namespace kernbench::detail {

/// A link, port or slice. Its rate is in bytes a nanosecond.
struct Link : Capacity {
  ResourceKind kind = ResourceKind::hbm;
  /// By flows that have ended.
  Bytes carried = 0;
  /// While it is full, the highest rate on it; otherwise 0. Kept only for flows that track their limits.
  double ceiling = 0;
};

/// Moves bytes through Links, which flows share max-min fairly. It knows nothing of routes or latencies.
class Fabric {
 public:
  /// Awaiting it lasts until the last byte has left. Only clearing the simulation may destroy it before that.
  class [[nodiscard]] Flow : public Event, public BlamedShare {
   public:
    /// `links` are Links, and outlive it.
    Flow(Fabric& fabric, std::span<Capacity* const> links, Bytes bytes);

    [[nodiscard]] bool await_ready() const { return bytes_ == 0; }
    void await_suspend(std::coroutine_handle<> waiter);
    void await_resume() const {}

    [[nodiscard]] double bytes_sent() const;

   private:
    friend Fabric;

    static void end(Event& event);
    void change_rate(double to);
    void pass_on_surplus();

    Fabric* fabric_;
    Bytes bytes_;
    /// As of `since_`.
    double remaining_;
    Time since_{};
    std::uint64_t first_cause_ = 0;
  };

  explicit Fabric(Simulation& sim) : sim_(sim), solve_(*this) {}

  /// All that `link` has carried, flows under way included.
  [[nodiscard]] static double carried(const Link& link);
  [[nodiscard]] Index solver_work() const { return solver_.work(); }

 private:
  struct SolveEvent : Event {
    explicit SolveEvent(Fabric& owner)
        : Event([](Event& self) { static_cast<SolveEvent&>(self).fabric.solve(); }), fabric(owner) {}
    Fabric& fabric;
  };

  /// Everything that starts or ends at one instant is solved together.
  void solve_soon() {
    if (!solve_.linked()) sim_.schedule_last(solve_);
  }
  void solve();

  Simulation& sim_;
  MaxMinSolver solver_;
  SolveEvent solve_;
};

}  // namespace kernbench::detail
