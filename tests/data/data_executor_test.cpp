#include <deque>

#include "kernbench/base/random.hpp"
#include "kernbench/data/data_executor.hpp"
#include "kernbench/ops/fault.hpp"
#include "support/check.hpp"

namespace kernbench::test {
namespace {

View row_in(Space space, Index pe, Bytes offset, Index count, DType dtype = DType::i32) {
  return View::dense(space, {{0, 0, pe}, offset}, 1, count, dtype);
}

/// Random loads, stores, messages and arithmetic among a few PEs, and their effect worked out one by one.
/// Each PE has 8 cells of 4 integers in its TCM, and 8 in its slice, a page or so apart.
class RandomTraffic {
 public:
  static constexpr Index pes = 6;
  static constexpr Index cells = 8;
  using Cell = std::array<std::uint32_t, 4>;

  /// One access to HBM in `locality` goes to another PE's slice.
  RandomTraffic(std::uint64_t seed, Index count, Index locality) : random_(seed) {
    for (Index pe = 0; pe < pes; ++pe) {
      for (Index cell = 0; cell < cells; ++cell) {
        for (std::uint32_t& value : model(Space::tcm, pe, cell)) value = static_cast<std::uint32_t>(random_.next());
        model(Space::hbm, pe, cell) = model(Space::tcm, 0, cell);
      }
    }
    before = contents();
    // The slices start as replicas, so that threads also meet in shared pages.
    for (Index pe = 1; pe < pes; ++pe) {
      before.share(view(Space::hbm, 0, 0).address, view(Space::hbm, pe, 0).address, 1 * mib);
    }
    while (std::ssize(ops) < count) add_op(locality);
    after = contents();
  }

  std::vector<Op> ops;
  MemoryStore before;
  MemoryStore after;

 private:
  static View view(Space space, Index pe, Index cell) {
    return row_in(space, pe, cell * (space == Space::hbm ? 32 * kib - 4 : 16), 4);
  }
  Cell& model(Space space, Index pe, Index cell) {
    return model_.at(static_cast<std::size_t>(((space == Space::hbm ? pes : 0) + pe) * cells + cell));
  }

  MemoryStore contents() {
    MemoryStore memory;
    for (const Space space : {Space::tcm, Space::hbm}) {
      for (Index i = 0; i < pes * cells; ++i) {
        const Cell& cell = model(space, i / cells, i % cells);
        memory.write(space, view(space, i / cells, i % cells).address,
                     HostArray::of(std::vector<std::int32_t>(cell.begin(), cell.end()), 4, DType::i32));
      }
    }
    return memory;
  }

  void add_op(Index locality) {
    const Index pe = random_.below(pes);
    const Index slice = random_.below(locality) == 0 ? random_.below(pes) : pe;
    const Index near = random_.below(cells);
    const Index far = random_.below(cells);
    const View tile = view(Space::tcm, pe, near);
    Cell& cell = model(Space::tcm, pe, near);
    const Index choice = random_.below(8);
    if (choice == 0) {
      ops.push_back({.type = OpType::dma_read, .out = tile, .in = {view(Space::hbm, slice, far)}});
      cell = model(Space::hbm, slice, far);
    } else if (choice == 1) {
      ops.push_back({.type = OpType::dma_write, .out = view(Space::hbm, slice, far), .in = {tile}});
      model(Space::hbm, slice, far) = cell;
    } else if (choice == 2 && slice != pe) {
      ops.push_back({.type = OpType::ipcq_copy, .out = {}, .in = {tile}, .message = ops.size() + 1});
      under_way_.emplace_back(ops.size(), cell);
    } else if (choice == 3 && !under_way_.empty()) {
      ops.push_back({.type = OpType::ipcq_recv, .out = tile, .in = {}, .message = under_way_.front().first});
      cell = under_way_.front().second;
      under_way_.pop_front();
    } else {
      // An odd factor loses no bits, so one Op out of order shows in the end.
      const View three = View::constant(3, DType::i32).stretched(1, 4);
      const Index other = (near + 1 + far % (cells - 1)) % cells;
      ops.push_back({.math = MathOp::fma, .out = tile, .in = {tile, three, view(Space::tcm, pe, other)}});
      for (std::size_t i = 0; i < cell.size(); ++i) cell[i] = cell[i] * 3 + model(Space::tcm, pe, other)[i];
    }
  }

