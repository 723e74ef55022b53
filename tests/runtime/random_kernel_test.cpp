// Seeded programs of random commands and messages, some with a mistake put in. Whatever the timing, each must end in
// the values that running it one instruction at a time gives, or in a diagnostic.
#include <array>
#include <deque>
#include <map>

#include "kernbench/base/random.hpp"
#include "support/kernels.hpp"

namespace kernbench::test {
namespace {

constexpr Index side = 5;
constexpr Index registers = 4;
constexpr Index program_pes = 3;

enum class Verb { load, add, dot, composite, spawn, send, recv, count };

struct Instruction {
  Verb verb = Verb::load;
  Index out = 0;
  Index a = 0;
  Index b = 0;
  PeId peer = 0;
  /// The mistakes: not waiting for earlier commands on the same tiles, or receiving into half a tile.
  bool hasty = false;
  bool short_receive = false;
};

using Square = std::array<std::uint32_t, side * side>;  // i32 wraps, so unsigned arithmetic is exact.

struct Program {
  std::array<std::vector<Instruction>, program_pes> code;
  std::vector<std::int32_t> input;
  std::vector<std::int32_t> expected;
  bool flawed = false;
};

Square combine(Verb verb, const Square& a, const Square& b) {
  Square out{};
  for (std::size_t cell = 0; cell < out.size(); ++cell) {
    if (verb == Verb::add || verb == Verb::spawn) out[cell] = a[cell] + b[cell];
    for (std::size_t k = 0; k < side && (verb == Verb::dot || verb == Verb::composite); ++k) {
      out[cell] += a[cell / side * side + k] * b[k * side + cell % side];
    }
  }
  return out;
}

/// Written in one global order, with each receive right after its send, so that an unflawed program cannot deadlock.
Program make_program(std::uint64_t seed) {
  Random random{seed};
  Program program;
  std::vector<Square> memory(program_pes * registers);
  for (Square& square : memory) {
    for (std::uint32_t& cell : square) cell = static_cast<std::uint32_t>(random.next());
    program.input.insert(program.input.end(), square.begin(), square.end());
  }
  std::vector<Square> tiles = memory;
  const auto flaw = [&] { return seed % 2 == 1 && random.below(40) == 0 && (program.flawed = true); };
  for (int step = 0; step < 60; ++step) {
    const PeId pe = random.below(program_pes);
    const Instruction next{static_cast<Verb>(random.below(static_cast<Index>(Verb::recv))),
                           random.below(registers),
                           random.below(registers),
                           random.below(registers),
                           random.below(program_pes),
                           flaw()};
    const auto place = [](PeId owner, Index index) { return static_cast<std::size_t>(owner * registers + index); };
    program.code[static_cast<std::size_t>(pe)].push_back(next);
    if (next.verb == Verb::load) {
      tiles[place(pe, next.out)] = memory[place(next.peer, next.a)];
    } else if (next.verb == Verb::send) {
      tiles[place(next.peer, next.out)] = tiles[place(pe, next.a)];
      std::vector<Instruction>& theirs = program.code[static_cast<std::size_t>(next.peer)];
      for (int copies = flaw() ? 2 * static_cast<int>(random.below(2)) : 1; copies > 0; --copies) {
        theirs.push_back({Verb::recv, next.out, 0, 0, pe, flaw(), flaw()});
      }
    } else {
      const Square& b = next.verb == Verb::composite ? memory[place(next.peer, next.b)] : tiles[place(pe, next.b)];
      tiles[place(pe, next.out)] = combine(next.verb, tiles[place(pe, next.a)], b);
    }
  }
  for (const Square& square : tiles) program.expected.insert(program.expected.end(), square.begin(), square.end());
  return program;
}

Task<> add_in_child(TLContext& tl, Tile a, Tile b, Tile out) {
  const Tile sum = co_await tl.add(a, b);
  co_await tl.copy_to(out, sum);
}

Task<> interpret(TLContext& tl, TensorRef input, TensorRef output, const Program* program, Channel channel) {
  const Tile all = co_await tl.load(input);
  const auto square = [](const auto& matrix, Index index) { return matrix.rows(index * side, side); };
  std::map<Index, Pending<>> last_use;
  for (const Instruction& next : program->code[static_cast<std::size_t>(tl.pe())]) {
    // A spawned coroutine's later commands are invisible to the hazard check until issued, so it is always awaited.
    for (const Index used : {next.out, next.a, next.b}) {
      if (!next.hasty || next.verb == Verb::spawn) co_await last_use[used];
    }
    const Tile a = square(all, next.a);
    const Tile b = square(all, next.b);
    const Tile out = square(all, next.out);
    const Port port{channel, next.peer};
    Pending<> issued;
    if (next.verb == Verb::load) issued = tl.load(square(input.on(next.peer), next.a), out);
    if (next.verb == Verb::add) issued = tl.add(a, b, out);
    if (next.verb == Verb::dot) issued = tl.dot(a, b, {.out = out});
    if (next.verb == Verb::send) issued = tl.send(port, a);
    if (next.verb == Verb::recv) issued = tl.recv(port, next.short_receive ? out.rows(0, 2) : out);
    if (next.verb == Verb::spawn) co_await tl.spawn(kib, add_in_child, a, b, out);
    if (next.verb == Verb::composite) {
      const auto scope = tl.scratch_scope();
      const Tile product = co_await tl.composite({.a = a, .b = square(input.on(next.peer), next.b)});
      co_await tl.copy_to(out, product);
    }
    for (const Index used : {next.out, next.a, next.b}) {
      co_await last_use[used];
      last_use[used] = issued;
    }
  }
  for (Index used = 0; used < registers; ++used) co_await last_use[used];
  co_await tl.store(output, all);
}

TEST_CASE("random kernels end in the right values or, if flawed, perhaps in a diagnostic") {
  Index diagnosed = 0;
  for (std::uint64_t seed = 0; seed < 200; ++seed) {
    CAPTURE(seed);
    const Program program = make_program(seed);
    Topology topology;
    topology.pe.scheduler.tile = {2, 3, 4};
    topology.pe.ipcq.slots = 1 + static_cast<Index>(seed % 3);
    Context ctx{topology, {.threads = seed % 5 == 0 ? 2 : 1, .sanitize = seed % 4 < 2, .jitter = seed}};
    const DPPolicy rows{.pe = Split::row_wise, .num_pes = program_pes};
    const Tensor input = ctx.from_host(program.input, {program_pes * registers * side, side}, DType::i32, rows);
    const Tensor output = ctx.empty(input.shape(), DType::i32, rows);
    const Channel channel = ctx.open_channel(first_pes(program_pes), "all");
    const std::string outcome =
        error_of<KernelError>([&] { ctx.launch("random", interpret, input, output, &program, channel); });

    const bool completed = outcome == "(nothing was thrown)";
    CAPTURE(outcome);
    REQUIRE((completed ? ctx.to_host<std::int32_t>(output) == program.expected
                       : program.flawed && outcome == Has{"random_kernel_test.cpp:"}));
    diagnosed += completed ? 0 : 1;
  }
  CHECK(diagnosed > 20);
}

}  // namespace
}  // namespace kernbench::test
