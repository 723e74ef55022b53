// Benches written in Python.
#include "errors.hpp"
#include "kernbench/kernels/llm/held.hpp"
#include "module.hpp"
#include "vigil.hpp"

namespace kernbench::python {
namespace {

/// Python's Point, and with `run` its Run.
struct PointHandle {
  Point* point = nullptr;
};
struct RunHandle : PointHandle {
  Run* run = nullptr;
  py::object context;
};

/// Calls a bench's Python from any thread, and then takes back what it was lent.
template <class Body>
auto call_python(const Body& body) {
  const py::gil_scoped_acquire gil;
  try {
    try {
      return body();
    } catch (const py::builtin_exception& mismatch) {
      mismatch.set_error();
      throw py::error_already_set();
    }
  } catch (const py::error_already_set& raised) {
    const Fault fault = fault_of(raised);
    py::object& first = Vigil::current()->first_failure;
    if (first.is_none()) first = raised.value();
    const py::module_ errors = own_module("errors");
    if (raised.matches(errors.attr("InputError"))) throw InputError(fault.what());
    const bool says_where = raised.matches(errors.attr("KernelError")) || fault.line().line == 0;
    throw Error((says_where ? "" : to_string(fault.line()) + ": ") + fault.what());
  }
}

/// `function(handle)`, after which the handle leads nowhere.
template <class Handle>
py::object lend(const py::object& function, Handle handle) {
  const py::object lent = py::cast(std::move(handle));
  const auto take_back = [](Handle* held) {
    if constexpr (std::is_same_v<Handle, RunHandle>) instance_of<Lent<Context>>(held->context)->object.reset();
    *held = {};
  };
  const std::unique_ptr<Handle, decltype(take_back)> loan{instance_of<Handle>(lent)};
  return function(lent);
}

Result run_panel(const py::object& function, Run& run) {
  return call_python([&] {
    const Lent<Context> context{{std::shared_ptr<void>{}, &run.context()}, std::this_thread::get_id()};
    const py::object result = lend(function, RunHandle{{&run}, &run, py::cast(context)});
    return require_instance<Result>(result, "a panel to return a Result");
  });
}

std::vector<Tunable> tunables_of(const py::object& given, Point point) {
  return call_python([&] {
    std::vector<Tunable> tunables;
    for (const auto& [name, values] :
         py::dict(PyCallable_Check(given.ptr()) != 0 ? lend(given, PointHandle{&point}) : given)) {
      Tunable& tunable = tunables.emplace_back(Tunable{py::str(name), {}});
      const Param& param = point.bench().param(tunable.name);
      for (const py::handle value : values) tunable.values.push_back(param.parse(to_text(from_python<Value>(value))));
    }
    return tunables;
  });
}

/// Of the kind that its default has.
Param param_like(const std::string& name, const Value& fallback) {
  if (const bool* flag = std::get_if<bool>(&fallback)) return Param::flag(name, *flag, "");
  if (std::holds_alternative<Index>(fallback)) return Param::integer(name, fallback, "");
  if (std::holds_alternative<double>(fallback)) return Param::number(name, fallback, "");
  if (std::holds_alternative<std::vector<Index>>(fallback)) return Param::integers(name, fallback, "");
  if (std::holds_alternative<std::string>(fallback)) return Param::text(name, fallback, "");
  throw InputError("the default of '" + name + "' does not tell its kind; declare it as a Param");
}

Bench make_bench(
    const std::string& name, const Hinted<"Mapping[str, Callable[[Run], Result]]">& panels,
    const Hinted<"Mapping[str, Any] | Sequence[Param]">& params,
    const Hinted<"Mapping[str, Sequence[Any]] | Callable[[Point], Mapping[str, Sequence[Any]]] | None">& tunables,
    const Hinted<"Callable[[Point], object] | None">& plan, const std::vector<std::string>& inputs,
    const std::vector<std::string>& outputs, const std::string& summary, const std::string& version) {
  Bench bench{.name = name, .summary = summary, .version = version};
  for (const py::handle param : params.object) {
    bench.params.push_back(py::isinstance<py::str>(param)
                               ? param_like(py::str(param), from_python<Value>(params.object[param]))
                               : require_instance<Param>(param, "a Param"));
  }
  for (const std::string& input : inputs) bench.inputs.push_back({input});
  for (const std::string& output : outputs) bench.outputs.push_back({output});
  for (const auto& [panel, function] : py::dict(panels.object)) {
    const auto run = [held = py::reinterpret_borrow<py::object>(function)](Run& each) { return run_panel(held, each); };
    bench.panels.push_back({.name = py::str(panel), .run = run});
  }
  if (!plan.object.is_none())
    bench.plan = [plan](Point& point) { call_python([&] { lend(plan.object, PointHandle{&point}); }); };
  if (!tunables.object.is_none())
    bench.tunables = [tunables](const Point& point) { return tunables_of(tunables.object, point); };
  BenchRegistry{}.add(bench);
  return bench;
}

void bind_params(py::module_& module) {
  py::class_<Param> param(module, "Param", "A bench's declared parameter. A default of None is off.");
  using Make = Param (*)(std::string, Default, std::string);
  for (const auto& [name, make, doc] : {std::tuple<const char*, Make, const char*>{"count", Param::count, "From 1."},
                                        {"integer", Param::integer, "From 0."},
                                        {"integers", Param::integers, "A list of whole numbers."},
                                        {"number", Param::number, "Any finite number."},
                                        {"text", Param::text, "Any text."}}) {
    param.def_static(
        name,
        [maker = make](const std::string& called, const Value& fallback, const std::string& help) {
          return maker(called, fallback, help);
        },
        "name"_a, "default"_a, "help"_a = "", doc);
  }
  param.def_static("flag", Param::flag, "name"_a, "default"_a, "help"_a = "", "True or False.")
      .def_static("choice", Param::choice, "name"_a, "choices"_a, "help"_a = "", "The first is the default.")
      .def_static("dtype", Param::dtype, "name"_a, "choices"_a, "help"_a = "", "The first is the default.");
}

void bind_point(py::module_& module) {
  py::class_<PointHandle>(module, "Point", "A panel with its parameters, on one machine. `point['rows']` reads one.")
      .def(
          "__getitem__",
          [](Point& self, const std::string& name) { return item_named(self.params(), "parameter", name).value; },
          "name"_a)
      .def_property_readonly(
          "panel", [](Point& self) { return self.panel().name; }, "Its name.")
      .def_property_readonly(
          "topology", [](Point& self) { return self.topology(); }, "The machine.")
      .def(
          "derive", [](Point& self, const std::string& name, const Value& value) { self.derive(name, value); },
          "name"_a, "value"_a, "Replaces a parameter's default. It yields to a value that was given.")
      .def(
          "has_input", [](Point& self, const std::string& name) { return self.has_input(name); }, "name"_a,
          "Whether the user gave it.")
      .def(
          "input_shape", [](Point& self, const std::string& name) { return self.input_shape(name); }, "name"_a,
          "Known without reading the input.")
      .def(
          "state",
          [](Point& self, std::optional<double> roofline_ns, std::optional<bool> fits_scratch,
             std::optional<bool> fits_hbm, const std::optional<std::string>& not_applicable) {
            Facts& facts = self.facts;
            if (roofline_ns) facts.roofline = from_ns(std::max(*roofline_ns, 0.0));
            facts.fits_scratch = fits_scratch.value_or(facts.fits_scratch);
            if (fits_hbm) facts.fits_hbm = fits_hbm;
            facts.not_applicable = not_applicable.value_or(facts.not_applicable);
          },
          py::kw_only(), "roofline_ns"_a = py::none(), "fits_scratch"_a = py::none(), "fits_hbm"_a = py::none(),
          "not_applicable"_a = py::none(),
          "Facts that are known without simulating, by which `tune` skips candidates.");
}

void verify_values(Run& run, const Hinted<"Tensor | ArrayLike">& values, const Hinted<"ArrayLike">& reference,
                   std::optional<double> tolerance) {
  const auto* tensor = instance_of<llm::Held>(values.object);
  const HostArray result = tensor != nullptr ? run.context().to_host(**tensor) : host_array(values.object, {}, {});
  const py::buffer wanted = py::module_::import("numpy").attr("asarray")(reference.object, "float64", "C");
  const py::buffer_info doubles = wanted.request();
  run.verify(result, {static_cast<const double*>(doubles.ptr), static_cast<std::size_t>(doubles.size)},
             tolerance.value_or(tolerance_of(result.dtype())));
}

void bind_run(py::module_& module) {
  py::class_<RunHandle, PointHandle>(module, "Run", "A Point while it is simulated.")
      .def_property_readonly(
          "context",
          [](const py::object& self) {
            borrow<Run>(self);
            return Hinted<"Context">{instance_of<RunHandle>(self)->context};
          },
          "A fresh machine, until the panel returns.")
      .def_property_readonly(
          "verifying", [](Run& self) { return self.verifying(); }, "Whether to compute a reference and call `verify`.")
      .def("verify", verify_values, "values"_a, "reference"_a, "tolerance"_a = py::none(),
           "Fails the row if the relative L2 error is past the tolerance, by default that of the values' type.")
      .def(
          "input",
          [](Run& self, const std::string& name, std::optional<DType> dtype) { return self.input(name, dtype); },
          "name"_a, "dtype"_a = py::none(), "An input's values.")
      .def(
          "wants_output", [](Run& self, const std::string& name) { return self.wants_output(name); }, "name"_a,
          "Whether the user asked for it.")
      .def(
          "output", [](Run& self, const std::string& name, const HostArray& values) { self.output(name, values); },
          "name"_a, "values"_a, "Dropped unless it is wanted.")
      .def(
          "report", [](Run& self, const std::string& name, const Value& value) { self.report(name, value); }, "name"_a,
          "value"_a, "Adds a field of the bench's own to the row.");
}

[[noreturn]] void refuse_ended() { throw InputError("a Point or a Run lasts only until the bench's function returns"); }

}  // namespace

template <>
Point& borrow<Point>(py::handle given) {
  Point* const point = require_instance<PointHandle>(given, "a Point").point;
  if (point == nullptr) refuse_ended();
  return *point;
}

template <>
Run& borrow<Run>(py::handle given) {
  Run* const run = require_instance<RunHandle>(given, "a Run").run;
  if (run == nullptr) refuse_ended();
  return *run;
}

void bind_benches(py::module_& module) {
  bind_params(module);
  bind_point(module);
  bind_run(module);
  py::class_<Bench>(module, "Bench",
                    "Named panels with declared parameters, for `run`, `sweep` and `tune`. A panel makes its tensors, "
                    "launches and checks. `plan` is called first, and simulates nothing. A sweep reuses stored points "
                    "only if the bench has a `version`, which you change with its code.")
      .def(py::init(&make_bench), "name"_a, "panels"_a, "params"_a = py::tuple(), py::kw_only(),
           "tunables"_a = py::none(), "plan"_a = py::none(), "inputs"_a = py::tuple(), "outputs"_a = py::tuple(),
           "summary"_a = "", "version"_a = "")
      .def_readonly("name", &Bench::name, "As rows and files have it.")
      .def_readonly("version", &Bench::version, "Empty if it has none.");
}

}  // namespace kernbench::python
