#include "kernbench/runtime/shortcuts.hpp"

#include <algorithm>
#include <chrono>
#include <map>

#include "kernbench/base/interrupt.hpp"
#include "kernbench/runtime/estimator.hpp"

namespace kernbench::detail {
namespace {

/// When so many Results are kept, they are dropped, so that a long run of different launches takes flat memory.
constexpr std::size_t most_known = 4096;

struct NotTwins {};

Key key_of(const Batch& batch) {
  Key key{batch.name, batch.overlapped};
  for (const Launch& launch : batch.launches)
    key.add(launch.name).add(launch.pes).add(launch.reuse->key).add(launch.reuse->own_links);
  return key;
}

/// PEs that use a shared memory are no twins.
bool all_local(const Key& key) {
  return std::ranges::all_of(key.tensors(), [](const Tensor& tensor) { return tensor.memory() == local_memory; });
}

bool owns_links(const Batch& batch) {
  return std::ranges::all_of(batch.launches,
                             [](const Launch& launch) { return launch.reuse && launch.reuse->own_links; });
}

}  // namespace

Result Shortcuts::run(Batch& batch) {
  throw_if_interrupted();
  const auto began = std::chrono::steady_clock::now();
  const ContextOptions& options = setting_.options;
  const bool keyed = std::ranges::all_of(batch.launches, [](const Launch& launch) { return launch.reuse.has_value(); });
  const bool reusing = keyed && options.reuse && !options.jitter && !rig_.watched() && rig_.at_rest();
  const Key key = reusing ? key_of(batch) : Key{};

  std::optional<Result> result = reusing ? recall(key) : std::nullopt;
  if (result) {
    rig_.advance(result->latency);
  } else {
    bool left_credits = false;
    result = simulate(batch, reusing, left_credits);
    if (reusing && !left_credits) remember(key, *result);
  }
  result->host_seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - began).count();
  return std::move(*result);
}

std::optional<Result> Shortcuts::recall(const Key& key) const {
  const auto found = known_.find(key.bytes());
  if (found == known_.end()) return std::nullopt;
  const Known& known = found->second;
  std::map<std::string_view, std::string_view> renamed;
  for (std::size_t i = 0; i < known.names.size(); ++i) {
    const std::string& name = key.tensors()[i].name();
    // The bytes of tensors that had one name cannot be told apart again.
    if (renamed.try_emplace(known.names[i], name).first->second != name) return std::nullopt;
  }
  Result result = known.result;
  result.hbm_read_by_tensor.clear();
  for (const auto& [name, bytes] : known.result.hbm_read_by_tensor)
    result.hbm_read_by_tensor[std::string(renamed.at(name))] += bytes;
  result.host_events = 0;
  if (result.estimate) result.estimate->simulated = 0;
  return result;
}

void Shortcuts::remember(const Key& key, const Result& result) {
  std::vector<std::string> names;
  for (const Tensor& tensor : key.tensors()) names.push_back(tensor.name());
  for (const auto& entry : result.hbm_read_by_tensor) {
    if (std::ranges::count(names, entry.first) == 0) return;  // The key left it out.
  }
  if (known_.size() == most_known) forget();
  known_.insert_or_assign(key.bytes(), Known{result, std::move(names)});
}

Result Shortcuts::simulate(Batch& batch, bool reusing, bool& left_credits) {
  const ContextOptions& options = setting_.options;
  const Launch& first = batch.launches.front();
  std::optional<TwinSets> twins;
  if (reusing && !batch.overlapped && first.reuse->twins && all_local(first.reuse->key))
    twins.emplace(setting_.topology, first.pes, first.reuse->twins());
  if (twins && !twins->saves()) twins.reset();
  const bool samples =
      options.estimate && !rig_.watched() && rig_.sim.idle() &&
      std::ranges::none_of(batch.launches, [](const Launch& launch) { return launch.main.has_value(); });

  std::optional<Result> result;
  if (twins) result = run_apart(batch, &*twins, samples, left_credits);
  if (!result && samples) result = run_apart(batch, nullptr, samples, left_credits);
  // The credits that a fresh Rig leaves behind are lost to the next launch.
  if (left_credits && !samples) result.reset();
  if (result) {
    rig_.advance(result->latency);
    return std::move(*result);
  }
  result = rig_.run(batch);
  left_credits = !owns_links(batch) && rig_.left_credits();
  return std::move(*result);
}

std::optional<Result> Shortcuts::run_apart(Batch& batch, const TwinSets* twins, bool samples,
                                           bool& left_credits) const {
  const ContextOptions& options = setting_.options;
  const auto run = [&](const std::optional<Cuts>& cuts) { return sample(batch, twins, cuts, left_credits); };
  try {
    if (!samples) return run(std::nullopt).result;
    Result result = estimate(run, options.sampling, std::max<Duration>(rig_.sim.now(), foreseen));
    if (options.limits.time == Limits{}.time || result.latency <= options.limits.time) return result;
    throw KernelError("kernel '" + batch.name + "' would pass the limit of " + format_ns(options.limits.time) +
                      " of simulated time: its estimate is " + format_ns(result.latency));
  } catch (const NotTwins&) {
    return std::nullopt;
  }
}

Sample Shortcuts::sample(Batch& batch, const TwinSets* twins, const std::optional<Cuts>& cuts,
                         bool& left_credits) const {
  Rig rig{setting_, nullptr};
  rig.advance(rig_.sim.now());
  std::optional<Result> result;
  try {
    result = rig.run(batch, twins, cuts);
  } catch (const KernelError& error) {
    // The whole launch may fail too, and will then blame the PE that it should.
    if (twins != nullptr) throw NotTwins{};
    if (std::ranges::none_of(rig.runner.census().sites(), &Census::Site::cut)) throw;
    std::throw_with_nested(KernelError(std::string(error.what()) +
                                       "\nThis was a sampled run, with its marked loops cut short. Loops that exchange "
                                       "messages need one name and one number of rounds."));
  }
  if (!result) throw NotTwins{};
  left_credits = !owns_links(batch) && rig.left_credits();
  Sample taken{std::move(*result), std::move(rig.runner.census())};
  for (const auto& entry : taken.census.pes())
    taken.copies[entry.first] = twins != nullptr ? twins->copies(entry.first) : 1;
  return taken;
}

}  // namespace kernbench::detail
