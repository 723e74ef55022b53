#pragma once

// The parameters that are the numbers of a Plan.

#include <array>

#include "kernbench/kernels/llm/bench_model.hpp"
#include "kernbench/kernels/llm/planner.hpp"

namespace kernbench::llm {

struct PlanNumber {
  const char* name;
  Index Plan::*value;
  std::optional<Index> Wishes::*wish;
  const char* help;

  [[nodiscard]] Param param() const { return Param::count(name, Derived{"chosen to fit and run well"}, help); }
  [[nodiscard]] bool applies(const Point& point) const { return value != &Plan::ep || has_experts(point); }
};

inline constexpr std::array<PlanNumber, 6> plan_numbers{{
    {"tp", &Plan::tp, &Wishes::tp, "PEs that share each weight matrix"},
    {"cp", &Plan::cp, &Wishes::cp, "Groups of tp PEs that split a step's tokens"},
    {"pp", &Plan::pp, &Wishes::pp, "Pipeline stages, which split the layers"},
    {"dp", &Plan::dp, &Wishes::dp, "Replicas, which split the batch"},
    {"tp_hidden", &Plan::tp_hidden, &Wishes::tp_hidden, "Of tp, the PEs that split the hidden size"},
    {"ep", &Plan::ep, &Wishes::ep, "Groups of a stage's PEs that share out the experts"},
}};

/// Those that apply to the point's model.
inline std::vector<NamedValue> settings_of(const Point& point, const Plan& plan) {
  std::vector<NamedValue> settings;
  for (const PlanNumber& number : plan_numbers) {
    if (number.applies(point)) settings.push_back({number.name, plan.*number.value});
  }
  return settings;
}

}  // namespace kernbench::llm
