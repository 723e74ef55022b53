#pragma once

#include <string>
#include <string_view>

#include "kernbench/tl/actor.hpp"

/// The rules of shape and type that several commands share. Each blames the draft `command`'s line.
namespace kernbench::detail {

/// Throws Fault: the command's name, then `problem`.
[[noreturn]] void refuse(const Issued& command, std::string_view problem);
[[noreturn]] void refuse_broadcast(const Issued& command, const View& operand, const View& result);

/// "f16 [32, 64]".
std::string describe(const View& view);

/// `view` with the rows and columns of `wanted`. A row and a column of one length can stand for each other.
View shaped_like(const Issued& command, const View& view, const View& wanted);

/// `operand` stretched over `result`.
inline void broadcast_in_place(const Issued& command, View& operand, const View& result) {
  if (operand.rows == result.rows && operand.cols == result.cols) return;
  if (!operand.stretches_to(result.rows, result.cols)) refuse_broadcast(command, operand, result);
  operand.stretch(result.rows, result.cols);
}
inline View broadcast_over(const Issued& command, View operand, const View& result) {
  broadcast_in_place(command, operand, result);
  return operand;
}

/// The dense layout and type that the element-wise `op` gives the Op's inputs.
View elementwise_result(const Issued& command, MathOp op);

DType result_type(Typing typing, DType operands);

/// Throws Fault if `operand` is a number outside the range of `dtype`.
void require_number_fits(const Issued& command, const View& operand, DType dtype);
/// The same for each number that the element-wise Op computes with. It must fit the tiles beside it, or the `result`.
void require_numbers_fit(const Issued& command, DType result);

void require_apart(const Issued& command, const View& input, const View& result);

/// An element-wise result may replace an input exactly, but not overlap it in any other way.
inline void require_apart_or_same(const Issued& command, const View& input, const View& result) {
  if (input.space != result.space || (input.space == Space::tcm && input.owner != result.owner)) return;
  if (!coincide(input, result)) require_apart(command, input, result);
}

}  // namespace kernbench::detail
