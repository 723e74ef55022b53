#include "kernbench/ccl/collectives.hpp"

#include <fmt/format.h>

#include "kernbench/ccl/group_state.hpp"
#include "kernbench/ops/fault.hpp"

namespace kernbench::ccl {
namespace {

/// Whether `block` is the `rank`-th of the equal blocks that make up `whole`.
bool is_block_of(const View& block, const View& whole, Index rank) {
  if (block.is_dense() && whole.is_dense()) return block.address == whole.address + rank * block.bytes();
  if (whole.rows == 1) return coincide(block, whole.block({0, 1}, {rank * block.size(), block.size()}));
  return coincide(block, whole.block({rank * block.rows, block.rows}, {0, whole.cols}));
}

void require_safe_overlap(const Call& call) {
  const View& in = call.in.view();
  const View& out = call.out.view();
  if (!overlap(in, out)) return;
  const auto require = [&](bool safe, std::string_view how) {
    if (safe) return;
    throw Fault(call.line, fmt::format("{}'s input and output overlap; {}", info_of(call.operation).name, how));
  };
  switch (call.operation) {
    case Operation::reduce_scatter:
      return require(is_block_of(out, in, call.rank), "the output may only be this rank's block of the input");
    case Operation::all_gather:
      return require(is_block_of(in, out, call.rank), "the input may only be this rank's block of the output");
    case Operation::all_to_all: return require(false, "it cannot work in place");
    default: return require(is_block_of(in, out, 0), "they may only be the very same elements");
  }
}

/// Drops a buffer that this rank does not use, and checks the others.
void check_buffers(Call& call) {
  const std::string_view name = info_of(call.operation).name;
  const bool reads = call.operation != Operation::broadcast || call.is_root();
  const bool writes = call.operation != Operation::reduce || call.is_root();
  if (!reads) call.in = {};
  if (!writes) call.out = {};
  if (reads && !call.in) throw Fault(call.line, fmt::format("{} needs an input on rank {}", name, call.rank));
  if (writes && !call.out) throw Fault(call.line, fmt::format("{} needs an output on rank {}", name, call.rank));
  if (!reads || !writes) return;

  const View& in = call.in.view();
  const View& out = call.out.view();
  if (in.dtype != out.dtype) {
    throw Fault(call.line, fmt::format("{} needs an input and an output of one type, got {} and {}", name,
                                       name_of(in.dtype), name_of(out.dtype)));
  }
  const Index ranks = call.group.size();
  if (info_of(call.operation).blocked && call.size() % ranks != 0) {
    throw Fault(call.line, fmt::format("{} needs {} that divide among its {} ranks, got {}", name,
                                       call.grain > 1 ? "rows" : "elements", ranks, call.size()));
  }
  const Index expected = output_size(call.operation, call.size() * call.grain, ranks);
  if (out.size() != expected) {
    throw Fault(call.line, fmt::format("{} of {} elements from each of {} ranks needs an output of {}, got {}", name,
                                       in.size(), ranks, expected, out.size()));
  }
  require_safe_overlap(call);
}

detail::Signature signature_of(const Call& call) {
  const OperationInfo& info = info_of(call.operation);
  detail::Signature signature{info.name};
  if (info.reduces) {
    signature.variant =
        call.reduction.merge ? "own merge" : reduce_op_names[static_cast<std::size_t>(call.reduction.op)];
  }
  if (info.rooted) signature.number = {"root", call.root};
  const Index rows = input_size(call.operation, call.size(), call.group.size());
  signature.data.push_back({call.grain > 1 ? Shape{rows, call.grain} : Shape{rows}, call.dtype()});
  return signature;
}

const Algorithm::Body& body_for(const Call& call) {
  const detail::GroupSetup& setup = call.group.state().setup();
  if (const Algorithm::Body& body = setup.algorithm().body(call.operation)) return body;
  std::string known;
  for (const OperationInfo& info : operations) {
    if (setup.algorithm().body(info.operation)) known.append(known.empty() ? "" : ", ").append(info.name);
  }
  throw Fault(call.line, fmt::format("the algorithm '{}' has no {}; it has: {}", setup.settings().algorithm,
                                     info_of(call.operation).name, known));
}

}  // namespace

Task<> collective(TLContext& tl, Group group, Operation operation, Buffer in, Buffer out, Reduction reduction,
                  Index root, SourceLine line) {
  const OperationInfo& info = info_of(operation);
  const auto span = tl.span(info.name, line);
  const Index rank = detail::own_rank(tl, group, info.name, line);
  detail::require_root(group, root, info.name, line);

  Call call{&tl, group, operation, rank, root, in, out, reduction, 1, line};
  if (info.reduces && reduction.merge && in.view().rank == 2) call.grain = std::max<Index>(in.view().cols, 1);
  check_buffers(call);
  const detail::Visit visit{group, rank, signature_of(call), line};
  const Algorithm::Body& body = body_for(call);
  if (call.size() == 0) co_return;
  call.chunk_bytes = detail::chunk_for(call);
  co_await body(call);
}

}  // namespace kernbench::ccl