  Random random_;
  std::array<Cell, 2 * pes * cells> model_{};
  std::deque<std::pair<CommandId, Cell>> under_way_;
};

TEST_CASE("any number of threads gives the memory that applying Ops one by one does") {
  for (const auto& [count, locality] : {std::pair{300, 1}, {3000, 3}, {40'000, 2}, {40'000, 200}}) {
    const RandomTraffic traffic(static_cast<std::uint64_t>(locality), count, locality);
    for (const Index threads : {1, 2, 5}) {
      CAPTURE(threads);
      MemoryStore memory = traffic.before.snapshot();
      DataExecutor executor(memory, threads);
      for (const Op& op : traffic.ops) executor.on_op(op);
      executor.finish();
      CHECK(memory == traffic.after);
    }
  }
}

TEST_CASE("strided and transposed views move between HBM and TCM element by element") {
  MemoryStore memory;
  const View matrix = View::dense(Space::hbm, {{0, 0, 1}, 64 * kib - 10}, 3, 4, DType::f16);
  memory.write(Space::hbm, matrix.address,
               HostArray::of(std::vector<float>{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11}, 12, DType::f16));
  const View tile = View::dense(Space::tcm, {{0, 0, 0}, 2}, 2, 3, DType::f16);
  DataExecutor executor(memory);
  executor.on_op({.type = OpType::dma_read, .out = tile, .in = {matrix.block({0, 3}, {1, 2}).transposed()}});
  CHECK(executor.values_of(tile) == std::vector<double>{1, 5, 9, 2, 6, 10});
  executor.on_op({.type = OpType::dma_write, .out = matrix.block({1, 2}, {1, 3}), .in = {tile}});
  CHECK(executor.values_of(matrix) == std::vector<double>{0, 1, 2, 3, 4, 1, 5, 9, 8, 2, 6, 10});
}

TEST_CASE("a gather outside its table changes nothing, and the earliest is reported on any number of threads") {
  for (const Index threads : {1, 3}) {
    MemoryStore memory;
    const View table = View::dense(Space::hbm, {}, 3, 1, DType::i32);
    memory.write(Space::hbm, table.address, HostArray::of(std::vector<float>{10, 11, 12}, 3, DType::i32));
    const std::array<std::vector<float>, 3> indices{{{2, 0}, {1, -1}, {0, 3}}};
    const auto gather = [&](Index pe) -> Op {
      return {.type = OpType::dma_read,
              .out = row_in(Space::tcm, pe, 64, 2).transposed(),
              .in = {table, row_in(Space::tcm, pe, 0, 2)}};
    };
    for (Index pe = 0; pe < 3; ++pe) {
      memory.write(Space::tcm, {{0, 0, pe}, 0}, HostArray::of(indices.at(static_cast<std::size_t>(pe)), 2, DType::i32));
    }
    DataExecutor executor(memory, threads);
    for (const Index pe : {0, 2, 1}) executor.on_op(gather(pe));
    CHECK(error_of<Fault>([&] { executor.finish(); }) == "gather index 3, at position 1, is outside a table of 3 rows");
    CHECK(executor.values_of(gather(0).out) == std::vector<double>{12, 10});
    CHECK(executor.values_of(gather(2).out) == std::vector<double>{-1, -1});

    executor.on_op(gather(1));
    CHECK(error_of<Fault>([&] { executor.values_of(table); }) == Has{"(memory that was never written reads as -1)"});
    executor.on_op(gather(1));
    executor.abandon();
    CHECK_NOTHROW(executor.finish());
  }
}

TEST_CASE("a receive needs its send, which an abandoned launch forgets") {
  MemoryStore memory;
  DataExecutor executor(memory);
  executor.on_op({.type = OpType::ipcq_copy, .out = {}, .in = {row_in(Space::tcm, 0, 0, 4)}, .message = 9});
  executor.abandon();
  const Op receive{.type = OpType::ipcq_recv, .out = row_in(Space::tcm, 1, 0, 4), .in = {}, .message = 9};
  CHECK(error_of<Fault>([&] { executor.on_op(receive); }) ==
        "no earlier operation sent the 16 B that this one receives");
  CHECK(error_of([&] { DataExecutor(memory, 0); }) == "threads must be from 1 to 4096, got 0");
}

}  // namespace
}  // namespace kernbench::test
