// The kernel language's loads and stores.
#include <fmt/format.h>

#include "kernbench/ops/fault.hpp"
#include "kernbench/tl/checks.hpp"
#include "kernbench/tl/tl_context.hpp"

namespace kernbench {
namespace {

/// `tile` in the shape of `in_hbm`.
View dma_side(const detail::Issued& command, const View& tile, const View& in_hbm) {
  if (tile.dtype != in_hbm.dtype) {
    detail::refuse(command, fmt::format("does not convert, but the tile is {} and the data in HBM {}; use tl.cast",
                                        name_of(tile.dtype), name_of(in_hbm.dtype)));
  }
  return detail::shaped_like(command, tile, in_hbm);
}

Pending<Tile> issue_load(detail::Actor& actor, detail::Issued& command, const TensorRef& from, const Into& out) {
  actor.require_reference(command, from);
  const Tile result = actor.destination(command, out, from.view().packed());
  command.op.in[0] = from.view();
  command.op.out = dma_side(command, result.view(), from.view());
  return Pending<Tile>{actor.issue(command), result};
}

}  // namespace

TensorRef TLContext::ref(PhysAddr address, const Shape& shape, DType dtype, SourceLine line) const {
  const Bytes bytes = detail::checked_size(shape, line) * size_of(dtype);
  blaming(line, [&] { require_inside(topology(), Space::hbm, address, bytes); });
  return TensorRef{View::dense(Space::hbm, address, shape, dtype)};
}

Pending<Tile> TLContext::load(const TensorRef& from, const Into& out, SourceLine line) {
  detail::Issued& command = actor_.draft("load", OpType::dma_read, line);
  return issue_load(actor_, command, from, out);
}

Pending<Tile> TLContext::load(const TensorRef& from, const Port& to, const Into& out, SourceLine line) {
  detail::Issued& command = actor_.draft("load", OpType::dma_read, line);
  actor_.address_multicast(command, to);
  return issue_load(actor_, command, from, out);
}

Pending<Tile> TLContext::load(PhysAddr address, const Shape& shape, DType dtype, const Into& out, SourceLine line) {
  return load(ref(address, shape, dtype, line), out, line);
}

Pending<Tile> TLContext::gather(const TensorRef& table, const Tile& indices, const Into& out, SourceLine line) {
  detail::Issued& command = actor_.draft("gather", OpType::dma_read, line);
  actor_.require_reference(command, table);
  actor_.require_tile(command, indices);
  const View& picks = indices.view();
  if (!is_integer(picks.dtype) || (picks.rows != 1 && picks.cols != 1)) {
    detail::refuse(command, fmt::format("needs a vector of integers as indices, got {}", detail::describe(picks)));
  }
  // A vector's rows are its elements.
  const bool vector = table.view().rank < 2;
  const View rows = vector ? table.view().transposed() : table.view();
  const View gathered = View::dense(Space::hbm, {}, picks.size(), rows.cols, rows.dtype);
  const Tile result =
      actor_.destination(command, out, vector ? View::dense(Space::tcm, {}, {picks.size()}, rows.dtype) : gathered);
  command.op.in[0] = rows;
  command.op.in[1] = picks.rows == 1 ? picks : picks.transposed();
  command.op.out = dma_side(command, result.view(), gathered);
  detail::require_apart(command, picks, result.view());
  return Pending<Tile>{actor_.issue(command), result};
}

Pending<> TLContext::store(const TensorRef& to, const Tile& values, SourceLine line) {
  detail::Issued& command = actor_.draft("store", OpType::dma_write, line);
  actor_.require_reference(command, to);
  actor_.require_tile(command, values);
  if (to.view().repeats()) detail::refuse(command, "cannot write to a broadcast view");
  command.op.out = to.view();
  command.op.in[0] = dma_side(command, values.view(), to.view());
  return Pending<>{actor_.issue(command)};
}

Pending<> TLContext::store(PhysAddr address, const Tile& values, SourceLine line) {
  return store(ref(address, values.shape(), values.dtype(), line), values, line);
}

}  // namespace kernbench
