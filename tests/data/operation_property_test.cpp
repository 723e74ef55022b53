// Every operation of the language, on every type, against the scalar reference: through kernels, as users reach them.
#include "scalar_reference.hpp"
#include "support/kernels.hpp"

namespace kernbench::test {
namespace {

using Tiles = std::vector<Tile>;
using Call = std::function<Pending<Tile>(TLContext&, const Tiles&, DType out)>;

/// Loads `grid` as a dense, a transposed or a strided view.
Task<Tile> load_as_view(TLContext& tl, TensorRef dense, Index form) {
  const Tile tile = co_await tl.load(dense);
  if (form == 0) co_return tile;
  const Index rows = dense.shape()[0];
  const Index cols = dense.shape()[1];
  const Tile view = form == 1 ? tl.empty({cols, rows}, dense.dtype()).trans()
                              : tl.empty({rows + 2, 2 * cols + 1}, dense.dtype()).rows(1, rows).slice(1, {1, cols}, 2);
  co_await tl.copy_to(view, tile);
  co_return view;
}

class OperationTrial {
 public:
  explicit OperationTrial(std::uint64_t seed) : random_(seed) {}

  Index size() { return random_.below(3) == 0 ? random_.between(1, 3) : random_.between(4, 37); }
  Index or_one(Index size) { return random_.below(4) == 0 ? 1 : size; }
  DType dtype() { return all_dtypes.at(random_.below(std::ssize(all_dtypes))); }
  Grid grid(Index rows, Index cols, DType type) {
    return random_grid(random_, rows, cols, type, random_.below(2) == 0);
  }

  std::string mismatch(const std::vector<Grid>& in, const Call& call, const std::vector<Expected>& expected,
                       DType out) {
    std::vector<Tensor> tensors;
    tensors.reserve(in.size());
    for (const Grid& one : in) tensors.push_back(ctx_.from_host(one.values, {one.rows, one.cols}, one.dtype, on_pe0));
    std::vector<double> got;
    ctx_.launch_on({0}, "operation", [&](TLContext& tl) -> Task<> {
      Tiles tiles;
      for (const Tensor& tensor : tensors) {
        const Tile tile = co_await load_as_view(tl, tensor.on(0), random_.below(3));
        tiles.push_back(tile);
      }
      const Tile result = co_await call(tl, tiles, out);
      got = co_await tl.read_all(result);
    });
    return first_mismatch(got, expected, out);
  }

 private:
  Random random_;
  Context ctx_{default_topology(), {.sanitize = true}};
};

#define KERNBENCH_TILES_1 in[0]
#define KERNBENCH_TILES_2 in[0], in[1]
#define KERNBENCH_TILES_3 in[0], in[1], in[2]
#define KERNBENCH_CALL(name, operands, ...) \
  {MathOp::name, [](TLContext& tl, const Tiles& in, DType out) { return tl.name(KERNBENCH_TILES_##operands, out); }},

const std::vector<std::pair<MathOp, Call>> elementwise_calls{
    KERNBENCH_LANGUAGE_OPS(KERNBENCH_CALL)  // And a cast.
    {MathOp::copy, [](TLContext& tl, const Tiles& in, DType out) { return tl.cast(in[0], out); }}};

Pending<Tile> along(TLContext& tl, MathOp op, const Tile& tile, Index axis, DType out) {
  switch (op) {
    case MathOp::sum: return tl.sum(tile, axis, out);
    case MathOp::max: return tl.max(tile, axis, out);
    case MathOp::min: return tl.min(tile, axis, out);
    case MathOp::argmax: return tl.argmax(tile, axis, out);
    case MathOp::argmin: return tl.argmin(tile, axis, out);
    case MathOp::cumsum: return tl.cumsum(tile, axis, out);
    default: return tl.softmax(tile, axis, out);
  }
}

TEST_CASE("element-wise operations match the scalar reference on every type, view and broadcast") {
  OperationTrial trial{1};
  for (const auto& entry : elementwise_calls) {
    const MathOpInfo& info = info_of(entry.first);
    for (const DType type : all_dtypes) {
      for (const bool mixed : {false, true, true}) {
        const Index rows = trial.size();
        const Index cols = trial.size();
        std::vector<Grid> in{trial.grid(rows, cols, type)};
        while (std::ssize(in) < info.operands) {
          in.push_back(trial.grid(trial.or_one(rows), trial.or_one(cols), mixed ? trial.dtype() : type));
        }
        const DType out = mixed ? trial.dtype() : type;
        INFO(info.name, " of ", name_of(type), " and ", name_of(in.back().dtype));
        CHECK(trial.mismatch(in, entry.second, expect_elementwise(entry.first, in, rows, cols), out) == "");
      }
    }
  }
}

TEST_CASE("operations along an axis match the scalar reference on every type and view") {
  OperationTrial trial{2};
  for (const MathOp op :
       {MathOp::sum, MathOp::max, MathOp::min, MathOp::argmax, MathOp::argmin, MathOp::cumsum, MathOp::softmax}) {
    for (const DType type : all_dtypes) {
      for (const Index axis : {0, 1, 0, 1}) {
        const Grid in = trial.grid(trial.size(), trial.size(), type);
        const std::vector<Expected> by_rows = expect_along_rows(op, axis == 1 ? in : in.transposed());
        std::vector<Expected> expected = by_rows;
        if (axis == 0 && info_of(op).form == Form::scan) {
          for (Index i = 0; i < in.rows * in.cols; ++i) expected[i] = by_rows[i % in.cols * in.rows + i / in.cols];
        }
        const auto call = [&](TLContext& tl, const Tiles& tiles, DType out) {
          return along(tl, op, tiles[0], axis, out);
        };
        INFO(info_of(op).name, " of ", name_of(type), " along ", axis);
        CHECK(trial.mismatch({in}, call, expected, trial.dtype()) == "");
      }
    }
  }
}

TEST_CASE("dot matches the scalar reference on every pair of types, with and without an accumulator") {
  OperationTrial trial{3};
  const auto dot = [](TLContext& tl, const Tiles& in, DType out) {
    return tl.dot(in[0], in[1], {.acc = in.size() == 3 ? in[2] : Tile{}, .out = out});
  };
  for (const DType left : all_dtypes) {
    for (const DType right : all_dtypes) {
      const auto [m, n, k] = std::array{trial.size(), trial.size(), trial.size()};
      std::vector<Grid> in{trial.grid(m, k, left), trial.grid(k, n, right)};
      INFO(name_of(left), " by ", name_of(right));
      CHECK(trial.mismatch(in, dot, expect_product(in), trial.dtype()) == "");
      in.push_back(trial.grid(m, n, is_integer(left) && is_integer(right) ? DType::i32 : DType::f32));
      CHECK(trial.mismatch(in, dot, expect_product(in), trial.dtype()) == "");
    }
  }
}

}  // namespace
}  // namespace kernbench::test
