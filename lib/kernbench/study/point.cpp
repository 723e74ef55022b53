#include "kernbench/study/point.hpp"

#include <fmt/format.h>

#include "kernbench/study/workload.hpp"

namespace kernbench {
namespace {

/// Lets a bench write `30` for a number.
Value as_declared(const Param& param, Value value) {
  const Index* whole = std::get_if<Index>(&value);
  if (whole != nullptr && param.kind == Param::Kind::number) return static_cast<double>(*whole);
  return value;
}

}  // namespace

Point::Point(std::shared_ptr<const Workload> workload, const Panel& panel, const std::vector<NamedValue>& given)
    : workload_(std::move(workload)), panel_(&panel) {
  for (const Param& param : bench().params) settings_.push_back({&param, as_declared(param, param.fallback.value)});
  for (const NamedValue& preset : panel.defaults) use(preset.name, preset.value);
  for (const NamedValue& chosen : given) {
    Setting& setting = settings_[position_of(chosen.name)];
    if (std::holds_alternative<Off>(chosen.value) && !setting.param->fallback.rule.empty()) continue;
    setting.value = as_declared(*setting.param, chosen.value);
    setting.origin = Origin::given;
  }
}

const Bench& Point::bench() const { return workload_->bench(); }
const Topology& Point::topology() const { return workload_->topology(); }
const CostModel& Point::cost_model() const { return *workload_->cost_model(); }

std::size_t Point::position_of(std::string_view name) const {
  return static_cast<std::size_t>(&bench().param(name) - bench().params.data());
}

template <class T>
const T& Point::get(std::string_view name, std::string_view wanted) const {
  const Value& value = settings_[position_of(name)].value;
  if (const T* typed = std::get_if<T>(&value)) return *typed;
  throw Error(
      fmt::format("{}: parameter '{}' was read as {}, but it is {}", bench().name, name, wanted, to_text(value)));
}

Index Point::integer(std::string_view name) const { return get<Index>(name, "a whole number"); }
double Point::number(std::string_view name) const { return get<double>(name, "a number"); }
bool Point::flag(std::string_view name) const { return get<bool>(name, "a flag"); }
const std::string& Point::text(std::string_view name) const { return get<std::string>(name, "text"); }
DType Point::dtype(std::string_view name) const { return parse_dtype(text(name)); }
const std::vector<Index>& Point::integers(std::string_view name) const {
  return get<std::vector<Index>>(name, "a list");
}

const std::string& Point::memory(std::string_view name) const {
  naming_errors(std::string(name), [&] { return topology().memory_named(text(name)); });
  return text(name);
}

bool Point::has(std::string_view name) const {
  return !std::holds_alternative<Off>(settings_[position_of(name)].value);
}

bool Point::given(std::string_view name) const { return settings_[position_of(name)].origin == Origin::given; }

std::vector<NamedValue> Point::params() const {
  std::vector<NamedValue> all;
  all.reserve(settings_.size());
  for (const Setting& setting : settings_) all.push_back({setting.param->name, setting.value});
  return all;
}

void Point::derive(std::string_view name, Value value) {
  Setting& setting = settings_[position_of(name)];
  if (setting.origin != Origin::declared) return;
  use(name, std::move(value));
  setting.origin = Origin::derived;
}

void Point::fix(std::string_view name, Value value, std::string_view source) {
  Setting& setting = settings_[position_of(name)];
  const std::string claim = fmt::format("{} makes {}={}", source, name, to_text(value));
  value = naming_errors(claim, [&] { return setting.param->parse(to_text(value)); });
  if (setting.origin == Origin::given || setting.origin == Origin::fixed) {
    if (setting.value == value) return;
    const std::string other = fmt::format("{}={}", name, to_text(setting.value));
    throw InputError(setting.origin == Origin::given
                         ? fmt::format("{}, but {} was given", claim, other)
                         : fmt::format("{}, but {} makes {}", claim, setting.source, other));
  }
  setting = {setting.param, std::move(value), Origin::fixed, std::string(source)};
}

void Point::use(std::string_view name, Value value) {
  Setting& setting = settings_[position_of(name)];
  setting.value = as_declared(*setting.param, std::move(value));
}

bool Point::has_model() const { return workload_->has_model(); }
bool Point::has_input(std::string_view name) const { return workload_->has_input(name); }
const std::string& Point::input_path(std::string_view name) const { return workload_->input(name).path; }
Shape Point::input_shape(std::string_view name) const { return workload_->input(name).shape; }
DType Point::input_dtype(std::string_view name) const { return workload_->input(name).dtype; }

const void* Point::share(Sharing among, const std::string& key,
                         const std::function<std::shared_ptr<const void>()>& make) const {
  return workload_->share(among, key, make);
}

}  // namespace kernbench
