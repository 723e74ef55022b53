// What an Actor says of a full scratch, or of an operand that it cannot use.
#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "kernbench/ops/fault.hpp"
#include "kernbench/tl/checks.hpp"
#include "kernbench/tl/runner.hpp"

namespace kernbench::detail {

void Actor::overflow(std::string_view what, Bytes bytes, SourceLine line) const {
  struct Holder {
    Bytes bytes = 0;
    Index count = 0;
  };
  std::map<std::string, Holder> by_origin;
  const auto hold = [&](const std::string& origin, Bytes held) {
    by_origin[origin].bytes += held;
    ++by_origin[origin].count;
  };
  for (const std::uint32_t slot : tiles_) {
    const Allocation& tile = state_.allocation(slot);
    hold(describe(tile.view) + " from " + to_string(tile.line), tile.view.bytes());
  }
  for (const Issued& command : state_.unfinished()) {
    if (command.actor != this || command.reserved.count == 0) continue;
    hold(fmt::format("held by the {} at {}", command.name, to_string(command.op.line)), command.reserved.count);
  }
  std::vector<std::pair<std::string, Holder>> live(by_origin.begin(), by_origin.end());
  std::stable_sort(live.begin(), live.end(),
                   [](const auto& a, const auto& b) { return a.second.bytes > b.second.bytes; });

  std::string text = fmt::format(
      "scratch overflow: {} bytes are needed for {}, and {} of {} are free; open a scratch_scope in each loop, use "
      "smaller tiles, or raise {}",
      bytes, what, arena_.available(), arena_.capacity(),
      spawned_ ? "the arena given to tl.spawn" : "pe.tcm.scratch_kib");
  constexpr std::size_t most_shown = 8;
  for (std::size_t i = 0; i < std::min(live.size(), most_shown); ++i) {
    text += fmt::format("\n  live: {:>9} in {} x {}", format_bytes(live[i].second.bytes), live[i].second.count,
                        live[i].first);
  }
  if (live.size() > most_shown) text += fmt::format("\n  and {} smaller kinds", live.size() - most_shown);
  throw Fault(line, text);
}

void Actor::refuse_tile(const Issued& command, const Operand& operand) const {
  const View& view = operand.view;
  std::string problem =
      "uses a tile after its scratch_scope has ended; allocate it before the scope, and carry values out with "
      "tl.copy_to";
  if (!view.present()) {
    problem = "was given a default-constructed Tile, or the result of a Pending that was never issued";
  } else if (view.space == Space::hbm) {
    problem = "works on tiles in scratch, but was given a reference to HBM; use tl.load and tl.store, or tl.composite";
  } else if (state_.is_live(view, operand.generation)) {
    problem = "cannot write to a broadcast view";
  } else if (view.address.base() != state_.scratch()) {
    const Topology& topology = runner_.topology();
    problem = fmt::format("was given a tile of {}; PEs share tiles with tl.send and tl.recv",
                          topology.pe_name(topology.pe_id(view.address.location())));
  }
  refuse(command, problem);
}

void Actor::require_reference(const Issued& command, const Operand& reference) const {
  if (reference.view.space == Space::hbm && reference.generation == 0) return;
  const TensorInfo* tensor = Handle<TensorInfo>{reference.generation}.get();
  if (tensor != nullptr && tensor->machine == &runner_.topology()) return;
  std::string given = reference.view.present() ? tensor_is_gone : "a default-constructed TensorRef";
  if (tensor != nullptr) given = fmt::format("tensor '{}', which belongs to another Context", tensor->name);
  refuse(command, "was given " + given);
}

}  // namespace kernbench::detail
