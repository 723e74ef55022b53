#pragma once

#include <vector>

#include "kernbench/hardware/cost_model.hpp"
#include "kernbench/kernels/attention/dealing.hpp"
#include "kernbench/kernels/attention/tiling.hpp"

namespace kernbench::attention {

/// One PE's position in its group, and what follows from that.
struct Seat {
  PeId pe = 0;
  /// Its group's place on the machine.
  Index place = 0;
  /// Counted within the group and within the cube.
  Index cube = 0;
  Index lane = 0;
  Stripe keys{};
  Index query_part = 0;
  bool works = false;
  bool writes = false;
};

/// Settings worked out for one machine: who holds what, and in which tiles. Making one simulates nothing.
class Plan {
 public:
  /// Throws InputError for settings that make no sense, or a group that the machine cannot hold.
  Plan(const Topology& topology, Settings settings);

  [[nodiscard]] const Settings& settings() const { return settings_; }
  [[nodiscard]] const Problem& problem() const { return settings_.problem; }
  [[nodiscard]] const Tiling& tiling() const { return tiling_; }
  [[nodiscard]] QueryDeal queries() const { return {problem().query_rows(), query_parts_, tiling_.tile_q}; }

  /// How many groups work side by side.
  [[nodiscard]] Index places() const { return places_; }
  /// The jobs that a place takes, one after another. A rank's shards hold its part of each, in that order.
  [[nodiscard]] Index turns(Index place) const { return Stripe{place, places_}.count(problem().jobs()); }
  [[nodiscard]] Index job(Index place, Index turn) const { return place + turn * places_; }

  /// In rising order of PE.
  [[nodiscard]] std::vector<Seat> seats() const;
  [[nodiscard]] Seat seat(Index place, Index cube, Index lane) const;
  /// How many ranks write each row of the output.
  [[nodiscard]] Index copies() const;

  /// One layer's K and V on the fullest PE.
  [[nodiscard]] Bytes kv_bytes_per_pe() const;
  [[nodiscard]] bool fits_scratch() const { return tiling_.scratch_bytes <= topology_.scratch_bytes(); }
  /// Throws KernelError, saying what to change, unless it fits.
  void require_scratch() const;
  /// The useful work at the peak GEMM rate or HBM bandwidth of all the groups' PEs, whichever takes longer.
  [[nodiscard]] Duration roofline(const CostModel& costs) const;

 private:
  [[nodiscard]] RankLoad heaviest_load() const;

  Topology topology_;
  Settings settings_;
  Index places_ = 1;
  Index key_parts_ = 1;
  Index query_parts_ = 1;
  Tiling tiling_;
};

}  // namespace kernbench::attention
