#include "kernbench/kernels/rowwise/pick.hpp"

#include <fmt/format.h>

#include "kernbench/kernels/rowwise/streaming.hpp"
#include "kernbench/runtime/requirements.hpp"

namespace kernbench::rowwise {

Sharding picked_layout(const Sharding& x, const Positions& rows) {
  if (x.shape().rank() != 2 || !inside(rows.span(), {0, x.shape()[0]})) {
    throw InputError(fmt::format("pick_rows needs a matrix with rows {} to {}, got {}", rows.span().first,
                                 rows.span().end() - 1, to_string(x.shape())));
  }
  return x.derive({rows.size(), x.shape()[1]}, [&](const Part& part) {
    Positions held;
    part.rows.for_each_stretch([&](Range stretch, Index /*local*/) { held.append(rows.local(stretch)); });
    return Part{part.pe, held, part.cols, part.term};
  });
}

Task<> pick_rows_kernel(TLContext& tl, TensorRef x, const Positions& rows, TensorRef out) {
  if (out.size() == 0) co_return;
  if (out.whole_shape()[0] != rows.size()) throw InputError("pick_rows needs a row of out for each that it picks");
  const auto body = [&](TLContext& own, Region block) -> Task<> {
    const Tile values = own.empty({block.rows.count, block.cols.count}, x.dtype());
    std::vector<Pending<>> loads;
    const auto source = [&](Index i) {
      const Index row = rows[out.part().rows[block.rows.first + i]];
      const Range held = x.part().rows.local({row, 1});
      if (held.count == 0) throw InputError(fmt::format("pick_rows needs row {} of x, which this PE lacks", row));
      return held.first;
    };
    // Rows that lie together come in one load.
    for (Range run{0, 0}; run.end() < block.rows.count;) {
      run = {run.end(), 1};
      const Index first = source(run.first);
      while (run.end() < block.rows.count && source(run.end()) == first + run.count) ++run.count;
      loads.emplace_back(own.load(x.rows(first, run.count).cols(block.cols), values.rows(run)));
    }
    for (const Pending<>& load : loads) co_await load;
    co_await own.store(block_of(out, block), values);
  };
  co_await for_each_block(tl, out, {size_of(x.dtype())}, body);
}

Result pick_rows(Context& ctx, const Tensor& x, const Positions& rows, const Tensor& out) {
  if (x.dtype() != out.dtype()) {
    throw InputError(fmt::format("pick_rows needs one type, got {} and {}", name_of(x.dtype()), name_of(out.dtype())));
  }
  require_sharding(out, picked_layout(x.sharding(), rows), "pick_rows's out");
  const auto kernel = [rows](TLContext& tl, TensorRef from, TensorRef to) {
    return pick_rows_kernel(tl, from, rows, to);
  };
  const Sharding picks{{x.shape()[0]}, {Part{0, rows}}};
  return ctx.launch_on(out.pes(), "pick_rows", Reuse{Key{picks}}, kernel, x, out);
}

std::vector<double> pick_rows_reference(const HostArray& x, const Positions& rows) {
  std::vector<double> values;
  for (Index i = 0; i < rows.size(); ++i) {
    for (const double value : x.block({rows[i], 1}, {0, x.shape()[1]}).to<double>()) values.push_back(value);
  }
  return values;
}

}  // namespace kernbench::rowwise
