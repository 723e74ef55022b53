#include "kernbench/study/workload.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "kernbench/base/interrupt.hpp"
#include "kernbench/data/npy.hpp"

namespace kernbench {

std::vector<NamedValue> parse_params(const Bench& bench, const std::vector<Assignment>& written) {
  std::vector<NamedValue> values;
  for (const Assignment& one : written) {
    const Param& param = bench.param(one.name);
    if (std::any_of(values.begin(), values.end(), [&](const NamedValue& seen) { return seen.name == one.name; })) {
      throw InputError(fmt::format("parameter '{}' is given twice", one.name));
    }
    values.push_back({one.name, naming_errors("parameter '" + one.name + "'", [&] { return param.parse(one.text); })});
  }
  return values;
}

std::vector<const Panel*> select_panels(const Bench& bench, const std::vector<std::string>& names, Unnamed unnamed) {
  std::vector<const Panel*> panels;
  for (const std::string& name : names) {
    const Panel* panel = &bench.panel(name);
    if (std::find(panels.begin(), panels.end(), panel) == panels.end()) panels.push_back(panel);
  }
  for (const Panel& panel : bench.panels) {
    if (names.empty() && (unnamed == Unnamed::all || !panel.on_request)) panels.push_back(&panel);
  }
  return panels;
}

Workload::Workload(const Bench& bench, const Topology& topology, std::string model,
                   const std::vector<Assignment>& inputs)
    : bench_(&bench), topology_(topology), model_(std::move(model)) {
  validate(topology);
  make_cost_model();
  if (!model_.empty() && !bench.read_model) throw InputError(bench.name + " does not take a model");
  for (const Assignment& file : inputs) {
    Input input{file.text};
    if (bench.input(file.name).tensor) {
      const NpyInfo header = read_npy_info(file.text);
      input.shape = header.shape;
      input.dtype = header.dtype;
    }
    if (!inputs_.emplace(file.name, std::move(input)).second) {
      throw InputError(fmt::format("input '{}' is given twice", file.name));
    }
  }
}

Workload::Workload(const Workload& other)
    : enable_shared_from_this(other),
      bench_(other.bench_),
      topology_(other.topology_),
      cost_model_(other.cost_model_),
      model_(other.model_),
      inputs_(other.inputs_),
      of_sweep_(other.of_sweep_) {}

Workload::Workload(const Workload& other, const Topology& machine) : Workload(other) {
  topology_ = machine;
  make_cost_model();
}

void Workload::make_cost_model() {
  cost_model_ = bench_->cost_model ? bench_->cost_model(topology_) : std::make_shared<const CostModel>(topology_);
}

bool Workload::has_input(std::string_view name) const { return inputs_.contains(bench_->input(name).name); }

const Workload::Input& Workload::input(std::string_view name) const {
  if (!has_input(name))
    throw InputError(fmt::format("{0} needs the input '{1}': --input {1}=FILE", bench_->name, name));
  return inputs_.find(name)->second;
}

Point Workload::plan(const Panel& panel, const std::vector<NamedValue>& given) const {
  throw_if_interrupted();
  Point point{shared_from_this(), panel, given};
  try {
    if (!model_.empty()) bench_->read_model(point, model_);
    if (bench_->plan) bench_->plan(point);
    if (panel.plan && point.facts.not_applicable.empty()) panel.plan(point);
  } catch (const Error& error) {
    point.refusal = error.what();
  }
  return point;
}

const void* Workload::share(Sharing among, const std::string& key,
                            const std::function<std::shared_ptr<const void>()>& make) const {
  SharedValues& values = among == Sharing::run ? of_run_ : *of_sweep_;
  std::unique_lock finding{values.mutex};
  Shared& shared = values.by_key[key];
  finding.unlock();

  const std::lock_guard making{shared.making};
  if (shared.refusal) std::rethrow_exception(shared.refusal);
  try {
    if (!shared.value) shared.value = make();
  } catch (const InputError&) {
    shared.refusal = std::current_exception();
    throw;
  }
  return shared.value.get();
}

}  // namespace kernbench
