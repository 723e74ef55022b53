#include "kernbench/data/data_executor.hpp"

#include <fmt/format.h>

#include <unordered_map>

#include "kernbench/base/interrupt.hpp"
#include "kernbench/data/batch_runner.hpp"
#include "kernbench/ops/fault.hpp"

namespace kernbench {

struct DataExecutor::Impl {
  struct Message {
    std::shared_ptr<detail::Buffer> payload;
    Bytes bytes;
    Index receivers;
  };

  Impl(MemoryStore& store, Index threads, const detail::Numerics& numerics)
      : memory(store), runner(threads, numerics) {}

  std::shared_ptr<detail::Buffer> payload_of(const Op& op) {
    if (op.type != OpType::ipcq_recv) {
      return (undelivered[op.message] = {std::make_shared<detail::Buffer>(), op.bytes(), op.receivers()}).payload;
    }
    const auto sent = undelivered.find(op.message);
    if (sent == undelivered.end() || sent->second.bytes != op.bytes()) {
      throw Fault(op, fmt::format("no earlier operation sent the {} that this one receives", format_bytes(op.bytes())));
    }
    if (--sent->second.receivers > 0) return sent->second.payload;
    return std::move(undelivered.extract(sent).mapped().payload);
  }

  /// Returns the first failure.
  std::exception_ptr drain() {
    if (!batch.entries.empty()) runner.start(batch);
    runner.finish();
    return runner.take_failure();
  }

  MemoryStore& memory;
  std::unordered_map<CommandId, Message> undelivered;
  /// Filled while the runner works on the one before.
  detail::OpBatch batch;
  detail::BatchRunner runner;
};

DataExecutor::DataExecutor(MemoryStore& memory, Index threads, InstructionSet instructions) {
  constexpr Index max_threads = 4096;
  if (threads < 1 || threads > max_threads) {
    throw InputError(fmt::format("threads must be from 1 to {}, got {}", max_threads, threads));
  }
  impl_ = std::make_unique<Impl>(memory, threads, detail::numerics_for(instructions));
}

DataExecutor::~DataExecutor() = default;

void DataExecutor::on_op(const Op& op) {
  if (!detail::has_effect(op)) return;
  MemoryStore& memory = impl_->memory;
  detail::BoundOp bound{op, &memory.pe_memory((op.out.space == Space::tcm ? op.out : op.in[0]).address).tcm, {}, {}};
  if (op.type == OpType::dma_read) bound.hbm = &memory.pe_memory(op.in[0].address).hbm;
  if (op.type == OpType::dma_write) bound.hbm = &memory.pe_memory(op.out.address).hbm;
  if (op.receivers() > 0 || op.type == OpType::ipcq_recv) bound.payload = impl_->payload_of(op);
  try {
    impl_->batch.add(std::move(bound));
  } catch (const std::bad_alloc&) {
    impl_->batch.clear();  // With half an entry in it, it might never finish.
    throw;
  }
  if (!impl_->batch.full()) return;
  impl_->runner.start(impl_->batch);
  throw_if_interrupted();
}

std::vector<double> DataExecutor::values_of(const View& view) {
  finish();
  if (view.space == Space::constant) return std::vector(static_cast<std::size_t>(view.size()), view.value());
  if (view.space == Space::hbm) return impl_->memory.read(view).to<double>();
  HostArray values({view.rows, view.cols}, view.dtype);
  detail::Tcm& tcm = impl_->memory.pe_memory(view.address).tcm;
  tcm.reach(view);
  copy_elements(tcm.matrix(view), detail::Matrix::dense(values.bytes().data(), view.rows, view.cols, view.dtype));
  return values.to<double>();
}

void DataExecutor::finish() {
  if (const std::exception_ptr failure = impl_->drain()) std::rethrow_exception(failure);
}

void DataExecutor::abandon() noexcept {
  impl_->drain();
  impl_->undelivered.clear();
}

void replay(std::span<const Op> log, MemoryStore& memory, InstructionSet instructions) {
  DataExecutor executor(memory, 1, instructions);
  for (const Op& op : log) executor.on_op(op);
  executor.finish();
}

}  // namespace kernbench
