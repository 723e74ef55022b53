#include "kernbench/kernels/rowwise/heads.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "kernbench/runtime/requirements.hpp"

namespace kernbench::rowwise {
namespace {

bool holds_whole_heads(const Part& part, Index width) {
  if (part.size() == 0) return true;
  bool whole = width > 0 && part.cols.size() % width == 0;
  for (Index first = 0; whole && first < part.cols.size(); first += width) {
    whole = part.cols[first] % width == 0 && part.cols[first + width - 1] == part.cols[first] + width - 1;
  }
  return whole;
}

const Part* first_broken_head(const Sharding& sharding, Index width) {
  const auto whole = [&](const Part& part) { return holds_whole_heads(part, width); };
  const auto broken = std::ranges::find_if_not(sharding.parts(), whole);
  return broken != sharding.parts().end() ? &*broken : nullptr;
}

}  // namespace

bool has_whole_heads(const Sharding& sharding, Index width) { return first_broken_head(sharding, width) == nullptr; }

void require_whole_heads(const TensorRef& shard, Index width, std::string_view role) {
  if (shard.view().rank == 2 && holds_whole_heads(shard.part(), width)) return;
  throw InputError(fmt::format("{} must be a matrix whose columns this PE holds {} at a time, but it holds {}", role,
                               width, describe(&shard.part(), shard.sharding())));
}

void require_whole_vector(const TensorRef& shard, std::string_view role) {
  if (shard.view().rank == 1 && shard.shape() == shard.whole_shape()) return;
  throw InputError(fmt::format("{} must be a vector that this PE holds whole, but it has {} of {}", role,
                               to_string(shard.shape()), to_string(shard.whole_shape())));
}

void require_whole_heads(const Tensor& tensor, Index width, std::string_view role) {
  require_matrix(tensor, role);
  require_summed(tensor, role);
  if (width < 1 || tensor.shape()[1] % width != 0) {
    throw InputError(fmt::format("{} has {} columns, which is not a multiple of {}", role, tensor.shape()[1], width));
  }
  if (const Part* broken = first_broken_head(tensor.sharding(), width)) {
    throw InputError(fmt::format(
        "{} (tensor '{}') has the wrong layout: PEs must hold its columns {} at a time, but PE {} holds {}; reshard it "
        "to whole rows, or to Layout::cols(pes, {})",
        role, tensor.name(), width, broken->pe, describe(broken, tensor.sharding()), width));
  }
}

Sharding whole_vector_beside(const Sharding& leader, Index size) {
  return leader.derive({size}, [&](const Part& part) { return Part{part.pe, Range{0, size}}; });
}

Sharding rows_vector_beside(const Sharding& leader) {
  return leader.derive({leader.shape()[0]}, [](const Part& part) { return Part{part.pe, part.rows}; });
}

std::vector<std::vector<PeId>> row_teams(const Sharding& x, std::string_view role) {
  struct Team {
    std::vector<PeId> pes;
    Index columns = 0;
  };
  std::map<std::pair<Positions, std::size_t>, Team> by_rows;
  for (const std::vector<const Part*>& replicas : x.replicas()) {
    for (std::size_t copy = 0; copy < replicas.size(); ++copy) {
      Team& team = by_rows[{replicas[copy]->rows, copy}];
      team.pes.push_back(replicas[copy]->pe);
      team.columns += replicas[copy]->cols.size();
    }
  }
  std::vector<std::vector<PeId>> teams;
  for (auto& [rows, team] : by_rows) {
    if (team.columns != x.shape()[1]) {
      throw InputError(
          fmt::format("{} has the wrong layout: the PEs with the same rows as PE {} must hold its {} "
                      "columns between them, but hold {}; reshard it first",
                      role, team.pes.front(), x.shape()[1], team.columns));
    }
    std::sort(team.pes.begin(), team.pes.end());
    teams.push_back(std::move(team.pes));
  }
  return teams;
}

}  // namespace kernbench::rowwise
