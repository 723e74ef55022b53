// The kernel language's composite commands, of which dot is one.
#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "kernbench/ops/fault.hpp"
#include "kernbench/tl/checks.hpp"
#include "kernbench/tl/runner.hpp"
#include "kernbench/tl/tl_context.hpp"

namespace kernbench {
namespace {

using detail::CompositePlan;

/// Checks a composite command piece by piece, filling in its Op and its plan.
class CompositeBuilder {
 public:
  /// Only a `tiled` command may reach HBM.
  CompositeBuilder(detail::Actor& actor, std::string_view name, OpType type, bool tiled, SourceLine line)
      : actor_(actor), command_(actor.draft(name, type, line)), op_(command_.op), tiled_(tiled) {
    command_.plan = plan_ = &actor.state().pool().next_plan();
    plan_->epilogue.clear();
    plan_->outputs_begun = 0;
    plan_->declared = false;
  }

  void multiply(const Operand& a, const Operand& b, const Operand& addend) {
    blaming(op_.line, [&] { actor_.runner().topology().require_compute(command_.name); });
    const View& left = op_.in[0] = checked(a);
    const View& right = op_.in[1] = checked(b);
    if (left.rank != 2 || right.rank != 2 || left.cols != right.rows) {
      refuse(fmt::format("needs {}, got {} and {}",
                         left.rank == 2 && right.rank == 2 ? "equal inner sizes" : "two matrices",
                         to_string(left.shape()), to_string(right.shape())));
    }
    natural_ = View::dense(Space::tcm, {}, left.rows, right.cols, DType::f32);
    if (addend.view.present()) op_.in[2] = detail::broadcast_over(command_, checked(addend), natural_);
  }

  void apply(MathOp math, const std::array<const Operand*, 3>& operands) {
    const MathOpInfo& info = info_of(math);
    if (info.form != Form::elementwise) refuse(fmt::format("streams only element-wise operations, not {}", info.name));
    op_.math = math;
    for (std::size_t i = 0; i < operands.size(); ++i) {
      const bool wanted = i < static_cast<std::size_t>(info.operands);
      if (operands[i]->view.present() != wanted)
        refuse(fmt::format("needs {} operands for {}", info.operands, info.name));
      if (wanted) op_.in[i] = checked(*operands[i]);
    }
    natural_ = detail::elementwise_result(command_, math);
    for (View& input : op_.in) {
      if (input.present()) input = input.stretched(natural_.rows, natural_.cols);
    }
  }

  void fuse(const Epilogue& epilogue) {
    for (const Scope scope : {Scope::k_tile, Scope::output_tile}) {
      plan_->k_tile_ops = plan_->epilogue.size();
      for (const EpilogueOp& op : epilogue) {
        if (op.scope == scope) plan_->epilogue.push_back(fused(op));
      }
    }
    plan_->deduce_types(op_);
    if (op_.type == OpType::gemm || !epilogue.empty()) natural_.dtype = plan_->result_type;
  }

  Pending<Tile> issue(const Into& out) {
    const bool streamed = tiled_ && out.target.view.space == Space::hbm;
    const Tile result = streamed ? Tile{} : actor_.destination(command_, out, natural_);
    op_.out = detail::shaped_like(command_, streamed ? checked(out.target) : result.view(), natural_);
    if (op_.out.repeats()) refuse("cannot write to a broadcast view");
    require_numbers_fit();

    const SchedulerConfig& scheduler = actor_.runner().topology().pe.scheduler;
    const TileSize whole{Shape::max_elements, Shape::max_elements, Shape::max_elements};
    plan_->lay_out(op_, tiled_ ? scheduler.tile : whole, scheduler.tiles_in_flight);
    // One output tile is stored after all its operands were read. With more, later tiles would read earlier results.
    for (Index i = 0; plan_->output_tiles > 1 && i < plan_->operands(); ++i) {
      const bool factor = op_.type == OpType::gemm && i < 2;
      (factor ? detail::require_apart : detail::require_apart_or_same)(command_, plan_->operand(op_, i), op_.out);
    }
    if (tiled_) mark_tiles(scheduler);
    plan_->buffers = actor_.reserve(command_, plan_->buffer_bytes());
    return Pending<Tile>{actor_.issue(command_), result};
  }

 private:
  /// Its tiles are the rounds of marked loops. A sampled run, which has no values, does fewer by taking smaller
  /// operands.
  void mark_tiles(const SchedulerConfig& scheduler) {
    const bool gemm = op_.type == OpType::gemm;
    const auto loop = [&](const char* of_product, const char* of_math, Index extent, Index tile) {
      return detail::Loop{actor_, gemm ? of_product : of_math, ceil_div(extent, tile), extent % tile != 0};
    };
    detail::Loop rows = loop("composite rows", "element-wise rows", op_.out.rows, scheduler.tile.m);
    rows.open();
    plan_->declared = rows.declared();
    if (!actor_.runner().census().sampling()) return;

    // Tiles are cut at the borders of dequant groups, so K repeats itself only where all those meet.
    Index period = scheduler.tile.k;
    for (const CompositePlan::Fused& fused : plan_->epilogue) {
      if (fused.group > 0 && fused.group < op_.in[0].cols)
        period = std::min(std::lcm(period, fused.group), op_.in[0].cols);
    }
    Index width = scheduler.tile.n;
    if (gemm) {
      period = through_banks(period, op_.in[0]);
      period = through_banks(period, op_.in[1].transposed());
    }
    for (const View& wide : {op_.out, gemm ? View{} : op_.in[0], op_.in[1], op_.in[2]})
      width = through_banks(width, wide);
    detail::Loop cols = loop("composite columns", "element-wise columns", op_.out.cols, width);
    detail::Loop steps = loop("composite steps", "element-wise steps", gemm ? op_.in[0].cols : period, period);
    for (Index row = 0; row < rows.size(); ++row, rows.next()) {
      cols.open();
      for (Index col = 0; col < cols.size(); ++col, cols.next()) steps.open();
      steps.close();
    }

    const Range m{0, op_.out.rows - rows.skipped() * scheduler.tile.m};
    const Range n{0, op_.out.cols - cols.skipped() * width};
    const Range k{0, op_.in[0].cols - steps.skipped() * period};
    op_.out = op_.out.block(m, n);
    for (std::size_t i = 0; i < op_.in.size(); ++i) {
      if (op_.in[i].present()) op_.in[i] = op_.in[i].block(gemm && i == 1 ? k : m, gemm && i == 0 ? k : n);
    }
    plan_->lay_out(op_, scheduler.tile, scheduler.tiles_in_flight);
  }

