// Tells a sanitizer about random programs, and compares its verdicts with a model that tracks every byte and every
// pair of commands.

#include <bitset>
#include <deque>
#include <map>
#include <vector>

#include "kernbench/analysis/recent_table.hpp"
#include "kernbench/analysis/sanitizer.hpp"
#include "kernbench/base/random.hpp"
#include "kernbench/ops/fault.hpp"
#include "support/check.hpp"

namespace kernbench::test {
namespace {

class RandomProgram {
 public:
  /// The sanitizer sees commands' ids `spacing` apart, as if a harness's transfers had taken those between.
  RandomProgram(std::uint64_t seed, CommandId spacing) : random_(seed), spacing_(spacing) {
    sanitizer_->on_launch_begin("random", {});
    for (int i = 0; i < 12; ++i) {
      const View view = random_view();
      sanitizer_->on_host_write(view);
      written_ |= bytes_of(view);
    }
    for (PeId pe = 0; pe < pes; ++pe) begin_actor(pe, 0);
  }

  /// Runs on, dropping faulty accesses, until a random moment after which the first faulty one goes through.
  /// Gives the kind of fault that ended it.
  std::string run() {
    const Index patience = random_.below(1500);
    for (Index turn = 0; turn < 2000 && commands_.size() < most_commands && fault_.empty(); ++turn) {
      const auto actor = static_cast<ActorId>(random_.between(1, std::ssize(actors_) - 1));
      if (actors_[actor].ended) continue;
      const Index choice = random_.below(10);
      if (choice < 2) {
        issue(actor);
      } else if (choice < 6) {
        complete(actor, turn >= patience && !awaited_long_after_);
      } else if (choice < 9) {
        await(actor);
      } else {
        end_actor(actor);
      }
    }
    return fault_;
  }

  [[nodiscard]] Index ordered_conflicts() const { return ordered_conflicts_; }

 private:
  static constexpr Index pes = 3;
  static constexpr std::size_t most_commands = 512;
  static constexpr Index side = 8;
  using Commands = std::bitset<most_commands>;
  /// Two square i8 tensors, one after the other.
  using ByteMask = std::bitset<2 * side * side>;

  struct Actor {
    PeId pe = 0;
    CommandId spawned_by = 0;
    Commands known{};
    std::vector<CommandId> running{};
    std::vector<CommandId> completed{};
    bool ended = false;
  };
  struct Command {
    Op op;
    bool spawns = false;
    Commands before{};
    /// What awaiting it tells, apart from its own completion.
    Commands carried{};
    ByteMask touched{};
  };

  View random_view() {
    // Some programs keep mostly to the tiles of a grid.
    if (random_.below(40) < tiling_) {
      const Index tensor = random_.below(2);
      View whole = View::dense(Space::hbm, PhysAddr{{}, tensor * side * side}, side, side, DType::i8);
      whole.owner = static_cast<std::uint32_t>(tensor + 1);
      const Index row = random_.below(2);
      return whole.block({4 * row, 4}, {2 * random_.below(4), 2});
    }
    const Index tensor = random_.below(2);
    View view = View::dense(Space::hbm, PhysAddr{{}, tensor * side * side}, side, side, DType::i8);
    view.owner = random_.below(12) == 0 ? 0 : static_cast<std::uint32_t>(tensor + 1);
    const Index row = random_.below(side);
    const Index col = random_.below(side);
    view = view.block({row, random_.between(1, side - row)}, {col, random_.between(1, side - col)});
    if (random_.below(4) == 0) {
      view.cols = ceil_div(view.cols, 2);
      view.col_stride = 2;
    }
    return random_.below(4) == 0 ? view.transposed() : view;
  }

  static ByteMask bytes_of(const View& view) {
    ByteMask mask;
    for (Index row = 0; row < view.rows; ++row) {
      for (Index col = 0; col < view.cols; ++col) {
        mask.set(static_cast<std::size_t>(view.block({row, 1}, {col, 1}).address.offset()));
      }
    }
    return mask;
  }

  void begin_actor(PeId pe, CommandId spawned_by) {
    actors_.push_back({pe, spawned_by, commands_[spawned_by].before});
    sanitizer_->on_actor_begin(actors_.size() - 1, pe, spawned_by * spacing_);
  }

  void report(Op op) {
    op.command *= spacing_;
    op.message *= spacing_;
    sanitizer_->on_op(op);
  }

  void issue(ActorId actor) {
    Command command{.op = {}, .before = actors_[actor].known};
    Op& op = command.op;
    op.command = commands_.size();
    op.actor = actor;
    op.pe = actors_[actor].pe;
    const Index choice = random_.below(11);
    if (choice < 3) {
      op.type = OpType::dma_read;
      op.in[0] = random_view();
    } else if (choice < 5) {
      op.type = OpType::dma_write;
      op.out = random_view();
    } else if (choice < 7 || (choice < 10 && unreceived_.empty())) {
      op.type = OpType::ipcq_copy;
      op.message = op.command;
    } else if (choice < 10) {
      op.type = OpType::ipcq_recv;
      op.message = unreceived_.front();
      unreceived_.pop_front();
      command.carried = commands_[op.message].before;
    } else {
      command.spawns = true;
    }
    commands_.push_back(command);
    actors_[actor].running.push_back(op.command);
    sanitizer_->on_issue(actor, op.command * spacing_);
    if (command.spawns) begin_actor(op.pe, op.command);
  }

