#include "kernbench/analysis/sanitizer.hpp"

#include <fmt/format.h>

#include <boost/icl/interval_set.hpp>
#include <unordered_map>
#include <vector>

#include "kernbench/analysis/access_history.hpp"
#include "kernbench/analysis/happens_before.hpp"
#include "kernbench/ops/fault.hpp"

namespace kernbench {
namespace {

constexpr std::uint64_t commands_between_prunings = 16'384;

/// Of one slice or TCM.
using ByteSet = boost::icl::interval_set<Bytes, std::less, boost::icl::right_open_interval<Bytes>>;

/// The first offset from `offset` on that is not in the set.
Bytes held_until(const ByteSet& set, Bytes offset) {
  const auto held = set.find(offset);
  return held != set.end() ? held->upper() : offset;
}

/// The offset of the view's first byte that is not in the set.
std::optional<Bytes> first_missing(const ByteSet& set, const View& view) {
  std::optional<Bytes> missing;
  if (held_until(set, view.address.offset()) >= view.address.offset() + view.extent()) return missing;
  for_each_run(view, [&](Bytes first, Bytes end) {
    if (!missing && held_until(set, first) < end) missing = held_until(set, first);
  });
  return missing;
}

/// "element [2, 5] of a [4, 8] tile", for the element that holds the byte at `offset`.
std::string describe_element(const View& operand, Bytes offset, std::string_view noun) {
  const View view = operand.distinct();
  if (view.rank == 0) return fmt::format("a scalar {}", noun);
  const Index position = (offset - view.address.offset()) / size_of(view.dtype);
  const bool by_columns = view.rows == 1 || (view.cols > 1 && view.col_stride > view.row_stride);
  const Index outer_stride = std::max<Index>(by_columns ? view.col_stride : view.row_stride, 1);
  const Index inner_stride = std::max<Index>(by_columns ? view.row_stride : view.col_stride, 1);
  const Index outer = position / outer_stride;
  const Index inner = position % outer_stride / inner_stride;
  const Index row = by_columns ? inner : outer;
  const Index col = by_columns ? outer : inner;
  return fmt::format("element {} of a {} {}", to_string(view.rank == 1 ? Shape{row + col} : Shape{row, col}),
                     to_string(view.shape()), noun);
}

class Sanitizer : public Observer {
 public:
  Sanitizer(const Topology& topology, ValueSource* values, std::function<std::string(std::uint32_t)> tensor_name)
      : topology_(topology), values_(values), tensor_name_(std::move(tensor_name)) {}

  [[nodiscard]] bool wants_detail() const override { return true; }

  void on_launch_begin(std::string_view /*kernel*/, Time /*now*/) override {
    order_ = {};
    histories_.clear();
    prune_at_ = 0;
  }

  void on_op(const Op& op) override {
    check(op);
    order_.complete(op);
  }

  void on_actor_begin(ActorId actor, PeId pe, CommandId spawned_by) override {
    order_.begin_actor(actor, pe, spawned_by);
  }
  void on_actor_end(ActorId actor) override { order_.end_actor(actor); }
  void on_issue(ActorId actor, CommandId command) override { order_.issue(actor, command); }
  void on_await(ActorId actor, CommandId command) override { order_.await(actor, command); }
  void on_overlapped_begin(const OverlappedLaunch& launch) override { order_.begin_overlapped(launch.pes); }
  void on_allocate(const View& tile) override { mark_unwritten(tile); }
  void on_free(const View& shard) override { mark_unwritten(shard); }
  void on_host_write(const View& view) override { mark_written(view); }

 private:
  /// Stands for a PE, or for one cube's shared memory.
  static std::uint64_t holder_of(const View& view) { return view.address.base().encode(); }

  ByteSet& written_bytes(const View& view) {
    return (view.space == Space::hbm ? written_hbm_ : written_scratch_)[holder_of(view)];
  }

  void mark_written(const View& view) {
    ByteSet& written = written_bytes(view);
    if (first_missing(written, view)) for_each_run(view, [&](Bytes first, Bytes end) { written.add({first, end}); });
  }
  void mark_unwritten(const View& view) {
    ByteSet& written = written_bytes(view);
    for_each_run(view, [&](Bytes first, Bytes end) { written.subtract({first, end}); });
  }

  [[nodiscard]] std::string describe_hbm(const View& view, Bytes offset) const {
    const std::string noun =
        view.owner == 0 ? "view at a raw address" : fmt::format("view of tensor '{}'", tensor_name_(view.owner));
    const std::string holder = view.address.memory() == local_memory
                                   ? topology_.pe_name(topology_.pe_id(view.address.location())) + "'s slice"
                                   : shared_memory_name(topology_, view.address);
    return fmt::format("{} (byte {} of {})", describe_element(view, offset, noun), offset, holder);
  }

