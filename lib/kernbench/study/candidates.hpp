#pragma once

#include <string>
#include <vector>

#include "kernbench/study/study.hpp"

namespace kernbench {

/// One setting of a bench's tunable parameters on one panel.
struct Candidate {
  /// What was chosen beside the user's parameters; nothing, for a panel's defaults.
  std::vector<NamedValue> choices;
  Point point;
};

/// The space that `tune` searches.
struct Candidates {
  static constexpr Index max_count = 100'000;

  /// Those that fit, each once however many choices lead to it, lowest roofline first.
  std::vector<Candidate> viable;
  Index refused = 0;
  Index over_scratch = 0;
  Index over_hbm = 0;
  std::string first_refusal;
};

/// Plans every panel's defaults and the product of its tunables. Throws InputError for bad options, and past
/// `max_count`.
Candidates list_candidates(const Bench& bench, const StudyOptions& options);

}  // namespace kernbench
