#include "kernbench/analysis/critical_path.hpp"

#include <utility>

namespace kernbench {
namespace {

/// The part of a background Step that falls after `start`, with each resource's time cut in proportion.
Step clip_step(Step step, Time start) {
  const double kept = to_ns(step.end - start) / to_ns(step.end - step.start);
  const auto cut = [&](Duration time) { return std::chrono::duration_cast<Duration>(time * kept); };
  const ResourceKind largest = largest_resource(step.time);
  Duration rest = step.end - start;
  for (const ResourceKind kind : all_resource_kinds) {
    step.tied[kind] = cut(step.tied[kind]);
    rest -= step.time[kind] = cut(step.time[kind]);
  }
  step.time[largest] += rest;
  step.start = start;
  return step;
}

}  // namespace

void CriticalPath::on_launch_begin(std::string_view /*kernel*/, Time now) {
  begin_ = now;
  steps_ = detail::StepTree{now};
}

void CriticalPath::on_step(const Step& step) {
  if (step.start < begin_) {
    steps_.add(clip_step(step, begin_));
  } else {
    steps_.add(step);
  }
  if (steps_.fresh_steps() < prune_at_ || !causes_) return;
  const std::vector<StepId> causes = causes_();
  steps_.prune(causes);
  prune_at_ = steps_between_prunings + 16 * causes.size();
}

void CriticalPath::on_launch_end(Time now, StepId last) {
  explanation_ = std::exchange(steps_, detail::StepTree{now}).explain(last, now);
}

}  // namespace kernbench
