#pragma once

#include <string>
#include <vector>

#include "kernbench/hardware/port.hpp"
#include "kernbench/sim/resource.hpp"
#include "kernbench/tl/operand.hpp"
#include "kernbench/tl/pe_state.hpp"
#include "kernbench/tl/rounds.hpp"
#include "kernbench/tl/scratch_arena.hpp"

namespace kernbench::detail {

struct Kernels;
class Pe;
class Runner;

/// What stands behind a TLContext: one kernel on one PE, or a coroutine that it spawned, with its scratch and the
/// commands that it issued.
class Actor : public ListNode {
 public:
  struct OpenSpan {
    std::string name;
    SourceLine line;
    Time start;
  };

  /// `spawn` is the parent's command, or null.
  Actor(Runner& runner, Kernels& kernels, PeState& state, Range arena, const Issued* spawn);

  [[nodiscard]] ActorId id() const { return id_; }
  [[nodiscard]] Runner& runner() const { return runner_; }
  [[nodiscard]] Kernels& kernels() const { return kernels_; }
  [[nodiscard]] PeState& state() const { return state_; }
  [[nodiscard]] const ScratchArena& arena() const { return arena_; }

  [[nodiscard]] Loops& loops() { return loops_; }
  [[nodiscard]] const Loops& loops() const { return loops_; }

  // Scratch.

  /// Gives `layout`, a dense view, its memory. Throws Fault, saying what is live, if there is no room.
  Tile allocate(View layout, SourceLine line);
  /// Holds scratch for the draft `command` until it completes, and returns its address.
  PhysAddr reserve(Issued& command, Bytes bytes);
  [[nodiscard]] std::size_t tile_count() const { return tiles_.size(); }
  /// Frees all but the first `count` tiles. If a command still uses one, it fails the launch and blames `scope`.
  void free_tiles(std::size_t count, SourceLine scope) noexcept;

  // Commands.

  /// A blank command to fill in and then `issue`.
  Issued& draft(std::string_view name, OpType type, SourceLine line) {
    Issued& command = state_.pool().next();
    command.name = name;
    command.actor = this;
    command.spawn = false;
    command.reserved = {};
    command.plan = nullptr;
    command.link = nullptr;
    Op& op = command.op;
    op.type = type;
    op.math = MathOp::copy;
    op.out = op.in[0] = op.in[1] = op.in[2] = View{};
    op.line = last_line_ = line;
    op.fan_out = 0;
    op.message = 0;
    op.peer = 0;
    return command;
  }
  /// Throws Fault unless `operand` is a number or a live tile of this PE.
  void require_tile(const Issued& command, const Operand& operand) const {
    if (operand.view.space == Space::constant) return;
    if (operand.view.space != Space::tcm || !state_.is_live(operand.view, operand.generation))
      refuse_tile(command, operand);
  }
  /// Throws Fault unless `reference` is to a raw address, or to a live tensor of this Context.
  void require_reference(const Issued& command, const Operand& reference) const;
  /// The tile that `into` names, checked, or else a new one laid out like `natural`.
  Tile destination(const Issued& command, const Into& into, View natural);
  Tile given_destination(const Issued& command, const Operand& target) const {
    require_tile(command, target);
    if (target.view.repeats()) refuse_tile(command, target);
    return {target.view, target.generation};
  }
  /// Throws Fault if `port` is not wired.
  IpcqLink& link(const Port& port, bool sending, SourceLine line) {
    for (const KnownLink& known : known_links_) {
      if (known.sending == sending && known.port == port) return *known.link;
    }
    return find_link(port, sending, line);
  }
  /// Makes the draft a multicast on `port`. False if its channel has no other member. Throws Fault.
  bool address_multicast(Issued& command, const Port& port);
  /// Hands the draft to the CPU. Throws Fault for a hazard.
  CommandRef issue(Issued& command);
  /// The same, for a command that the hardware never sees.
  CommandRef begin(Issued& command);
  void complete(Issued& command);

  /// Tells observers that it goes on from awaiting `command`.
  void note_awaited(CommandId command) const;

  /// Waits until all that it issued has completed.
  Task<> drain();
  /// The oldest command that one of its coroutines is suspended on, or null.
  [[nodiscard]] const Issued* awaited() const;
  [[nodiscard]] bool draining() const { return drained_.has_waiters(); }
  [[nodiscard]] SourceLine last_line() const { return last_line_; }

  // Spans.

  void open_span(std::string_view name, SourceLine line);
  void close_span() noexcept;
  /// ", in all_reduce at x.cpp:12" for each span that is open, or that an exception has just left; innermost first.
  [[nodiscard]] std::string describe_spans(bool unwound) const;

 private:
  /// Wiring cannot change during a launch, so the first few links that it uses are remembered.
  struct KnownLink {
    Port port;
    bool sending;
    IpcqLink* link;
  };
  static constexpr std::size_t most_known_links = 8;

  [[noreturn]] void refuse_tile(const Issued& command, const Operand& operand) const;
  [[noreturn]] void overflow(std::string_view what, Bytes bytes, SourceLine line) const;
  void scratch_changed();
  IpcqLink& find_link(const Port& port, bool sending, SourceLine line);

  Runner& runner_;
  PeState& state_;
  Pe& pe_;
  ActorId id_;
  Index unfinished_ = 0;
  SourceLine last_line_{"", 0};
  std::vector<KnownLink> known_links_;
  bool spawned_;
  ScratchArena arena_;
  std::vector<std::uint32_t> tiles_;
  Resource drained_;
  std::vector<OpenSpan> spans_;
  std::vector<OpenSpan> unwound_spans_;
  Kernels& kernels_;
  Loops loops_;
};

}  // namespace kernbench::detail
