#include "kernbench/kernels/gemm/reference.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "kernbench/data/reference_math.hpp"
#include "kernbench/data/verify.hpp"

namespace kernbench::gemm {
namespace {

/// The epilogue's operands, for one element of the output.
struct Elements {
  double bias = 0;
  double scale = 1;
  double residual = 0;
};

double apply_scope(const Epilogue& epilogue, Scope scope, double x, Elements in) {
  for (const EpilogueOp& op : epilogue) {
    if (op.scope != scope) continue;
    const auto number_or = [&](double element) {
      return op.operand.view.present() ? op.operand.view.value() : element;
    };
    switch (op.op) {
      case MathOp::bias: x += number_or(in.bias); break;
      case MathOp::residual: x += number_or(in.residual); break;
      case MathOp::dequant:
      case MathOp::scale: x *= number_or(in.scale); break;
      case MathOp::relu: x = std::max(x, 0.0); break;
      case MathOp::gelu: x *= 0.5 * std::erfc(-x / std::sqrt(2.0)); break;
      case MathOp::silu: x /= 1 + std::exp(-x); break;
      default: throw InputError("the GEMM reference has no epilogue op '" + std::string(info_of(op.op).name) + "'");
    }
  }
  return x;
}

/// The sum of squares of each column of a matrix.
std::vector<double> squares_by_column(const std::vector<double>& matrix, Index cols) {
  std::vector<double> squares(cols);
  for (const Range row : blocks(std::ssize(matrix), std::max<Index>(cols, 1))) {
    for (Index col = 0; col < cols; ++col) squares[col] += matrix[row.first + col] * matrix[row.first + col];
  }
  return squares;
}

}  // namespace

Expected::Expected(const Operands<HostArray>& in, const Epilogue& epilogue, Index threads) : depth(in.a.shape()[1]) {
  const Index m = in.a.shape()[0];
  const Index n = in.b.shape()[1];
  const std::vector<double> b = in.b.to<double>();
  const std::vector<double> bias = in.bias.to<double>();
  const std::vector<double> scale = in.scale.to<double>();
  const std::vector<double> residual = in.residual.to<double>();
  const auto element = [](const std::vector<double>& values, Index i) { return values.empty() ? 0 : values[i]; };
  const auto scaled = [&](double x, Index group, Index col) {
    return apply_scope(epilogue, Scope::k_tile, x, {.scale = element(scale, group * n + col)});
  };
  const Index group_size = group_size_of(epilogue, depth, scale.empty() ? 1 : in.scale.shape()[0]);
  const Blocks groups = blocks(depth, group_size);
  std::vector<double> squares_of_b(depth);
  for (Index k = 0; k < depth; ++k) {
    for (Index col = 0; col < n; ++col) squares_of_b[k] += std::pow(scaled(b[k * n + col], k / group_size, col), 2);
  }

  const Blocks row_blocks = blocks(m, 128);
  output.resize(m * n);
  std::vector<double> squared_shifts(row_blocks.size());
  parallel_for(row_blocks.size(), threads, [&](Index block) {
    const Range rows = row_blocks[block];
    double* sums = output.data() + rows.first * n;
    std::vector<double> product(rows.count * n);
    double squared_terms = 0;
    for (Index group = 0; group < groups.size(); ++group) {
      const Range some = groups[group];
      const std::vector<double> a = in.a.block(rows, some).to<double>();
      multiply_f64(a.data(), b.data() + some.first * n, product.data(), rows.count, n, some.count);
      for (Index i = 0; i < rows.count * n; ++i) sums[i] += scaled(product[i], group, i % n);
      const std::vector<double> squares_of_a = squares_by_column(a, some.count);
      squared_terms += std::inner_product(squares_of_a.begin(), squares_of_a.end(), &squares_of_b[some.first], 0.0);
    }
    // Partial sums wander as far as the root of their terms' squares, however small the whole sum turns out.
    const double wander = std::sqrt(squared_terms / static_cast<double>(rows.count * n));
    double squares = 0;
    for (Index i = 0; i < rows.count * n; ++i) {
      const Elements operands{element(bias, i % n), element(scale, i % n), element(residual, rows.first * n + i)};
      const double rounded = sums[i] + std::numeric_limits<float>::epsilon() * std::max(wander, std::abs(sums[i]));
      sums[i] = apply_scope(epilogue, Scope::output_tile, sums[i], operands);
      squares += std::pow(apply_scope(epilogue, Scope::output_tile, rounded, operands) - sums[i], 2);
    }
    squared_shifts[block] = squares;
  });
  const double ratio = std::reduce(squared_shifts.begin(), squared_shifts.end()) /
                       std::inner_product(output.begin(), output.end(), output.begin(), 0.0);
  if (std::isfinite(ratio)) error_of_one_rounding = std::sqrt(ratio);
}

// A term is rounded with the rest of its step, and then once for each later step. Such errors add up as a random walk.
double Expected::tolerance(DType dtype, Index step) const {
  // Past this, a wider tolerance would pass anything.
  constexpr double widest = 1e-2;
  step = std::clamp<Index>(step, 1, std::max<Index>(depth, 1));
  const auto roundings = static_cast<double>(step + ceil_div(depth, step));
  return std::max(tolerance_of(dtype), std::min(widest, error_of_one_rounding * std::sqrt(roundings)));
}

std::vector<double> reference(const Operands<HostArray>& in, const Epilogue& epilogue, Index threads) {
  return Expected{in, epilogue, threads}.output;
}

}  // namespace kernbench::gemm
