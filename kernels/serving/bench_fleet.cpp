// The planner of `llm` chooses the plans, for a batch like those that the load will make.
#include "kernbench/kernels/serving/bench_fleet.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "kernbench/kernels/llm/bench_plan.hpp"
#include "kernbench/kernels/serving/kv_room.hpp"

namespace kernbench::serving {
namespace {

using attention::real;

constexpr Index usual_step_tokens = 2048;
constexpr Index usual_batch = 16;

std::string name_in(Role role, const std::string& name) {
  if (role == Role::both) return name;
  return (role == Role::prefill ? "prefill_" : "decode_") + name;
}

/// The largest machine with at most so many PEs that is like the start of this one.
Topology first_pes_of(Topology machine, Index pes) {
  const auto cut = [](Grid& grid, Index count) {
    if (count < grid.size()) grid = {std::max<Index>(count / grid.cols, 1), std::clamp<Index>(count, 1, grid.cols)};
  };
  const Index per_cube = machine.pes_per_cube();
  machine.system.sips = std::clamp<Index>(pes / per_cube / machine.cubes_per_sip(), 1, machine.system.sips);
  cut(machine.sip.cubes, pes / per_cube);
  cut(machine.cube.pes, pes);
  machine.cube.hbm.capacity_gib *= real(machine.pes_per_cube()) / real(per_cube);
  machine.cube.hbm.bandwidth_gb_s *= real(machine.pes_per_cube()) / real(per_cube);
  return machine;
}

/// The numbers that were given, with the fleet's prefix or else without. With `keeps`, also those that an earlier
/// planning of the point chose.
llm::Wishes wishes_of(const Point& point, Role role, bool keeps) {
  llm::Wishes wishes;
  for (const llm::PlanNumber& number : llm::plan_numbers) {
    for (const std::string& name : {std::string{number.name}, name_in(role, number.name)}) {
      if (point.has(name) && (keeps || point.given(name))) wishes.*number.wish = point.integer(name);
    }
  }
  // Steps are cut by their tokens instead.
  if (point.has("max_batch_tokens")) wishes.microbatches = 1;
  return wishes;
}

/// A fleet's share of the work on one batch.
llm::Job typical_job(const Point& point, const TypicalLoad& load, Role role, Index replicas) {
  const Index clients = point.has("concurrency") ? point.integer("concurrency") : load.requests;
  const Index each = std::min({ceil_div(std::min(clients, load.requests), replicas), point.integer("max_batch"),
                               role == Role::prefill ? 1 : usual_batch});
  llm::Job job{each * std::min(replicas, point.topology().pe_count())};
  if (role == Role::decode) {
    job.past = load.prompt + load.output / 2 - 1;
    return job;
  }
  job.prompt = load.prompt;
  if (role == Role::both) job.generate = load.output;
  if (point.has("max_batch_tokens"))
    job.chunk = std::min(load.prompt, ceil_div(point.integer("max_batch_tokens"), each));
  return job;
}

/// Where `tp` is open, it takes at most so many PEs.
llm::Choice choose_plan(const Point& point, const TypicalLoad& load, Role role, Index pes) {
  llm::Wishes wishes = wishes_of(point, role, true);
  wishes.dp = wishes.dp.value_or(1);
  const bool sized = role != Role::both && wishes.tp;
  // Groups and stages slow every decode, which the forecast of one batch weighs too lightly.
  if (sized || (load.requests > 1 && role != Role::prefill)) wishes.cp = wishes.cp.value_or(1);
  if (sized) wishes.pp = wishes.pp.value_or(1);

  const Topology machine = sized ? point.topology() : first_pes_of(point.topology(), pes);
  const llm::Sizes sizes{llm::model_of(point), point.dtype(), machine, point.cost_model()};
  const llm::Job job = typical_job(point, load, role, *wishes.dp);
  if (load.requests > 1 && !wishes.pp) {
    llm::Wishes one_stage = wishes;
    one_stage.pp = 1;
    const llm::Choice choice = choose_plans(sizes, job, one_stage).front();
    if (fullest_pe(sizes, choice.plan, choice.job).total() <= real(machine.slice_bytes())) return choice;
  }
  return choose_plans(sizes, job, wishes).front();
}

Index kv_tokens_of(const Point& point, const FleetPlan& fleet) {
  const Index block = point.integer("kv_block");
  const Index room = kv_tokens_that_fit(fleet.sizes, fleet.plan, fleet.limits);
  if (room >= (point.given("kv_tokens") ? 1 : block)) {
    return (point.given("kv_tokens") ? point.integer("kv_tokens") : room) / block * block;
  }
  const llm::Plan& plan = fleet.plan;
  const double weights = fullest_pe(fleet.sizes, plan, {}, false).weights;
  throw InputError(
      fmt::format("with tp={} cp={} pp={}, {} of weights and the activations of {} tokens leave no room for a KV cache "
                  "in a slice of "
                  "{}; use more of tp and pp or a smaller max_batch_tokens, or raise cube.hbm.capacity_gib",
                  plan.tp, plan.cp, plan.pp, format_bytes(static_cast<Bytes>(weights)), fleet.limits.max_batch_tokens,
                  format_bytes(point.topology().slice_bytes())));
}

FleetPlan plan_fleet(Point& point, const TypicalLoad& load, Role role, Index pes) {
  const auto [plan, job] = choose_plan(point, load, role, pes);
  for (const llm::PlanNumber& number : llm::plan_numbers)
    point.use(name_in(role, number.name), number.applies(point) ? Value{plan.*number.value} : off);
  point.derive("max_batch_tokens", ceil_div(job.chunks()[0].count, job.microbatches));

  FleetPlan fleet{llm::sizes_of(point), plan, {point.integer("max_batch"), point.integer("max_batch_tokens"), plan.pp}};
  attention::require_size("max_batch", fleet.limits.max_batch, attention::most_of_a_kind);
  attention::require_size("max_batch_tokens", fleet.limits.max_batch_tokens, most_request_tokens);
  fleet.kv_tokens = kv_tokens_of(point, fleet);
  return fleet;
}

}  // namespace

std::vector<Param> fleet_params() {
  std::vector<Param> params;
  for (const llm::PlanNumber& number : llm::plan_numbers) {
    const bool replicas = number.value == &llm::Plan::dp;
    params.push_back(replicas ? Param::count(number.name, Derived{"1"}, "Replicas behind the router") : number.param());
  }
  std::ranges::move(llm::model_params(), std::back_inserter(params));
  for (const Role role : {Role::prefill, Role::decode}) {
    for (const llm::PlanNumber& number : llm::plan_numbers)
      params.push_back(Param::count(name_in(role, number.name), Derived{number.name}, "The same, for disaggregated"));
  }
  return params;
}

std::vector<FleetPlan> plan_fleets(Point& point, const TypicalLoad& load, bool disaggregated) {
  llm::derive_model_params(point);
  // A lone request holds up no other, so it is fed as `llm` would feed it.
  if (load.requests > 1) point.derive("max_batch_tokens", usual_step_tokens);
  const Index pes = point.topology().pe_count();
  std::vector<FleetPlan> fleets;
  if (disaggregated) {
    // Where only decode's size is given, prefill gets the rest.
    const bool rest = point.given("decode_tp") && !point.given("prefill_tp") && !point.given("tp");
    Point trial = point;
    fleets.push_back(plan_fleet(point, load, Role::prefill,
                                rest ? pes - plan_fleet(trial, load, Role::decode, pes).plan.pes() : pes / 2));
    fleets.push_back(plan_fleet(point, load, Role::decode, pes - fleets[0].plan.pes()));
    if (fleets[0].plan.pes() + fleets[1].plan.pes() > pes) {
      throw InputError(fmt::format("prefill takes {} PEs and decode {}, and the machine has {}", fleets[0].plan.pes(),
                                   fleets[1].plan.pes(), pes));
    }
  } else {
    fleets.push_back(plan_fleet(point, load, Role::both, pes));
  }
  for (const llm::PlanNumber& number : llm::plan_numbers) {
    for (const Role role : {Role::both, Role::prefill, Role::decode}) {
      if ((role == Role::both) == disaggregated) point.use(name_in(role, number.name), off);
    }
  }
  point.derive("kv_tokens", fleets.back().kv_tokens);
  if (const std::optional<Index> context = llm::model_of(point).max_context) point.derive("max_context", *context);
  point.facts.fits_hbm = std::ranges::all_of(fleets, [](const FleetPlan& fleet) {
    return fleet.kv_tokens <= kv_tokens_that_fit(fleet.sizes, fleet.plan, fleet.limits);
  });
  return fleets;
}

std::vector<std::vector<NamedValue>> fleets_to_tune(Point point) {
  constexpr Index plans_for_each = 2;
  const TypicalLoad load = plan_load(point);
  llm::derive_model_params(point);
  const llm::Sizes sizes = llm::sizes_of(point);
  llm::Wishes wishes = wishes_of(point, Role::both, false);
  std::vector<std::vector<NamedValue>> candidates;
  for (Index replicas = 1; replicas <= std::min(load.requests, point.topology().pe_count()); replicas *= 2) {
    wishes.dp = llm::if_given(point, "dp").value_or(replicas);
    try {
      const llm::Job job = typical_job(point, load, Role::both, *wishes.dp);
      for (const llm::Choice& choice : choose_plans(sizes, job, wishes, plans_for_each))
        candidates.push_back(llm::settings_of(point, choice.plan));
    } catch (const InputError&) {
      break;  // What was given leaves no room for so many replicas.
    }
    if (point.given("dp")) break;
  }
  return candidates;
}

}  // namespace kernbench::serving
