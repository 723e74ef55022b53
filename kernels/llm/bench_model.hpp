#pragma once

// The parameters that say which model a bench runs, in which types and with what routing.

#include "kernbench/kernels/llm/sizing.hpp"
#include "kernbench/study/bench.hpp"

namespace kernbench::llm {

/// A bench that has them also needs a `seed`.
std::vector<Param> model_params();
/// Derives them. One that `replays` has no use for those of the routing.
void derive_model_params(Point& point, bool replays = false);

/// Of `--model`, or the default one, with the point's types of weights and cache. It is read once for all points.
const model::Description& model_of(const Point& point);
bool has_experts(const Point& point);

// Once they are derived.

Sizes sizes_of(const Point& point);
moe::Draws draws_of(const Point& point);

/// A whole number, unless it was left open.
std::optional<Index> if_given(const Point& point, std::string_view name);

}  // namespace kernbench::llm
