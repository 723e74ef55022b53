#include "kernbench/hardware/cost_model.hpp"

#include <cmath>

namespace kernbench {

CostModel::CostModel(const Topology& topology) : pe_(topology.pe) {
  // Up to a second, the division's error is far below a picosecond, and from_ns takes it for noise.
  constexpr double longest = 1e12;
  const double period = 1000 / pe_.clock_ghz;
  if (period >= 1 && period <= longest && period == std::floor(period)) {
    period_ = Duration{static_cast<Index>(period)};
    whole_cycles_ = static_cast<Index>(longest / period);
  }
}

Duration CostModel::issue() const { return cycles(pe_.cpu.issue_cycles); }
Duration CostModel::dma_setup() const { return cycles(pe_.dma.setup_cycles); }
Duration CostModel::ipcq_setup() const { return cycles(pe_.ipcq.setup_cycles); }
Duration CostModel::tcm_read(Bytes bytes) const { return transfer_time(bytes, pe_.tcm.read_gb_s); }
Duration CostModel::tcm_write(Bytes bytes) const { return transfer_time(bytes, pe_.tcm.write_gb_s); }

Duration CostModel::gemm(const GemmShape& shape) const {
  const GemmConfig& array = pe_.gemm;
  const Index folds = ceil_div(shape.m, array.rows) * ceil_div(shape.n, array.cols);
  const Index fill_and_drain = array.fold_cycles * array.folds_along(shape.k);
  return cycles(folds * (ceil_div(shape.k * shape.element_bytes, 2 * array.depth) + fill_and_drain));
}

Duration CostModel::math(MathOp op, Index elements) const {
  const MathOpInfo& info = info_of(op);
  const Index cost = info.plain + info.transcendental * pe_.math.transcendental_cycles;
  return cycles(pe_.math.setup_cycles + ceil_div(elements, pe_.math.lanes) * cost);
}

double CostModel::peak_flops_per_ns(DType dtype) const {
  const auto multiply_adds = static_cast<double>(pe_.gemm.rows * pe_.gemm.cols * pe_.gemm.depth);
  return 2 * multiply_adds * (2.0 / static_cast<double>(size_of(dtype))) * pe_.clock_ghz;
}

}  // namespace kernbench
