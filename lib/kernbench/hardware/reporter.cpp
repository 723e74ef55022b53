#include "kernbench/hardware/reporter.hpp"

#include <algorithm>

namespace kernbench::detail {

void Reporter::add(Observer& observer) {
  forget_destroyed();
  observers_.push_back(&observer);
  handles_.push_back(observer.handle());
  if (observer.wants_detail()) detail_observers_.push_back(&observer);
}

bool Reporter::remove(const Observer& observer) {
  const bool watching = std::find(handles_.begin(), handles_.end(), observer.handle()) != handles_.end();
  std::replace(handles_.begin(), handles_.end(), observer.handle(), Handle<Observer>{});
  forget_destroyed();
  return watching;
}

void Reporter::forget_destroyed() {
  for (auto i = std::ssize(handles_) - 1; i >= 0; --i) {
    if (handles_[i].get() != nullptr) continue;
    std::erase(detail_observers_, observers_[i]);
    observers_.erase(observers_.begin() + i);
    handles_.erase(handles_.begin() + i);
  }
}

void Reporter::step(const Op& op, Step& record) {
  record.pe = op.pe;
  record.label = label_of(op);
  record.command = op.command;
  record.line = op.line;
  publish(record);
}

void Reporter::record_step(const Op& op, Time start, ResourceKind spent_on, std::optional<Engine> busy) {
  Step record{.start = start, .busy = busy};
  record.time[spent_on] = sim_.now() - start;
  step(op, record);
}

void Reporter::launch_step(Time start) {
  if (!detailed()) return;
  Step record{.start = start, .label = "launch"};
  record.time[ResourceKind::launch] = sim_.now() - start;
  publish(record);
}

void Reporter::keep_cause(Time until) {
  if (kept_causes_.size() == kept_causes_.capacity()) {
    drop_expired_causes();
    kept_causes_.reserve(2 * kept_causes_.size());
  }
  kept_causes_.push_back({sim_.cause(), until});
}

void Reporter::drop_expired_causes() {
  std::erase_if(kept_causes_, [&](const KeptCause& kept) { return kept.until < sim_.now(); });
}

std::shared_ptr<Step> Reporter::open_step() {
  const auto open = std::make_shared<OpenStep>();
  open->record.parent = sim_.cause();
  open->record.start = sim_.now();
  open_steps_.push_back(*open);
  return {open, &open->record};
}

std::vector<StepId> Reporter::causes() {
  drop_expired_causes();
  std::vector<StepId> causes = sim_.causes();
  for (const KeptCause& kept : kept_causes_) causes.push_back(kept.cause);
  for (const OpenStep& open : open_steps_) causes.push_back(open.record.parent);
  return causes;
}

void Reporter::publish(Step& record) {
  record.id = ++steps_;
  record.parent = sim_.cause();
  record.end = sim_.now();
  sim_.set_cause(record.id);
  for (Observer* observer : detail_observers_) observer->on_step(record);
}

}  // namespace kernbench::detail
