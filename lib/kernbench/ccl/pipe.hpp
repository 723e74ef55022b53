#pragma once

#include <boost/container/small_vector.hpp>
#include <cstdint>
#include <utility>
#include <vector>

#include "kernbench/ccl/call.hpp"
#include "kernbench/sim/ring.hpp"

namespace kernbench::ccl {

/// Streams one rank's chunks through a few scratch buffers. An algorithm states its steps in plain order, and the Pipe
/// overlaps them: loads and receives are issued a few steps early, and a send or store is waited for only when
/// `window` later chunks have been sent or stored too. So an algorithm cannot deadlock, even on queues of one slot,
/// if no rank needs more than `window` chunks sent before their receivers ask for them.
///
/// Ranges are positions in the whole buffer, also for an all-gather's input and a reduce-scatter's output.
class Pipe {
 public:
  /// Data on its way through. It keeps its buffer while it lives, and must not outlive its Pipe.
  class Chunk {
   public:
    Chunk(Pipe& pipe, Index slot) : pipe_(&pipe), slot_(slot) {}
    Chunk(Chunk&& other) noexcept : pipe_(std::exchange(other.pipe_, nullptr)), slot_(other.slot_) {}
    Chunk& operator=(Chunk other) noexcept {
      std::swap(pipe_, other.pipe_);
      std::swap(slot_, other.slot_);
      return *this;
    }
    ~Chunk() {
      if (pipe_ != nullptr) pipe_->steps_.push({Step::Kind::release, slot_});
    }

   private:
    friend Pipe;

    Pipe* pipe_;
    Index slot_;
  };

  /// Loads and receives under way.
  static constexpr Index lookahead = 5;
  /// What an algorithm takes if it keeps one chunk while it fetches others.
  static constexpr Index buffers_for(Index window) { return window + lookahead + 1; }

  /// No chunk will be longer than `largest`. `call` must outlive the Pipe.
  Pipe(const Call& call, Index largest, Index window);
  Pipe(const Call& call, Index largest) : Pipe(call, largest, call.group.settings().window) {}

  /// Part of this rank's input.
  Task<Chunk> take(Range range) { return fetch(no_rank, range); }
  /// The next chunk that rank `from` sends here.
  Task<Chunk> receive(Index from, Index count);

  /// Reduces `other` into `into`, after any sends and stores of either have left. `other` is spent.
  void merge(const Chunk& into, const Chunk& other) { steps_.push({Step::Kind::merge, into.slot_, other.slot_}); }
  void send(const Chunk& chunk, Index to) { steps_.push({Step::Kind::send, chunk.slot_, to}); }
  /// Writes it to this rank's output, from position `first`.
  void put(const Chunk& chunk, Index first) { steps_.push({Step::Kind::put, chunk.slot_, first}); }

  /// Waits for every step. An algorithm must end with it.
  Task<> finish();

 private:
  static constexpr Index no_rank = -1;

  struct Step {
    /// `fetched` only marks how far the loads and receives are ahead.
    enum class Kind : std::uint8_t { fetched, merge, send, put, release };

    Step() = default;
    Step(Kind what, Index of_slot, Index with = 0)
        : kind(what), slot(static_cast<std::int32_t>(of_slot)), argument(with) {}

    Kind kind = Kind::fetched;
    std::int32_t slot = 0;
    Index argument = 0;
  };

  struct Slot {
    bool read = false;
    /// How many of the `users` are known to have completed.
    std::uint32_t awaited = 0;
    /// The commands that fill it or, once it has been `read`, its sends and stores.
    boost::container::small_vector<Pending<>, 2> users{};
    /// Where in the whole buffer it was taken from, while it is unchanged; otherwise negative.
    Index origin = -1;
    /// The part of `buffer` that the chunk fills.
    Tile data{};
    Tile buffer{};
  };

  Task<Chunk> fetch(Index from, Range range);
  /// Carries out the oldest steps, until only those of the last `ahead` fetches remain. If it returns false, await the
  /// `obstacle_`, or `run_own_merge` where there is none, and call it again.
  bool run_steps(Index ahead);
  /// Issues a stock reduction, which ends its step and becomes the `obstacle_`. For the caller's own, it clears that.
  void start_merge(Slot& into, const Slot& other);
  /// Carries out the oldest step, which is a merge of the caller's own.
  Task<> run_own_merge();
  /// Whether all its users have completed. If not, await the `obstacle_` and ask again.
  bool is_quiet(Slot& slot);
  bool is_filled(Slot& slot) { return slot.read || is_quiet(slot); }
  Index choose_slot();
  Index add_slot();
  void start_filling(Index index, Index from, Range range);
  void issue_take(Slot& slot, Index first);
  void issue_put(Slot& slot, Index first);

  const Call& call_;
  TLContext& tl_;
  ScratchScope scope_;
  Index largest_;
  Index window_;
  /// Where the input and the output begin in the whole buffer.
  Index input_first_ = 0;
  Index output_first_ = 0;
  bool in_place_ = false;

  std::vector<Slot> slots_;
  std::vector<Index> idle_;
  /// Released, with sends or stores not yet waited for; oldest first.
  kernbench::detail::Ring<Index> draining_;
  kernbench::detail::Ring<Step> steps_;
  Index fetched_ahead_ = 0;
  Pending<> obstacle_;
};

}  // namespace kernbench::ccl
