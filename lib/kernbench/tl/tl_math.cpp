// The kernel language's commands for the math engine.
#include <fmt/format.h>

#include <cmath>
#include <limits>

#include "kernbench/tl/checks.hpp"
#include "kernbench/tl/tl_context.hpp"

namespace kernbench {
namespace {

using detail::Actor;
using detail::Issued;

Issued& draft_math(Actor& actor, MathOp op, std::string_view name, SourceLine line) {
  Issued& command = actor.draft(name, OpType::math, line);
  command.op.math = op;
  return command;
}

void set_input(const Actor& actor, Issued& command, std::size_t index, const Operand& operand) {
  actor.require_tile(command, operand);
  command.op.in[index] = operand.view;
}

/// Issues the draft with its inputs stretched over `result`.
Pending<Tile> issue_elementwise(Actor& actor, Issued& command, const Tile& result) {
  command.op.out = result.view();
  for (View& input : command.op.in) {
    if (!input.present()) break;
    if (input.space == Space::constant) detail::require_numbers_fit(command, result.dtype());
    if (input.rows != result.view().rows || input.cols != result.view().cols)
      input = detail::broadcast_over(command, input, result.view());
    detail::require_apart_or_same(command, input, result.view());
  }
  return Pending<Tile>{actor.issue(command), result};
}

Pending<Tile> copy(Actor& actor, std::string_view name, const Operand& values, const Into& out, SourceLine line) {
  Issued& command = draft_math(actor, MathOp::copy, name, line);
  set_input(actor, command, 0, values);
  return issue_elementwise(actor, command, actor.destination(command, out, values.view.packed()));
}

/// For an operation that makes a tile like `natural` from one number.
Pending<Tile> generate(Actor& actor, MathOp op, std::string_view name, const View& natural, const Operand& number,
                       const Into& out, SourceLine line) {
  Issued& command = draft_math(actor, op, name, line);
  const Tile result = actor.destination(command, out, natural);
  command.op.out = detail::shaped_like(command, result.view(), natural);
  detail::require_number_fits(command, number.view, result.dtype());
  if (op == MathOp::arange && natural.size() > 0) {
    const double last = number.view.value() + static_cast<double>(natural.size() - 1);
    detail::require_number_fits(command, View::constant(last, DType::i32), result.dtype());
  }
  command.op.in[0] = number.view.stretched(natural.rows, natural.cols);
  return Pending<Tile>{actor.issue(command), result};
}

/// Whether `axis` runs down the columns. The engine works along rows, so such views are transposed.
bool runs_down(const Issued& command, const View& values, Index axis) {
  if (axis < -values.rank || axis >= values.rank) {
    detail::refuse(command, fmt::format("was given axis {} of shape {}", axis, to_string(values.shape())));
  }
  return values.rank == 2 && (axis == 0 || axis == -2);
}

Pending<Tile> reduce(Actor& actor, MathOp op, const Tile& values, Axis axis, const Into& out, SourceLine line) {
  Issued& command = draft_math(actor, op, info_of(op).name, line);
  actor.require_tile(command, values);
  const bool down = axis.index && runs_down(command, values.view(), *axis.index);
  const View input = down ? values.view().transposed() : values.view();
  const Index results = axis.index ? input.rows : 1;
  if (input.size() == 0 && results > 0 && op != MathOp::sum) {
    detail::refuse(command, fmt::format("has no elements to choose from in shape {}", to_string(values.shape())));
  }

  const DType dtype = detail::result_type(info_of(op).typing, input.dtype);
  const View column = View::dense(Space::tcm, {}, results, 1, dtype);
  View natural = axis.keep && !down ? column : column.transposed().packed();
  natural.rank = axis.keep ? input.rank : (axis.index ? input.rank - 1 : 0);
  const Tile result = actor.destination(command, out, natural);
  command.op.in[0] = input;
  command.op.out = detail::shaped_like(command, result.view(), natural);
  if (command.op.out.cols != 1) command.op.out = command.op.out.transposed();
  detail::require_apart(command, input, result.view());
  return Pending<Tile>{actor.issue(command), result};
}

Pending<Tile> scan(Actor& actor, MathOp op, const Tile& values, Index axis, const Into& out, SourceLine line) {
  Issued& command = draft_math(actor, op, info_of(op).name, line);
  actor.require_tile(command, values);
  const bool down = runs_down(command, values.view(), axis);
  View natural = values.view().packed();
  natural.dtype = detail::result_type(info_of(op).typing, natural.dtype);
  const Tile result = actor.destination(command, out, natural);
  const View output = detail::shaped_like(command, result.view(), natural);
  detail::require_apart_or_same(command, values.view(), output);
  command.op.in[0] = down ? values.view().transposed() : values.view();
  command.op.out = down ? output.transposed() : output;
  return Pending<Tile>{actor.issue(command), result};
}

}  // namespace

Pending<Tile> TLContext::elementwise(MathOp op, Operands operands, const Into& out, SourceLine line) {
  Issued& command = draft_math(actor_, op, info_of(op).name, line);
  set_input(actor_, command, 0, *operands.a);
  if (operands.b != nullptr) set_input(actor_, command, 1, *operands.b);
  if (operands.c != nullptr) set_input(actor_, command, 2, *operands.c);
  if (out.target.view.present())
    return issue_elementwise(actor_, command, actor_.given_destination(command, out.target));
  return issue_elementwise(actor_, command, actor_.destination(command, out, detail::elementwise_result(command, op)));
}

Pending<Tile> TLContext::cast(const Tile& values, const Into& out, SourceLine line) {
  return copy(actor_, "cast", values, out, line);
}

Pending<Tile> TLContext::copy_to(const Tile& to, const Operand& values, SourceLine line) {
  return copy(actor_, "copy_to", values, to, line);
}

Pending<Tile> TLContext::full(const Shape& shape, double value, const Into& out, SourceLine line) {
  detail::checked_size(shape, line);
  // Going through f32 would lose the low digits of a large integer.
  const bool whole = is_integer(out.dtype.value_or(out.target.view.dtype)) && std::trunc(value) == value &&
                     std::abs(value) <= std::numeric_limits<std::int32_t>::max();
  const Operand number = whole ? Operand{static_cast<Index>(value)} : Operand{value};
  return generate(actor_, MathOp::copy, "full", View::dense(Space::tcm, {}, shape, DType::f32), number, out, line);
}

Pending<Tile> TLContext::zeros(const Shape& shape, const Into& out, SourceLine line) {
  return full(shape, 0, out, line);
}

Pending<Tile> TLContext::arange(Index start, Index end, const Into& out, SourceLine line) {
  using Limits = std::numeric_limits<std::int32_t>;
  if (end < start || start < Limits::min() || end > Index{Limits::max()} + 1) {
    detail::refuse(draft_math(actor_, MathOp::arange, "arange", line),
                   fmt::format("needs start <= end within the range of i32, got {} and {}", start, end));
  }
  return generate(actor_, MathOp::arange, "arange", View::dense(Space::tcm, {}, {end - start}, DType::i32), start, out,
                  line);
}

Pending<Tile> TLContext::sum(const Tile& values, Axis axis, const Into& out, SourceLine line) {
  return reduce(actor_, MathOp::sum, values, axis, out, line);
}
Pending<Tile> TLContext::max(const Tile& values, Axis axis, const Into& out, SourceLine line) {
  return reduce(actor_, MathOp::max, values, axis, out, line);
}
Pending<Tile> TLContext::min(const Tile& values, Axis axis, const Into& out, SourceLine line) {
  return reduce(actor_, MathOp::min, values, axis, out, line);
}
Pending<Tile> TLContext::argmax(const Tile& values, Axis axis, const Into& out, SourceLine line) {
  return reduce(actor_, MathOp::argmax, values, axis, out, line);
}
Pending<Tile> TLContext::argmin(const Tile& values, Axis axis, const Into& out, SourceLine line) {
  return reduce(actor_, MathOp::argmin, values, axis, out, line);
}
Pending<Tile> TLContext::cumsum(const Tile& values, Index axis, const Into& out, SourceLine line) {
  return scan(actor_, MathOp::cumsum, values, axis, out, line);
}
Pending<Tile> TLContext::softmax(const Tile& values, Index axis, const Into& out, SourceLine line) {
  return scan(actor_, MathOp::softmax, values, axis, out, line);
}

}  // namespace kernbench
