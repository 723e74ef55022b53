#include "kernbench/kernels/attention/attention.hpp"

#include <algorithm>
#include <map>
#include <tuple>
#include <utility>

#include "kernbench/kernels/attention/kernel.hpp"

namespace kernbench::attention {
namespace {

/// A tensor that is the distinct shards, one below the other. A shard holds one part of each of its place's jobs.
struct Stack {
  Index rows = 0;
  Index width = 0;
  std::vector<Shard> shards;
  /// By a shard's first row, the first rank that holds it.
  std::map<Index, Seat> holders;
};

Stack stack_shards(const Plan& plan, Part part) {
  const bool of_keys = part == Part::k || part == Part::v;
  Stack stack;
  stack.width = Layout{plan.problem(), part, 4}.width();
  std::map<std::pair<Index, Index>, Index> first_rows;
  for (const Seat& seat : plan.seats()) {
    const bool holds = of_keys || (part == Part::q ? seat.works : seat.writes);
    const Index of_a_job = of_keys ? seat.keys.count(plan.problem().s_kv) : plan.queries().count(seat.query_part);
    const Index rows = plan.turns(seat.place) * of_a_job;
    if (!holds || rows == 0) continue;

    const auto [first_row, is_new] =
        first_rows.try_emplace({seat.place, of_keys ? seat.keys.part : seat.query_part}, stack.rows);
    if (is_new) {
      stack.holders.emplace(stack.rows, seat);
      stack.rows += rows;
    }
    stack.shards.push_back({seat.pe, {{first_row->second, rows}, {0, stack.width}}});
  }
  return stack;
}

/// Calls `visit(job, its rows, the step between them, the shard's rows)` for each run of rows in a rank's shard.
template <class Visit>
void for_each_run(const Plan& plan, Part part, const Seat& seat, Visit visit) {
  constexpr Index keys_at_once = 4096;
  const QueryDeal deal = plan.queries();
  Index row = 0;
  const auto next_run = [&](Index turn, Range rows, Index step) {
    if (rows.count > 0) visit(plan.job(seat.place, turn), rows, step, Range{row, rows.count});
    row += rows.count;
  };
  for (Index turn = 0; turn < plan.turns(seat.place); ++turn) {
    if (part == Part::k || part == Part::v) {
      for (const Range keys : blocks(seat.keys.count(plan.problem().s_kv), keys_at_once)) {
        next_run(turn, {seat.keys.key_at(keys.first), keys.count}, seat.keys.parts);
      }
    } else {
      for (Index round = 0; round < deal.rounds(); ++round) next_run(turn, deal.rows_of(seat.query_part, round), 1);
    }
  }
}

Tensor place_input(Context& ctx, const Plan& plan, Part part, const HostArray& whole, std::string name) {
  const DType dtype = plan.problem().dtype;
  const Stack stack = stack_shards(plan, part);
  const auto shard_of = [&](const Region& region) {
    const Layout layout{plan.problem(), part, whole.shape()};
    HostArray shard{{region.rows.count, stack.width}, dtype};
    for_each_run(plan, part, stack.holders.at(region.rows.first), [&](Index job, Range rows, Index step, Range to) {
      shard.set_block(to, region.cols, layout.take(whole, dtype, job, rows, step));
    });
    return shard;
  };
  return ctx.generate({stack.rows, stack.width}, dtype, shard_of, stack.shards, std::move(name));
}

auto what_dealing_depends_on(const Settings& settings) {
  const Problem& p = settings.problem;
  return std::tuple{p.batch,        p.t_q,   p.s_kv,          p.h_q,          p.h_kv,      p.d_head,
                    p.value_size(), p.dtype, settings.scheme, settings.cubes, settings.pes};
}

}  // namespace

Tensors place(Context& ctx, const Settings& settings, const Inputs& inputs) {
  const Plan plan{ctx.topology(), settings};
  plan.require_scratch();
  const Stack output = stack_shards(plan, Part::o);
  Tensors tensors{.q = place_input(ctx, plan, Part::q, inputs.q, "q"),
                  .k = place_input(ctx, plan, Part::k, inputs.k, "k"),
                  .v = place_input(ctx, plan, Part::v, inputs.v, "v"),
                  .o = ctx.empty({output.rows, output.width}, settings.problem.dtype, output.shards, "o"),
                  .placed_for = settings,
                  .host_rank = inputs.q.shape().rank()};
  tensors.placed_for.tile_q = plan.tiling().tile_q;
  return tensors;
}

Result launch(Context& ctx, const Tensors& tensors, const Settings& settings) {
  Settings chosen = settings;
  if (!chosen.tile_q) chosen.tile_q = tensors.placed_for.tile_q;
  const Plan plan{ctx.topology(), chosen};
  if (what_dealing_depends_on(chosen) != what_dealing_depends_on(tensors.placed_for) ||
      plan.tiling().tile_q != tensors.placed_for.tile_q) {
    throw InputError("these tensors were placed for other sizes, or another type, scheme, group or tile_q");
  }
  plan.require_scratch();

  const std::vector<Role> roles = assign_roles(ctx, plan);
  std::vector<PeId> pes;
  pes.reserve(roles.size());
  for (const Role& role : roles) pes.push_back(role.seat.pe);
  const auto kernel = [&](TLContext& tl, TensorRef q, TensorRef k, TensorRef v, TensorRef o) {
    const auto rank = std::lower_bound(pes.begin(), pes.end(), tl.pe()) - pes.begin();
    return attention_kernel(tl, q, k, v, o, roles[static_cast<std::size_t>(rank)]);
  };
  return ctx.launch_on(pes, "attention", kernel, tensors.q, tensors.k, tensors.v, tensors.o);
}

HostArray collect(const Context& ctx, const Tensors& tensors, Index copy) {
  const Plan plan{ctx.topology(), tensors.placed_for};
  const Layout layout{plan.problem(), Part::o, tensors.host_rank};
  const HostArray stacked = ctx.to_host(tensors.o, copy);
  HostArray whole{layout.shape(), plan.problem().dtype};
  const Stack stack = stack_shards(plan, Part::o);
  for (const auto& holder : stack.holders) {
    for_each_run(plan, Part::o, holder.second, [&](Index job, Range rows, Index /*step*/, Range from) {
      layout.put(whole, job, rows, stacked.block({holder.first + from.first, from.count}, {0, stack.width}));
    });
  }
  return whole;
}

}  // namespace kernbench::attention