  [[nodiscard]] std::string memory_of(const View& view) const {
    const MemoryId memory = view.address.memory();
    return memory == local_memory ? "HBM" : topology_.cube.memories[memory].name;
  }

  // The checks below look at `part`, and describe what they find by its place in `operand`.

  void require_written(const Op& op, const View& operand, const View& part) {
    const std::optional<Bytes> missing = first_missing(written_bytes(part), part);
    if (!missing) return;
    if (part.space == Space::tcm) {
      throw Fault(op, fmt::format("{} reads scratch that was never written: {}; "
                                  "write a tile from tl.empty before reading it, or make it with tl.zeros",
                                  label_of(op), describe_element(operand, *missing, "tile")));
    }
    throw Fault(op, fmt::format("{} reads {} that was never written: {}; "
                                "give it a value on the host, or await the store that writes it",
                                label_of(op), memory_of(part), describe_hbm(operand, *missing)));
  }

  /// Now and then, so that it costs a small part of the time, drops the accesses that can race with nothing more.
  void prune_histories(CommandId command) {
    if (command + ++accesses_ < prune_at_) return;
    const detail::HappensBefore::Past past = order_.common_past();
    std::size_t left = 0;
    for (auto& [holder, history] : histories_) left += history.forget(past);
    prune_at_ = command + accesses_ + commands_between_prunings + 8 * left + order_.common_past_cost() / 32;
  }

  void require_ordered(const Op& op, const View& operand, const View& part) {
    const detail::HappensBefore::Past* past = order_.past_of(op.command);
    if (past == nullptr) return;
    prune_histories(op.command);
    const bool writes = op.type == OpType::dma_write;
    const detail::HbmAccess access{order_.completion_of(op.command), op.line, op.end, static_cast<std::int32_t>(op.pe),
                                   writes};
    const auto race = histories_[holder_of(part)].add(part, access, *past);
    if (!race) return;
    const detail::HbmAccess& other = race->earlier;
    const char* remedy = other.pe == op.pe ? "await one before issuing the other"
                                           : "await one, then send a message that is awaited before the other";
    throw Fault(op, fmt::format("race on {}: nothing orders this {} and the {} at {} on {}, which ended at {}; "
                                "both touch {}; {}",
                                memory_of(part), writes ? "write" : "read", other.writes ? "write" : "read",
                                to_string(other.line), topology_.pe_name(other.pe), format_ns(other.end),
                                describe_hbm(operand, race->offset), remedy));
  }

  void read(const Op& op, const View& operand, const View& part) {
    if (part.space != Space::hbm && part.space != Space::tcm) return;
    if (part.space == Space::hbm) require_ordered(op, operand, part);
    require_written(op, operand, part);
  }

  void gather(const Op& op) {
    const View& table = op.in[0];
    read(op, op.in[1], op.in[1]);
    if (values_ == nullptr) return;
    for (const double index : values_->values_of(op.in[1])) {
      // An index outside the table is the DataExecutor's to report.
      if (index < 0 || index >= static_cast<double>(table.rows)) continue;
      read(op, table, table.block({static_cast<Index>(index), 1}, {0, table.cols}));
    }
  }

  void check(const Op& op) {
    // A harness's raw transfer moves no values, and the stage after a fetch reads the same operands.
    if (op.actor == 0 || op.type == OpType::fetch) return;
    if (op.type == OpType::dma_read && op.in[1].present()) {
      gather(op);
    } else {
      for (const View& operand : op.in) read(op, operand, operand);
    }
    if (op.out.space == Space::hbm) require_ordered(op, op.out, op.out);
    if (op.out.present()) mark_written(op.out);
  }

  Topology topology_;
  ValueSource* values_;
  std::function<std::string(std::uint32_t)> tensor_name_;

  std::unordered_map<std::uint64_t, ByteSet> written_hbm_;
  std::unordered_map<std::uint64_t, ByteSet> written_scratch_;
  // A launch is ordered after all before it, so these start afresh.
  detail::HappensBefore order_;
  std::unordered_map<std::uint64_t, detail::AccessHistory> histories_;
  std::uint64_t accesses_ = 0;
  /// In commands and accesses together.
  std::uint64_t prune_at_ = 0;
};

}  // namespace

std::unique_ptr<Observer> make_sanitizer(const Topology& topology, ValueSource* values,
                                         std::function<std::string(std::uint32_t owner)> tensor_name) {
  return std::make_unique<Sanitizer>(topology, values, std::move(tensor_name));
}

}  // namespace kernbench
