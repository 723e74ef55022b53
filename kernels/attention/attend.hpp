#pragma once

// Attention over a KV cache, as an operator. docs/kv-cache.md has an example, and reference.hpp the check.

#include <map>
#include <memory>

#include "kernbench/kernels/attention/kv_cache.hpp"

namespace kernbench::attention {

/// Appends `k` and `v` to the cache, and writes to `out` the attention of `q` over each sequence's keys so far. Throws
/// InputError, naming what it needs, for a tensor of another shape, type or layout than the plan's. A latent layer
/// ignores `v`. One with sinks needs them as an f32 vector, whole on every PE.
Result launch(Context& ctx, const StepPlan& plan, KvCache& cache, const Tensor& q, const Tensor& k, const Tensor& v,
              const Tensor& out, const Tensor& sinks = {});

/// The append alone.
Result append(Context& ctx, const StepPlan& plan, KvCache& cache, const Tensor& k, const Tensor& v);

/// A step's checked tensors and its Groups, for a kernel of your own. Its copies share the Groups.
struct Step {
  /// Throws as `launch` does. With no `q` and `out`, the step only appends.
  Step(Context& ctx, const StepPlan& step, const KvCache& cache, const Tensor& queries, const Tensor& keys,
       const Tensor& values, const Tensor& output, const Tensor& head_sinks = {});

  /// Of the query heads that share a KV head; none if `pe` has none.
  [[nodiscard]] TensorRef sinks_of(PeId pe, Index kv_head) const;

  struct Wiring {
    CachePlan::Seat seat;
    ccl::Group team{};
    /// By `Assignment::key_parts`.
    std::map<Index, ccl::Group> mergers{};
  };

  StepPlan plan;
  Tensor q;
  Tensor k;
  Tensor v;
  Tensor out;
  Tensor sinks;
  Tensor cached_k;
  Tensor cached_v;
  std::shared_ptr<const std::map<PeId, Wiring>> wiring;
};

/// One PE's share of `launch`. Every PE of the cache awaits it, once its own shards of `q`, `k` and `v` are written,
/// and any other returns at once. When it ends, this PE's shard of `out` is written, and those of the inputs may be
/// overwritten. After the launch, call `KvCache::advance`.
Task<> attend(TLContext& tl, const Step& step);

}  // namespace kernbench::attention
