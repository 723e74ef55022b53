#include "driver.hpp"
#include "kernbench/kernels/llm/held.hpp"
#include "module.hpp"
#include "vigil.hpp"

// A Context is for one thread at a time, and Python may use or drop its objects on any, so launches keep the GIL.

namespace kernbench::python {
namespace {

Lent<Context> make_context(const Hinted<"TopologyLike">& topology, const Hinted<"Mapping[str, Any] | None">& set,
                           bool timing_only, bool estimate, bool reuse, bool explain, bool sanitize,
                           std::optional<std::uint64_t> jitter, Index threads, std::optional<Index> max_events,
                           std::optional<double> max_time_ns) {
  ContextOptions options{.values = !timing_only,
                         .threads = threads,
                         .sanitize = sanitize,
                         .jitter = jitter,
                         .explain = explain,
                         .reuse = reuse,
                         .estimate = estimate};
  if (max_events) options.limits.events = *max_events;
  if (max_time_ns) options.limits.time = from_ns(std::max(*max_time_ns, 0.0));
  return {std::make_shared<Context>(topology_with(topology.object, set.object), options)};
}

py::object as_kernel_argument(py::handle argument, PeId pe) {
  const auto* tensor = instance_of<llm::Held>(argument);
  return tensor != nullptr ? to_python((*tensor)->on(pe)) : py::reinterpret_borrow<py::object>(argument);
}

Result launch_on(Context& ctx, const std::vector<PeId>& pes, const std::string& name, const Kernel& kernel,
                 const py::args& args, const py::kwargs& kwargs) {
  require_kernel(kernel);
  return ctx.launch_on(pes, name, [=](TLContext& tl) {
    return drive(tl, 0, [&, pe = tl.pe()](py::handle handle) {
      py::list positional;
      py::dict named;
      for (const py::handle argument : args) positional.append(as_kernel_argument(argument, pe));
      for (const auto& [key, argument] : kwargs) named[key] = as_kernel_argument(argument, pe);
      return kernel.object(handle, *positional, **named);
    });
  });
}

Result launch(Context& ctx, const std::string& name, const Kernel& kernel, const py::args& args,
              const py::kwargs& kwargs) {
  std::vector<PeId> pes;
  for (const py::handle argument : args + py::tuple(kwargs.attr("values")())) {
    if (const auto* tensor = instance_of<llm::Held>(argument))
      pes.insert(pes.end(), (*tensor)->pes().begin(), (*tensor)->pes().end());
  }
  return launch_on(ctx, pes, name, kernel, args, kwargs);
}

void bind_tensors(py::class_<Lent<Context>>& context) {
  const auto name = "name"_a = "";
  context
      .def(
          "empty",
          [](Context& self, const Shape& shape, DType dtype, const Placement& placement, std::string called) {
            return self.empty(shape, dtype, placement, std::move(called));
          },
          "shape"_a, "dtype"_a, "placement"_a, name, "A tensor that was never written: it reads as NaN.")
      .def("zeros",
           watched([](Context& self, const Shape& shape, DType dtype, const Placement& placement,
                      const std::string& called) { return self.zeros(shape, dtype, placement, called); }),
           "shape"_a, "dtype"_a, "placement"_a, name, "A tensor of zeros.")
      .def("random",
           watched([](Context& self, const Shape& shape, DType dtype, std::uint64_t seed, const Placement& placement,
                      const std::string& called) { return self.random(shape, dtype, seed, placement, called); }),
           "shape"_a, "dtype"_a, "seed"_a, "placement"_a, name,
           "Standard normal numbers, the same as in C++; integers are uniform from -127 to 127.")
      .def(
          "from_host",
          [](Context& self, const Hinted<"ArrayLike">& values, const Placement& placement, const std::string& called,
             std::optional<DType> dtype) {
            return self.from_host(host_array(values.object, dtype, called), placement, called);
          },
          "values"_a, "placement"_a, name, py::kw_only(), "dtype"_a = py::none(),
          "A copy of an array, rounded to `dtype`. By default float64 becomes f32, and int64 i32.")
      .def(
          "to_host", [](Context& self, const Tensor& tensor, Index replica) { return self.to_host(tensor, replica); },
          "tensor"_a, "replica"_a = 0, "A copy, with partial sums added up. bf16 and f8 come as float32.")
      .def(
          "free", [](Context& self, const Tensor& tensor) { self.free(tensor); }, "tensor"_a,
          "Gives its HBM back. Otherwise a tensor stays as long as its Context.")
      .def(
          "write",
          [](Context& self, PhysAddr address, const Hinted<"ArrayLike">& values, std::optional<DType> dtype) {
            self.write(Space::hbm, address, host_array(values.object, dtype, {}));
          },
          "address"_a, "values"_a, "dtype"_a = py::none(), "Puts an array at a raw address.")
      .def(
          "read",
          [](Context& self, PhysAddr address, const Shape& shape, DType dtype) {
            require_inside(self.topology(), Space::hbm, address, shape.size() * size_of(dtype));
            return self.memory().read(Space::hbm, address, shape, dtype);
          },
          "address"_a, "shape"_a, "dtype"_a, "The array at a raw address.");
}

}  // namespace

template <>
Context& borrow<Context>(py::handle given) {
  const auto& [ctx, thread] = require_instance<Lent<Context>>(given, "a Context");
  if (ctx == nullptr) throw InputError("this Context belonged to a bench's run, which has ended");
  if (thread && thread != std::this_thread::get_id()) throw InputError("a run's Context is for its panel's own thread");
  return *ctx;
}

void bind_context(py::module_& module) {
  py::class_<Lent<Context>> context(
      module, "Context",
      "One simulated machine, with its memory, its wiring and a clock that runs on across launches. The options are "
      "those of `run`, but `threads` is 1.");
  context
      .def(py::init(&make_context), "topology"_a = "default", py::kw_only(), "set"_a = py::none(),
           "timing_only"_a = false, "estimate"_a = false, "reuse"_a = true, "explain"_a = false, "sanitize"_a = false,
           "jitter"_a = py::none(), "threads"_a = 1, "max_events"_a = py::none(), "max_time_ns"_a = py::none())
      .def_property_readonly(
          "topology", [](Context& self) { return self.topology(); }, "The machine.")
      .def_property_readonly(
          "has_values", [](Context& self) { return self.options().values; }, "False if it is timing-only.")
      .def(
          "now", [](Context& self) { return to_ns(self.now()); }, "The simulated time in ns.")
      .def(
          "wire",
          [](Context& self, PeId a, const Port& port_of_a, PeId b, const Port& port_of_b) {
            self.wire(a, port_of_a, b, port_of_b);
          },
          "a"_a, "port_of_a"_a, "b"_a, "port_of_b"_a, "Joins two PEs' ports with a link each way.")
      .def("launch", watched(launch), "name"_a, "kernel"_a, py::pos_only(),
           "Runs `kernel(tl, *args, **kwargs)` on every PE that holds a shard of a Tensor argument, which it receives "
           "as a TensorRef. All PEs share the other arguments. Raises KernelError, whose cause is the kernel's "
           "exception.")
      .def("launch_on", watched(launch_on), "pes"_a, "name"_a, "kernel"_a, py::pos_only(),
           "The same on exactly these PEs.")
      .def("overlap", watched([](Context& self, const std::string& name, const Hinted<"Callable[[], object]">& all) {
             return self.overlap(name, [&] { all.object(); });
           }),
           "name"_a, "launch_all"_a,
           "Simulates together the launches that `launch_all()` makes, which return empty Results. Those on different "
           "PEs run at once.");
  bind_tensors(context);
}

}  // namespace kernbench::python