  /// A multiple of `columns` after which `view` is back in the same banks, or else all its columns. Fewer would make
  /// a sample that never meets some banks, nor the links to them.
  [[nodiscard]] Index through_banks(Index columns, const View& view) const {
    if (view.space != Space::hbm || view.address.memory() == local_memory) return columns;
    const Bytes stripe = actor_.runner().topology().stripe_bytes(view.address.memory());
    const Index repeat = stripe / std::gcd(stripe, view.col_stride * size_of(view.dtype));
    return std::max(columns, repeat >= view.cols ? view.cols : std::min(std::lcm(columns, repeat), view.cols));
  }

  [[noreturn]] void refuse(std::string_view problem) const { detail::refuse(command_, problem); }

  /// An epilogue's numbers meet the running result, which is f32 or i32.
  void require_numbers_fit() const {
    if (op_.type == OpType::gemm) {
      detail::require_number_fits(command_, op_.in[2], plan_->sum_type);
    } else {
      detail::require_numbers_fit(command_, plan_->epilogue.empty() ? op_.out.dtype : plan_->product_type);
    }
    for (const CompositePlan::Fused& op : plan_->epilogue) detail::require_number_fits(command_, op.operand, op.dtype);
  }

  [[nodiscard]] const View& checked(const Operand& operand) const {
    if (tiled_ && operand.view.space == Space::hbm) {
      actor_.require_reference(command_, operand);
    } else {
      actor_.require_tile(command_, operand);
    }
    return operand.view;
  }

  [[nodiscard]] CompositePlan::Fused fused(const EpilogueOp& op) const {
    blaming(op_.line, [&] { require_operand(op); });
    const bool each_k_tile = op.scope == Scope::k_tile;
    if (each_k_tile && op_.type != OpType::gemm) refuse("has no K tiles unless it is a matrix product");
    if (each_k_tile && op.op != MathOp::dequant && op.op != MathOp::scale) {
      refuse(
          fmt::format("cannot apply {} to each K tile: the result would depend on the tile size", info_of(op.op).name));
    }
    if (info_of(op.op).operands == 1) return {op.op, op.scope, {}};
    const View& operand = checked(op.operand);
    if (op.op != MathOp::dequant) return {op.op, op.scope, detail::broadcast_over(command_, operand, natural_)};

    const View scales = operand.rank == 1 ? operand.transposed() : operand;
    if (scales.rows == 0 || !scales.stretches_to(scales.rows, natural_.cols) || (scales.rows > 1 && !each_k_tile)) {
      refuse(fmt::format("needs dequant scales of shape [n] or [n, {}], with n = 1 outside K_TILE scope; got {}",
                         natural_.cols, to_string(operand.shape())));
    }
    const Index group =
        blaming(op_.line, [&] { return dequant_group_size(op_.in[0].cols, scales.rows, op.group_size); });
    if (!each_k_tile) return {op.op, op.scope, scales.stretched(natural_.rows, natural_.cols)};
    return {op.op, op.scope, scales.stretched(scales.rows, natural_.cols), group};
  }

  detail::Actor& actor_;
  detail::Issued& command_;
  Op& op_;
  CompositePlan* plan_;
  bool tiled_;
  /// The result, as it would be laid out in a new tile.
  View natural_;
};

Pending<Tile> one_tile_product(detail::Actor& actor, const Tile& a, const Tile& b, const Tile& acc, const Into& out,
                               const Epilogue& epilogue, SourceLine line) {
  CompositeBuilder command{actor, "dot", OpType::gemm, false, line};
  command.multiply(a, b, acc);
  command.fuse(epilogue);
  return command.issue(acc && !out.named ? Into{acc} : out);
}

const Epilogue no_epilogue;

}  // namespace

Pending<Tile> TLContext::dot(const Tile& a, const Tile& b, const DotOptions& options, SourceLine line) {
  return one_tile_product(actor_, a, b, options.acc, options.out, options.epilogue, line);
}

Pending<Tile> TLContext::dot(const Tile& a, const Tile& b, const Tile& acc, SourceLine line) {
  return one_tile_product(actor_, a, b, acc, acc, no_epilogue, line);
}

Pending<Tile> TLContext::composite(const Composite& command, SourceLine line) {
  CompositeBuilder builder{actor_, "composite", command.math ? OpType::math : OpType::gemm, true, line};
  if (command.math) {
    builder.apply(*command.math, {&command.a, &command.b, &command.c});
  } else {
    builder.multiply(command.a, command.b, command.c);
  }
  builder.fuse(command.epilogue);
  return builder.issue(command.out);
}

}  // namespace kernbench