  std::string predict(const Command& command, const ByteMask& touched) {
    const bool writes = command.op.type == OpType::dma_write;
    for (const Command& other : commands_) {
      if ((other.touched & touched).none() || (!writes && other.op.type == OpType::dma_read)) continue;
      if (!command.before[other.op.command]) return "race on HBM";
      ordered_conflicts_ += other.op.actor != command.op.actor ? 1 : 0;
    }
    return !writes && (touched & ~written_).any() ? "never written" : "";
  }

  void complete(ActorId actor, bool faults_go_through) {
    if (actors_[actor].running.empty()) return;
    const CommandId id =
        actors_[actor].running[static_cast<std::size_t>(random_.below(std::ssize(actors_[actor].running)))];
    Command& command = commands_[id];
    if (command.spawns) return;
    Op& op = command.op;
    const ByteMask touched = bytes_of(op.out) | bytes_of(op.in[0]);
    const std::string expected = predict(command, touched);
    if (expected.empty()) {
      command.touched = touched;
      written_ |= touched;
    } else if (faults_go_through) {
      CHECK(error_of<Fault>([&] { report(op); }) == Has{expected});
      fault_ = expected;
      return;
    } else {
      op.out = op.in[0] = {};
    }
    report(op);
    if (op.type == OpType::ipcq_copy) unreceived_.push_back(id);
    mark_completed(id);
  }

  void mark_completed(CommandId id) {
    Actor& issuer = actors_[commands_[id].op.actor];
    std::erase(issuer.running, id);
    issuer.completed.push_back(id);
  }

  void await(ActorId actor) {
    const std::vector<CommandId>& completed = actors_[actor].completed;
    if (completed.empty()) return;
    const CommandId id = *(completed.end() - random_.between(1, std::min<Index>(3, std::ssize(completed))));
    // The await of a forgotten command may hide a race from then on, but must not invent one.
    if ((commands_.size() - id) * spacing_ > detail::RecentTable<int>::recent_ids) {
      if (!awaits_long_after_) return;
      awaited_long_after_ = true;
    }
    actors_[actor].known |= commands_[id].carried;
    actors_[actor].known.set(id);
    sanitizer_->on_await(actor, id * spacing_);
  }

  void end_actor(ActorId actor) {
    Actor& ending = actors_[actor];
    if (ending.spawned_by == 0 || !ending.running.empty()) return;
    for (const CommandId id : ending.completed) (ending.known |= commands_[id].carried).set(id);
    commands_[ending.spawned_by].carried = ending.known;
    ending.ended = true;
    mark_completed(ending.spawned_by);
    sanitizer_->on_actor_end(actor);
  }

  Random random_;
  CommandId spacing_;
  bool awaits_long_after_ = random_.below(2) == 0;
  bool awaited_long_after_ = false;
  Index tiling_ = 37 * random_.below(2);
  std::unique_ptr<Observer> sanitizer_ =
      make_sanitizer(default_topology(), nullptr, [](std::uint32_t) { return std::string("t"); });
  // Id 0 means none.
  std::deque<Actor> actors_{1};
  std::deque<Command> commands_{1};
  std::deque<CommandId> unreceived_;
  ByteMask written_;
  std::string fault_;
  Index ordered_conflicts_ = 0;
};

void check_random_programs(std::uint64_t first_seed, std::uint64_t count, CommandId spacing = 1) {
  std::map<std::string, int> endings;
  Index ordered_conflicts = 0;
  for (std::uint64_t seed = first_seed; seed < first_seed + count; ++seed) {
    CAPTURE(seed);
    RandomProgram program{seed, spacing};
    ++endings[program.run()];
    ordered_conflicts += program.ordered_conflicts();
  }
  // The programs reach every verdict.
  CHECK(endings["race on HBM"] > 10);
  CHECK(endings["never written"] > 2);
  CHECK(ordered_conflicts > 100);
}

TEST_CASE("the sanitizer agrees with a brute-force model on random programs") { check_random_programs(0, 100); }

TEST_CASE("the sanitizer agrees with the model on many more" * doctest::test_suite("slow")) {
  check_random_programs(100, 2000);
}

TEST_CASE("the sanitizer agrees with the model though it forgets most commands" * doctest::test_suite("slow")) {
  check_random_programs(3000, 300, detail::RecentTable<int>::recent_ids / 16);
}

}  // namespace
}  // namespace kernbench::test
