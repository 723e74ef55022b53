#include "kernbench/hardware/reporter.hpp"

namespace kernbench::detail {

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
  sim_.set_cause(0);
  publish(record);
}

void Reporter::publish(Step& record) {
  record.id = ++steps_;
  record.parent = sim_.cause();
  record.end = sim_.now();
  sim_.set_cause(record.id);
  for (Observer* observer : detail_observers_) observer->on_step(record);
}

}  // namespace kernbench::detail
