#include "kernbench/runtime/context.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "kernbench/analysis/sanitizer.hpp"
#include "kernbench/runtime/context_impl.hpp"

namespace kernbench {
namespace {

const Topology& validated(const Topology& topology) {
  validate(topology);
  return topology;
}

ContextOptions validated(ContextOptions options) {
  if (options.limits.events < 1 || options.limits.time <= Duration::zero()) {
    throw InputError("the limits on events and simulated time must be above zero");
  }
  if (options.estimate && options.sanitize)
    throw InputError("an estimate runs only samples, so it does not go with the sanitizer");
  options.values = options.has_values();
  return options;
}

}  // namespace

Context::Impl::Impl(const Topology& machine_topology, const ContextOptions& context_options)
    : topology(validated(machine_topology)),
      options(validated(context_options)),
      cost(options.cost_model ? options.cost_model : std::make_shared<CostModel>(topology)),
      executor(options.values ? std::make_unique<DataExecutor>(memory, options.threads) : nullptr) {
  if (options.sanitize) {
    sanitizer = make_sanitizer(topology, executor.get(), [this](std::uint32_t id) { return tensors.name_of(id); });
    rig.reporter.add(*sanitizer);
  }
  if (executor) rig.reporter.add(*executor);
}

Result Context::Impl::submit(detail::Launch launch) {
  require_idle("a launch");
  detail::Batch alone{launch.name};
  (overlap != nullptr ? overlap->batch : alone).launches.push_back(std::move(launch));
  return overlap != nullptr ? Result{} : run(alone);
}

Result Context::Impl::run(detail::Batch& batch) {
  launching = true;
  try {
    Result result = shortcuts.run(batch);
    launching = false;
    return result;
  } catch (...) {
    launching = false;
    throw;
  }
}

void Context::Impl::require_values(std::string_view what) const {
  require_at_rest(what);
  if (!options.values) throw InputError(fmt::format("{} needs values, but this Context is timing-only", what));
}

void Context::Impl::require_idle(std::string_view what) const {
  if (launching) throw InputError(fmt::format("{} is for the host between launches, not for a coroutine in one", what));
}

void Context::Impl::require_at_rest(std::string_view what) const {
  require_idle(what);
  if (overlap != nullptr && !overlap->batch.launches.empty()) {
    throw InputError(fmt::format("{} cannot come between launches that overlap; call it before or after", what));
  }
}

const std::vector<Observer*>& Context::Impl::watchers() {
  rig.reporter.forget_destroyed();
  return rig.reporter.detail_observers();
}

Context::Context(const Topology& topology, const ContextOptions& options)
    : impl_(std::make_unique<Impl>(topology, options)) {}
// Attachments go first, so that no Group in a background coroutine calls back as that is destroyed.
Context::~Context() { impl_->attached.clear(); }

const Topology& Context::topology() const { return impl_->topology; }
const ContextOptions& Context::options() const { return impl_->options; }
const CostModel& Context::cost_model() const { return *impl_->cost; }
Time Context::now() const { return impl_->rig.sim.now(); }
void Context::foresee(Duration work) { impl_->shortcuts.foreseen = work; }
Simulation& Context::simulation() { return impl_->rig.sim; }

void Context::observe(Observer& observer) {
  impl_->require_at_rest("observe");
  impl_->rig.reporter.add(observer);
}

void Context::unobserve(const Observer& observer) {
  impl_->require_at_rest("unobserve");
  if (!impl_->rig.reporter.remove(observer)) throw InputError("unobserve was given an observer that is not watching");
}

std::vector<std::unique_ptr<Observer>>& Context::attached() { return impl_->attached; }

Tensor Context::empty(const Shape& shape, DType dtype, const Placement& placement, std::string name) {
  impl_->require_idle("making a tensor");
  return Tensor{impl_->tensors.allocate(shape, dtype, placement, std::move(name))};
}

Tensor Context::generate(const Shape& shape, DType dtype, const std::function<HostArray(const Region&)>& contents,
                         const Placement& placement, std::string name) {
  const Tensor tensor = empty(shape, dtype, placement, std::move(name));
  try {
    if (impl_->options.values) impl_->tensors.fill(tensor.info(), contents, impl_->memory);
  } catch (...) {
    free(tensor);
    throw;
  }
  for (Observer* observer : impl_->watchers()) {
    for (const View& shard : tensor.info().views) observer->on_host_write(shard);
  }
  return tensor;
}

Tensor Context::zeros(const Shape& shape, DType dtype, const Placement& placement, std::string name) {
  const auto contents = [&](const Region& region) { return HostArray::zeros(detail::shape_of(region, shape), dtype); };
  return generate(shape, dtype, contents, placement, std::move(name));
}

Tensor Context::random(const Shape& shape, DType dtype, std::uint64_t seed, const Placement& placement,
                       std::string name) {
  const auto contents = [&](const Region& region) {
    const Index width = whole_region(shape).cols.count;
    const Shape part = detail::shape_of(region, shape);
    if (region.cols.count == width) return HostArray::random(part, dtype, seed, region.rows.first * width);
    HostArray values{part, dtype};
    for (Index row = 0; row < region.rows.count; ++row) {
      const Index first = (region.rows.first + row) * width + region.cols.first;
      values.set_block({row, 1}, {0, part[1]}, HostArray::random({1, part[1]}, dtype, seed, first));
    }
    return values;
  };
  return generate(shape, dtype, contents, placement, std::move(name));
}

Tensor Context::from_host(const HostArray& values, const Placement& placement, std::string name) {
  const auto contents = [&](const Region& region) { return values.block(region.rows, region.cols); };
  return generate(values.shape(), values.dtype(), contents, placement, std::move(name));
}

void Context::free(const Tensor& tensor) {
  impl_->require_idle("free");
  require_own(tensor);
  if (impl_->overlap != nullptr) {
    std::vector<Tensor>& freed = impl_->overlap->freed;
    if (std::find(freed.begin(), freed.end(), tensor) != freed.end()) {
      throw InputError(fmt::format("tensor '{}' is freed twice", tensor.name()));
    }
    return freed.push_back(tensor);
  }
  const detail::TensorInfo& info = tensor.info();
  if (info.base == nullptr) {
    for (Observer* observer : impl_->watchers()) {
      for (const View& shard : info.views) observer->on_free(shard);
    }
    if (impl_->options.values) {
      for (const View& shard : info.views) impl_->memory.erase(shard.address, shard.bytes());
    }
  }
  impl_->tensors.free(info);
}

HostArray Context::to_host(const Tensor& tensor, Index replica) const {
  impl_->require_values("to_host");
  require_own(tensor);
  return detail::TensorStore::gather(tensor.info(), replica, impl_->memory);
}

const MemoryStore& Context::memory() const {
  impl_->require_values("memory");
  return impl_->memory;
}

void Context::write(Space space, PhysAddr address, const HostArray& values) {
  impl_->require_at_rest("write");
  require_inside(topology(), space, address, std::ssize(values.bytes()));
  if (impl_->options.values) impl_->memory.write(space, address, values);
  for (Observer* observer : impl_->watchers()) {
    observer->on_host_write(View::dense(space, address, 1, values.size(), values.dtype()));
  }
}

void Context::wire(PeId a, const Port& port_of_a, PeId b, const Port& port_of_b) {
  impl_->require_at_rest("wire");
  impl_->wiring.wire(a, port_of_a, b, port_of_b);
  impl_->shortcuts.forget();
  impl_->rig.machine->drop_retired_links();
}

Channel Context::open_channel(std::vector<PeId> pes, std::string name) {
  return impl_->wiring.open_channel(std::move(pes), std::move(name));
}

void Context::close_channel(Channel channel) noexcept {
  impl_->wiring.close_channel(channel);
  if (!impl_->launching) impl_->rig.machine->drop_retired_links();
}

void Context::collect_pes(const Tensor& tensor, std::vector<PeId>& pes) {
  pes.insert(pes.end(), tensor.pes().begin(), tensor.pes().end());
}

void Context::require_own(const Tensor& tensor) const {
  if (tensor.info().machine == &topology()) return;
  throw InputError(fmt::format("tensor '{}' belongs to another Context", tensor.name()));
}

Result Context::launch_body(std::vector<PeId> pes, std::string_view name, std::optional<Reuse> reuse, KernelBody body) {
  if (pes.empty()) {
    throw InputError(
        fmt::format("kernel '{}' has no PE to run on; pass it a Tensor, or name PEs with launch_on", name));
  }
  std::sort(pes.begin(), pes.end());
  pes.erase(std::unique(pes.begin(), pes.end()), pes.end());
  for (const PeId pe : pes) topology().require_pe(pe);
  if (reuse) {
    // A kernel that is not run again cannot find this out.
    for (const Tensor& tensor : reuse->key.tensors()) require_own(tensor);
  }
  return impl_->submit({std::string(name), std::move(pes), std::move(body), std::move(reuse)});
}

Result Context::run(std::string_view name, Task<> main) {
  return impl_->submit({.name = std::string(name), .main = std::move(main)});
}

Result Context::overlap(std::string_view name, const std::function<void()>& launch_all) {
  impl_->require_idle("overlap");
  if (impl_->overlap != nullptr) {
    launch_all();
    return {};
  }
  Impl::Overlap queued{{std::string(name), true}};
  impl_->overlap = &queued;
  Result result;
  std::exception_ptr failure;
  try {
    launch_all();
    if (!queued.batch.launches.empty()) result = impl_->run(queued.batch);
  } catch (...) {
    failure = std::current_exception();
  }
  impl_->overlap = nullptr;
  for (const Tensor& tensor : queued.freed) {
    if (tensor.alive()) free(tensor);  // A view may have gone with its tensor.
  }
  if (failure) std::rethrow_exception(failure);
  return result;
}

}  // namespace kernbench
