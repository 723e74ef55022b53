#include "kernbench/kernels/llm/step.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "kernbench/kernels/rowwise/heads.hpp"
#include "kernbench/kernels/rowwise/pick.hpp"
#include "kernbench/runtime/requirements.hpp"

namespace kernbench::llm {
namespace {

/// Partial sums that no collective takes straight to `to` are added up where they are, so that only one term travels.
std::vector<ReshardPlan> route_between_layouts(const Sharding& from, const Sharding& to) {
  if (from == to) return {};
  if (from.terms() == 1 || to.terms() > 1) return {{from, to}};
  if (std::optional<ReshardPlan> direct = ReshardPlan::by_collective(from, to)) return {*direct};
  const std::optional<ReshardPlan> summing = ReshardPlan::by_collective(from, from.summed());
  if (!summing) return {{from, to}};
  return {*summing, {summing->to(), to}};
}

Sharding rows_by_replica(const Sharding& matrix, Index rows) {
  std::vector<Part> parts;
  for (const std::vector<const Part*>& replicas : matrix.replicas()) {
    for (Index i = 0; i < std::ssize(replicas); ++i) {
      parts.emplace_back(replicas[i]->pe, split_evenly(rows, std::ssize(replicas), i));
    }
  }
  return {{rows}, std::move(parts)};
}

Positions rows_held(const Sharding& sharding, PeId pe) {
  const Part* part = sharding.part_of(pe);
  return part != nullptr && part->size() > 0 ? part->rows : Positions{};
}

}  // namespace

Held Step::own(const Tensor& tensor) { return Held{owned_.emplace_back(std::make_shared<const Tensor>(tensor))}; }

void Step::collect() {
  const auto gone = std::stable_partition(owned_.begin(), owned_.end(), [](auto& one) { return one.use_count() > 1; });
  for (auto left = owned_.end() - gone; left > 0; --left) {
    const Tensor tensor = *owned_.back();
    owned_.pop_back();
    ctx_->free(tensor);
  }
}

Result Step::finish() {
  places_.clear();
  collect();
  return std::exchange(result_, {});
}

void Step::repeat(Index times, const std::function<void()>& launches) {
  if (times == 1) return launches();
  Result all = std::exchange(result_, {});
  launches();
  for (Index i = 0; i < times; ++i) {
    all += result_;
    result_.host_events = 0;
    result_.host_seconds = 0;
    if (result_.estimate) result_.estimate->simulated = 0;
  }
  result_ = std::move(all);
}

Held Step::follow(const Held& x, const ReshardPlan& plan, const std::string& name) {
  if (plan.from() == plan.to()) return x;
  Held to = empty(x->name(), plan.to(), x->dtype());
  const std::string_view kind = plan.collective() ? ccl::info_of(*plan.collective()).name : "reshard";
  count(name.empty() ? std::string(kind) : name, operators_.reshard(*ctx_, *x, *to, plan));
  return to;
}

Held Step::lay(Held x, const Sharding& wanted, const std::string& name) {
  const Sharding from = x->sharding();
  for (const ReshardPlan& plan : routes_("route", from, wanted, [&] { return route_between_layouts(from, wanted); }))
    x = follow(x, plan, name);
  return x;
}

Held Step::whole_rows(const Held& x, const Sharding& like) {
  return lay(x, layouts_("all columns", x->sharding(), like, [&] {
               return like.derive(x->shape(), [&](const Part& part) {
                 return Part{part.pe, part.rows, Range{0, x->shape()[1]}};
               });
             }));
}

Held Step::sum(const Held& x) {
  if (x->sharding().terms() == 1) return x;
  return lay(x, layouts_("summed", x->sharding(), {}, [&] { return x->sharding().summed(); }));
}

Held Step::supply(const Held& x, const Sharding& wanted) {
  return tests_("holds", x->sharding(), wanted, [&] { return holds(x->sharding(), wanted); }) ? x : lay(x, wanted);
}

Held Step::embed(const Held& tokens, const Tensor& table, double scale) {
  Held out = empty("embed", rowwise::embedding_layout(tokens->sharding(), table.sharding()), table.dtype());
  count("embed", operators_.embed(*ctx_, *tokens, table, *out, scale));
  return out;
}

Held Step::rms_norm(const Held& x, const Tensor& weight, const rowwise::Norm& norm) {
  require_matrix(*x, "rms_norm's x");
  require_shape(weight, {x->shape()[1]}, "rms_norm's weight");
  const Sharding layout = layouts_("normed", x->sharding(), weight.sharding(), [&] {
    return x->sharding().derive(x->shape(), [&](const Part& part) {
      return Part{part.pe, part.rows, rows_held(weight.sharding(), part.pe)};
    });
  });
  const bool whole = tests_("whole rows", layout, {}, [&] { return rowwise::has_whole_heads(layout, x->shape()[1]); });
  const Held in = supply(x, layout);
  Held out = empty("rms_norm", layout, x->dtype());
  count("rms_norm", (whole ? operators_.rms_norm : operators_.split_rms_norm)(*ctx_, *in, weight, *out, norm));
  return out;
}

Held Step::linear(std::string name, const Held& x, const Linear& weights, const std::optional<Sharding>& rows,
                  std::optional<DType> dtype) {
  require_matrix(*x, name + "'s x");
  const Sharding& matrix = weights.layout();
  if (const Shape wanted{x->shape()[1], whole_region(matrix.shape()).cols.count}; matrix.shape() != wanted)
    throw InputError(fmt::format("{}'s matrix must be {}, got {}", name, to_string(wanted), to_string(matrix.shape())));
  const Sharding shares =
      rows ? *rows : layouts_("rows", x->sharding(), matrix, [&] { return rows_by_replica(matrix, x->shape()[0]); });
  if (shares.shape() != Shape{x->shape()[0]}) {
    throw InputError(fmt::format("{}'s rows must be of [{}], got {}", name, x->shape()[0], to_string(shares.shape())));
  }
  const Sharding factor = layouts_("factor", shares, matrix, [&] {
    return matrix.derive(x->shape(), [&](const Part& part) {
      return Part{part.pe, rows_held(shares, part.pe), part.rows};
    });
  });
  const Sharding product = layouts_("product", factor, matrix, [&] { return product_layout(factor, matrix); });

  const Held in = supply(x, factor);
  Held out = empty(name, product, dtype.value_or(x->dtype()));
  const gemm::Settings settings{.epilogue = weights.bias ? parse_epilogue("bias") : Epilogue{}};
  count(std::move(name), weights.scales ? operators_.quantised_gemm(*ctx_, *in, weights, *out)
                                        : operators_.gemm(*ctx_, {*in, weights.matrix, *out, weights.bias}, settings));
  return out;
}

Held Step::per_head(std::string name, const Held& x, const Tensor& matrices, const gemm::PerHead& how,
                    const Sharding& rows, std::optional<DType> dtype) {
  const gemm::PerHeadLayouts layouts = per_head_layouts(x->shape(), rows, matrices.sharding(), how);
  const Held in = supply(x, layouts.x);
  Held out = empty(name, layouts.out, dtype.value_or(x->dtype()));
  count(std::move(name), operators_.per_head(*ctx_, *in, matrices, *out, how));
  return out;
}

Held Step::gate(const Held& x, rowwise::Activation activation) {
  require_matrix(*x, "gate's x");
  const Index width = x->shape()[1] / 2;
  require_shape(*x, {x->shape()[0], 2 * width}, "gate's x");
  const Sharding layout = layouts_("gated", x->sharding(), {}, [&] {
    return x->sharding().summed().block({{0, x->shape()[0]}, {0, width}});
  });
  const Held in = supply(x, layouts_("both halves", layout, {}, [&] {
                           return layout.derive(x->shape(), [&](const Part& half) {
                             Part both = half;
                             both.cols.append(half.cols, width);
                             return both;
                           });
                         }));
  Held out = empty("gate", layout, x->dtype());
  count("gate", operators_.gate(*ctx_, in->cols(0, width), in->cols(width, width), *out, activation));
  return out;
}

Held Step::add(const Held& x, const Held& y) {
  const Held left = sum(x);
  const Held right = supply(y, left->sharding());
  Held out = empty("add", left->sharding(), x->dtype());
  count("add", operators_.add(*ctx_, *left, *right, *out));
  return out;
}

Held Step::convert(std::string name, const Held& x, const rowwise::Conversion& conversion, std::optional<DType> dtype) {
  const Held in = sum(x);
  Held out = empty(name, in->sharding(), dtype.value_or(x->dtype()));
  count(std::move(name), operators_.convert(*ctx_, *in, *out, conversion));
  return out;
}

Held Step::pick_rows(const Held& x, const Positions& rows) {
  if (rows == Range{0, x->shape()[0]}) return x;
  Held out = empty("pick_rows", rowwise::picked_layout(x->sharding(), rows), x->dtype());
  count("pick_rows", operators_.pick_rows(*ctx_, *x, rows, *out));
  return out;
}

Held Step::argmax(const Held& x) {
  const Held in = sum(x);
  Held out = empty("argmax", rowwise::rows_vector_beside(in->sharding()), DType::i32);
  count("argmax", operators_.argmax(*ctx_, *in, *out));
  return out;
}

}  // namespace kernbench::llm
