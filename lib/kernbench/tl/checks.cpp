#include "kernbench/tl/checks.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "kernbench/ops/fault.hpp"

namespace kernbench::detail {
namespace {

/// A real type beats an integer, and then the wider wins. f16 with bf16 gives f32, which holds both.
DType promoted(DType a, DType b) {
  if (a == b) return a;
  if (is_integer(a) != is_integer(b)) return is_integer(a) ? b : a;
  if (size_of(a) == size_of(b)) return DType::f32;
  return size_of(a) > size_of(b) ? a : b;
}

/// A number takes the type of the tiles beside it, unless it is real and they are integers.
DType promoted(const View* first, const View* end) {
  std::optional<DType> tiles;
  bool real_number = false;
  for (const View* view = first; view != end; ++view) {
    if (view->space == Space::constant) {
      real_number = real_number || !is_integer(view->dtype);
    } else {
      tiles = promoted(tiles.value_or(view->dtype), view->dtype);
    }
  }
  const DType dtype = tiles.value_or(DType::i32);
  return real_number && is_integer(dtype) ? DType::f32 : dtype;
}

}  // namespace

void refuse(const Issued& command, std::string_view problem) {
  throw Fault(command.op.line, fmt::format("{} {}", command.name, problem));
}

std::string describe(const View& view) { return fmt::format("{} {}", name_of(view.dtype), to_string(view.shape())); }

View shaped_like(const Issued& command, const View& view, const View& wanted) {
  if (view.rows == wanted.rows && view.cols == wanted.cols) return view;
  if (view.rows == wanted.cols && view.cols == wanted.rows && (view.rows == 1 || view.cols == 1))
    return view.transposed();
  refuse(command, fmt::format("needs a tile of shape {}, got {}", to_string(wanted.shape()), to_string(view.shape())));
}

void refuse_broadcast(const Issued& command, const View& operand, const View& result) {
  refuse(command, fmt::format("cannot broadcast {} to the result's shape, {}", to_string(operand.shape()),
                              to_string(result.shape())));
}

View elementwise_result(const Issued& command, MathOp op) {
  const MathOpInfo& info = info_of(op);
  const View* const first = command.op.in.data();
  const View* const end = first + info.operands;
  View result = first->packed();
  for (const View* next = first + 1; next < end; ++next) {
    const Index rows = result.rows == 1 ? next->rows : result.rows;
    const Index cols = result.cols == 1 ? next->cols : result.cols;
    if (!next->stretches_to(rows, cols)) {
      refuse(command, fmt::format("cannot broadcast {} with {}; a reduction keeps its axis with `{{1, keep_dims}}`",
                                  to_string(result.shape()), to_string(next->shape())));
    }
    result.rows = rows;
    result.row_stride = result.cols = cols;
    result.rank = std::max(result.rank, next->rank);
  }
  result.dtype = result_type(info.typing, promoted(info.typing == Typing::select ? first + 1 : first, end));
  return result;
}

DType result_type(Typing typing, DType operands) {
  switch (typing) {
    case Typing::real: return is_integer(operands) ? DType::f32 : operands;
    case Typing::compare: return DType::i8;
    case Typing::widen: return is_integer(operands) ? DType::i32 : operands;
    case Typing::position: return DType::i32;
    default: return operands;
  }
}

void require_number_fits(const Issued& command, const View& operand, DType dtype) {
  if (operand.space != Space::constant || in_range_of(dtype, operand.value())) return;
  const double largest = largest_of(dtype);
  refuse(command, fmt::format("was given {}, which {} cannot hold: its range is {:.10g} to {:.10g}; use a wider type{}",
                              operand.value(), name_of(dtype), is_integer(dtype) ? -largest - 1 : -largest, largest,
                              is_integer(dtype) ? "" : ", or an infinity for a mask"));
}

void require_numbers_fit(const Issued& command, DType result) {
  const MathOpInfo& info = info_of(command.op.math);
  const View* const first = command.op.in.data() + (info.typing == Typing::select ? 1 : 0);
  const View* const end = command.op.in.data() + info.operands;
  for (const View* number = first; number != end; ++number) {
    if (number->space != Space::constant || std::abs(number->value()) <= largest_of(DType::i8)) continue;
    // A comparison's result holds only its answer.
    const DType taken = info.typing == Typing::compare ? promoted(first, end) : result;
    const auto holds_it = [&](const View& tile) {
      return tile.space != Space::constant && in_range_of(tile.dtype, number->value());
    };
    if (std::none_of(first, end, holds_it)) require_number_fits(command, *number, taken);
  }
}

void require_apart(const Issued& command, const View& input, const View& result) {
  if ((input.space == Space::tcm && input.owner != result.owner) || !overlap(input, result)) return;
  refuse(command, "would overwrite an operand while it still reads it; give it another destination");
}

}  // namespace kernbench::detail
