#include "kernbench/hardware/fabric.hpp"

#include <algorithm>

namespace kernbench::detail {

Fabric::Flow::Flow(Fabric& fabric, std::span<Capacity* const> links, Bytes bytes)
    : Event(end), fabric_(&fabric), bytes_(bytes), remaining_(static_cast<double>(bytes)) {
  uses = links;
}

void Fabric::Flow::await_suspend(std::coroutine_handle<> waiter) {
  coroutine = waiter;
  since_ = fabric_->sim_.now();
  first_cause_ = fabric_->sim_.cause();
  if (tracks_limits()) fabric_->solver_.track_touched();
  if (!fabric_->solver_.add(*this)) return fabric_->solve_soon();
  change_rate(rate);
  if (tracks_limits()) review_limits(uses, since_);
}

double Fabric::Flow::bytes_sent() const {
  return static_cast<double>(bytes_) - remaining_ + rate * to_ns(fabric_->sim_.now() - since_);
}

void Fabric::Flow::change_rate(double to) {
  Simulation& sim = fabric_->sim_;
  remaining_ -= rate * to_ns(sim.now() - since_);
  since_ = sim.now();
  unlink();
  sim.schedule(*this, sim.after(from_ns(std::max(remaining_, 0.0) / to)));
}

void Fabric::Flow::end(Event& event) {
  auto& flow = static_cast<Flow&>(event);
  Fabric& fabric = *flow.fabric_;
  flow.charge(fabric.sim_.now());
  for (Capacity* link : flow.uses) static_cast<Link*>(link)->carried += flow.bytes_;
  if (fabric.solver_.remove(flow)) {
    flow.pass_on_surplus();
    fabric.solve_soon();
  }
  // The event's own cause is whichever change last moved it.
  fabric.sim_.set_cause(flow.first_cause_);
  flow.coroutine.resume();
}

/// A flow ends on a whole picosecond. What it did not need of the last one goes to the flows that its bottleneck
/// held back, so that rounding does not pile up.
void Fabric::Flow::pass_on_surplus() {
  const double surplus = bytes_sent() - static_cast<double>(bytes_);
  if (surplus <= 0) return;
  const auto held_back = [&](const Share* other) { return other->bottleneck == bottleneck && other->rate > 0; };
  const auto heirs =
      static_cast<double>(std::count_if(bottleneck->shares.begin(), bottleneck->shares.end(), held_back));
  for (Share* other : bottleneck->shares) {
    if (held_back(other)) static_cast<Flow*>(other)->remaining_ -= surplus / heirs;
  }
}

void Fabric::solve() {
  solver_.solve([](Share& share) { static_cast<Flow&>(share).change_rate(share.new_rate); });
  review_limits(solver_.touched(), sim_.now());
}

double Fabric::carried(const Link& link) {
  auto total = static_cast<double>(link.carried);
  for (const Share* share : link.shares) total += static_cast<const Flow*>(share)->bytes_sent();
  return total;
}

}  // namespace kernbench::detail
