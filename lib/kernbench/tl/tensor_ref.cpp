#include "kernbench/tl/tensor_ref.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "kernbench/ops/fault.hpp"

namespace kernbench {
namespace {

View shard_view(const detail::TensorInfo& tensor, PeId pe) {
  if (const Part* part = tensor.sharding.part_of(pe)) return tensor.view_of(*part);
  const View& any = tensor.views.front();
  return any.rank == 2 ? any.block({0, 0}, {0, any.cols}) : any.block({0, 1}, {0, 0});
}

const Part& held_part(const detail::TensorInfo& tensor, PeId pe, SourceLine line) {
  if (const Part* part = tensor.sharding.part_of(pe)) return *part;
  throw Fault(line, fmt::format("tensor '{}' has no shard on PE {}", tensor.name, pe));
}

}  // namespace

TensorRef::TensorRef(const detail::TensorInfo& tensor, PeId pe)
    : Viewable(shard_view(tensor, pe)), tensor_(tensor.anchor.handle()), pe_(pe) {}

const detail::TensorInfo& TensorRef::info(SourceLine line) const {
  if (const detail::TensorInfo* tensor = tensor_.get()) return *tensor;
  throw Fault(line, tensor_.id == 0 ? "a reference to a raw address has no shards on other PEs"
                                    : std::string("this refers to ") + detail::tensor_is_gone);
}

TensorRef TensorRef::on(PeId pe, SourceLine line) const {
  const detail::TensorInfo& tensor = info(line);
  return {tensor, held_part(tensor, pe, line).pe};
}

const Part& TensorRef::part(SourceLine line) const {
  const detail::TensorInfo& tensor = info(line);
  const Part& part = held_part(tensor, pe_, line);
  if (const View& whole = tensor.view_of(part); view().rank != whole.rank || !coincide(view(), whole)) {
    throw Fault(line, fmt::format("this needs a PE's whole shard of tensor '{}', and was given a view of it; take the "
                                  "view of the Tensor, on the host",
                                  tensor.name));
  }
  return part;
}

Shape TensorRef::whole_shape(SourceLine line) const { return tensor_.id == 0 ? shape() : sharding(line).shape(); }

Index TensorRef::offset(Index axis, SourceLine line) const {
  if (tensor_.id == 0) return 0;
  const detail::TensorInfo& tensor = info(line);
  const Part* part = tensor.sharding.part_of(pe_);
  if (part == nullptr) return 0;
  const View& whole = tensor.view_of(*part);
  const Index element = (address().offset() - whole.address.offset()) / size_of(dtype());
  const Index pitch = whole.rank < 2 ? 1 : std::max<Index>(tensor.transposed ? whole.col_stride : whole.row_stride, 1);
  const Index local = (axis == 0) != tensor.transposed ? element / pitch : element % pitch;
  const Positions& held = axis == 0 ? part->rows : part->cols;
  return local < held.size() ? held[local] : held.span().end();
}

}  // namespace kernbench
