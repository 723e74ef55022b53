#include "kernbench/data/interpreter.hpp"

#include <fmt/format.h>

#include "kernbench/ops/fault.hpp"

namespace kernbench::detail {

bool has_effect(const Op& op) {
  switch (op.type) {
    case OpType::fetch:
    case OpType::read: return false;
    case OpType::dma_read:
    case OpType::dma_write: return op.out.present() && op.in[0].present();
    case OpType::store: return op.out.dtype != op.in[0].dtype || !coincide(op.out, op.in[0]);
    default: return true;
  }
}

Sources Interpreter::sources_of(const Op& op, const Tcm& tcm) {
  Sources sources;
  for (std::size_t i = 0; i < op.in.size(); ++i) {
    const View& view = op.in[i];
    if (!view.present()) continue;
    if (view.space == Space::constant) {
      sources.push_back({view.value(), view.rows, view.cols, view.dtype});
      continue;
    }
    sources.push_back(tcm.matrix(view));
    Source& source = sources[sources.size() - 1];
    const bool element_by_element = op.type == OpType::gemm ? i == 2 : info_of(op.math).form == Form::elementwise;
    if ((element_by_element && coincide(view, op.out)) || !overlap(view, op.out)) continue;
    const Matrix copy = Matrix::dense(copies_[i].room_for<std::byte>(view.bytes()), view.rows, view.cols, view.dtype);
    copy_elements(source.matrix, copy);
    source = copy;
  }
  return sources;
}

void Interpreter::gather(const Op& op, const Tcm& tcm, const Slice& hbm) {
  const View& table = op.in[0];
  const View& list = op.in[1];
  auto* const indices = copies_[1].room_for<std::int32_t>(list.size());
  calculator_.convert(tcm.matrix(list), Matrix::dense(indices, list.rows, list.cols, DType::i32));
  for (Index i = 0; i < list.size(); ++i) {
    if (indices[i] >= 0 && indices[i] < table.rows) continue;
    throw Fault(op, fmt::format("gather index {}, at position {}, is outside a table of {} rows{}", indices[i], i,
                                table.rows, indices[i] == -1 ? " (memory that was never written reads as -1)" : ""));
  }
  const Matrix out = tcm.matrix(op.out);
  for (Index i = 0; i < list.size(); ++i) {
    hbm.read(table.block({indices[i], 1}, {0, table.cols}), out.block(i, 1, 0, out.cols));
  }
}

void Interpreter::apply(const BoundOp& bound) {
  const Op& op = bound.op;
  Tcm& tcm = *bound.tcm;
  if (op.out.space == Space::tcm) tcm.reach(op.out);
  for (const View& view : op.in) {
    if (view.space == Space::tcm) tcm.reach(view);
  }

  const View& first = op.in[0];
  const auto payload_like = [&](const View& tile) {
    return Matrix::dense(bound.payload->room_for<std::byte>(tile.bytes()), tile.rows, tile.cols, tile.dtype);
  };
  switch (op.type) {
    case OpType::dma_read:
      if (op.in[1].present()) return gather(op, tcm, *bound.hbm);
      bound.hbm->read(first, tcm.matrix(op.out));
      if (op.fan_out > 0) copy_elements(tcm.matrix(op.out), payload_like(op.out));
      return;
    case OpType::dma_write: return bound.hbm->write(op.out, tcm.matrix(first));
    case OpType::gemm: return calculator_.multiply(sources_of(op, tcm), tcm.matrix(op.out));
    case OpType::store: return calculator_.convert(sources_of(op, tcm)[0], tcm.matrix(op.out));
    case OpType::math:
      if (info_of(op.math).form == Form::elementwise) {
        return calculator_.elementwise(op.math, sources_of(op, tcm), tcm.matrix(op.out));
      }
      return calculator_.along_rows(op.math, sources_of(op, tcm)[0], tcm.matrix(op.out));
    case OpType::ipcq_copy: return copy_elements(tcm.matrix(first), payload_like(first));
    // The room is there already, unless the send failed for lack of it.
    case OpType::ipcq_recv: return copy_elements(payload_like(op.out), tcm.matrix(op.out));
    case OpType::fetch:
    case OpType::read: return;
  }
}

}  // namespace kernbench::detail
