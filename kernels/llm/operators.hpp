#pragma once

#include <functional>

#include "kernbench/kernels/attention/attend.hpp"
#include "kernbench/kernels/gemm/weights.hpp"
#include "kernbench/kernels/moe/experts.hpp"
#include "kernbench/kernels/moe/route.hpp"
#include "kernbench/kernels/moe/rows.hpp"
#include "kernbench/kernels/reshard/reshard.hpp"
#include "kernbench/kernels/rowwise/argmax.hpp"
#include "kernbench/kernels/rowwise/elementwise.hpp"
#include "kernbench/kernels/rowwise/embedding.hpp"
#include "kernbench/kernels/rowwise/pick.hpp"
#include "kernbench/kernels/rowwise/rope.hpp"
#include "kernbench/kernels/rowwise/split_norm.hpp"

namespace kernbench::llm {

/// The launches that a Step calls. Replace one with your own, which gets the operands as the stock one needs them.
struct Operators {
  template <class... Args>
  using Launch = std::function<Result(Context&, const Args&...)>;

  Launch<Tensor, Tensor, Tensor, double> embed = rowwise::embed;
  Launch<Tensor, Tensor, Tensor, rowwise::Norm> rms_norm = rowwise::rms_norm;
  Launch<Tensor, Tensor, Tensor, rowwise::Norm> split_rms_norm = rowwise::split_rms_norm;
  Launch<gemm::Tensors, gemm::Settings> gemm = gemm::launch;
  /// In place of `gemm`, for weights with scales.
  Launch<Tensor, gemm::Weights, Tensor> quantised_gemm = gemm::linear;
  Launch<Tensor, Tensor, Tensor, gemm::PerHead> per_head = gemm::per_head;
  Launch<Tensor, Tensor, Tensor, Tensor, rowwise::Rope> rope = rowwise::rope;
  std::function<Result(Context&, const attention::StepPlan&, attention::KvCache&, const Tensor& q, const Tensor& k,
                       const Tensor& v, const Tensor& out, const Tensor& sinks)>
      attention = [](Context& ctx, const attention::StepPlan& plan, attention::KvCache& cache, const auto&... tensors) {
        return attention::launch(ctx, plan, cache, tensors...);
      };
  std::function<Result(Context&, const attention::StepPlan&, attention::KvCache&, const Tensor& k, const Tensor& v)>
      append = attention::append;
  Launch<Tensor, Tensor, Tensor, rowwise::Activation> gate = rowwise::gate;
  Launch<Tensor, Tensor, Tensor> add = rowwise::add;
  Launch<Tensor, Tensor, rowwise::Conversion> convert = rowwise::convert;
  Launch<Tensor, Positions, Tensor> pick_rows = rowwise::pick_rows;
  Launch<Tensor, Tensor> argmax = rowwise::argmax;
  Launch<moe::Sizes, moe::RouteOperands> route = moe::route;
  Launch<moe::Plan, Index, Tensor, Tensor, Tensor> take_rows = moe::take_rows;
  Launch<moe::Plan, moe::Matrix, Tensor, gemm::Weights, Tensor> experts = moe::multiply;
  Launch<moe::Plan, Index, Tensor, Tensor, Tensor> sum_rows = moe::sum_rows;
  Launch<Tensor, Tensor, ReshardPlan> reshard = [](Context& ctx, const auto&... arguments) {
    return kernbench::reshard(ctx, arguments...);
  };
};

}  // namespace kernbench::llm
