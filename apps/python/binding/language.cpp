// The commands of `tl`: memory, arithmetic and messages.
#include <fmt/format.h>

#include "driver.hpp"
#include "module.hpp"

namespace kernbench::python {
namespace {

using Language = py::class_<KernelHandle>;

template <class... Operands, class... Names>
void bind_elementwise(Language& tl, const char* name,
                      Pending<Tile> (*issue)(TLContext&, const Into&, SourceLine, Operands...), Names... names) {
  tl.def(
      name,
      [issue](TLContext& self, Operands... operands, const Into& out) {
        return pending(issue(self, out, caller_line(), operands...));
      },
      names..., "out"_a = py::none(),
      "Element-wise, on tiles and numbers, which broadcast as in NumPy. `out` is a tile, or a new one's type.");
}

#define KERNBENCH_PARAMETERS_1 const Operand& a
#define KERNBENCH_PARAMETERS_2 const Operand &a, const Operand &b
#define KERNBENCH_PARAMETERS_3 const Operand &a, const Operand &b, const Operand &c
#define KERNBENCH_ARGUMENTS_1 a
#define KERNBENCH_ARGUMENTS_2 a, b
#define KERNBENCH_ARGUMENTS_3 a, b, c
#define KERNBENCH_NAMES_1 "a"_a
#define KERNBENCH_NAMES_2 "a"_a, "b"_a
#define KERNBENCH_NAMES_3 "a"_a, "b"_a, "c"_a
#define KERNBENCH_BIND(name, operands, ...)                                                     \
  bind_elementwise(                                                                             \
      tl, #name,                                                                                \
      +[](TLContext& self, const Into& out, SourceLine line, KERNBENCH_PARAMETERS_##operands) { \
        return self.name(KERNBENCH_ARGUMENTS_##operands, out, line);                            \
      },                                                                                        \
      KERNBENCH_NAMES_##operands);

void bind_elementwise_table(Language& tl) { KERNBENCH_LANGUAGE_OPS(KERNBENCH_BIND) }

void bind_along_axes(Language& tl) {
  using Reduce = Pending<Tile> (TLContext::*)(const Tile&, Axis, const Into&, SourceLine);
  for (const auto& [name, reduce] : {std::pair<const char*, Reduce>{"sum", &TLContext::sum},
                                     {"max", &TLContext::max},
                                     {"min", &TLContext::min},
                                     {"argmax", &TLContext::argmax},
                                     {"argmin", &TLContext::argmin}}) {
    tl.def(
        name,
        [method = reduce](TLContext& self, const Tile& values, std::optional<Index> index, const Into& out, bool keep) {
          Axis axis;
          axis.index = index;
          axis.keep = keep;
          return pending((self.*method)(values, axis, out, caller_line()));
        },
        "values"_a, "axis"_a = py::none(), "out"_a = py::none(), py::kw_only(), "keep_dims"_a = false,
        "A reduction along an axis, or of the whole tile. `keep_dims` leaves the axis, with size 1.");
  }
  for (const auto& [name, scan] : {std::pair{"cumsum", &TLContext::cumsum}, {"softmax", &TLContext::softmax}}) {
    tl.def(
        name,
        [method = scan](TLContext& self, const Tile& values, Index axis, const Into& out) {
          return pending((self.*method)(values, axis, out, caller_line()));
        },
        "values"_a, "axis"_a = 0, "out"_a = py::none(), "Along an axis, which keeps its size.");
  }
}

Into either(const Into& out, std::optional<DType> dtype) {
  if (dtype && out.named) throw py::type_error("give `out` or `dtype`, and not both");
  return dtype ? Into{*dtype} : out;
}

void bind_filling(Language& tl) {
  const auto out = "out"_a = py::none();
  const auto dtype = "dtype"_a = py::none();
  using Type = std::optional<DType>;
  tl.def(
        "cast",
        [](TLContext& self, const Tile& values, const Into& into, Type type) {
          return pending(self.cast(values, either(into, type), caller_line()));
        },
        "values"_a, out, dtype, "A dense copy, in another type or into a tile.")
      .def(
          "copy_to",
          [](TLContext& self, const Tile& to, const Operand& values) {
            return pending(self.copy_to(to, values, caller_line()));
          },
          "to"_a, "values"_a, "Copies a tile or a number over `to`. This carries running state out of a scope.")
      .def(
          "full",
          [](TLContext& self, const Shape& shape, double value, const Into& into, Type type) {
            return pending(self.full(shape, value, either(into, type), caller_line()));
          },
          "shape"_a, "value"_a, out, dtype, "A tile of one value, by default in f32.")
      .def(
          "zeros",
          [](TLContext& self, const Shape& shape, const Into& into, Type type) {
            return pending(self.zeros(shape, either(into, type), caller_line()));
          },
          "shape"_a, out, dtype, "A tile of zeros, by default in f32.")
      .def(
          "arange",
          [](TLContext& self, Index start, Index end, const Into& into) {
            return pending(self.arange(start, end, into, caller_line()));
          },
          "start"_a, "end"_a, out, "The i32 vector `start`, ..., `end - 1`.");
}

void bind_transfers(Language& tl) {
  tl.def(
        "ref",
        [](TLContext& self, PhysAddr address, const Shape& shape, DType dtype) {
          return self.ref(address, shape, dtype, caller_line());
        },
        "address"_a, "shape"_a, "dtype"_a, "A reference to a raw address.")
      .def(
          "load",
          [](TLContext& self, const TensorRef& ref, const Into& out, const std::optional<Port>& port) {
            return pending(port ? self.load(ref, *port, out, caller_line()) : self.load(ref, out, caller_line()));
          },
          "ref"_a, "out"_a = py::none(), py::kw_only(), "port"_a = py::none(),
          "Brings data to scratch, and also to the receivers of a multicast `port`. It does not convert.")
      .def(
          "gather",
          [](TLContext& self, const TensorRef& table, const Tile& indices, const Into& out) {
            return pending(self.gather(table, indices, out, caller_line()));
          },
          "table"_a, "indices"_a, "out"_a = py::none(), "Row i of the result is row `indices[i]` of `table`.")
      .def(
          "store",
          [](TLContext& self, const TensorRef& ref, const Tile& values) {
            return pending(self.store(ref, values, caller_line()));
          },
          "ref"_a, "values"_a, "Writes a tile. It does not convert.")
      .def(
          "send",
          [](TLContext& self, const Port& port, const Tile& values) {
            return pending(self.send(port, values, caller_line()));
          },
          "port"_a, "values"_a, "Completes when the last byte has left `values`.")
      .def(
          "recv",
          [](TLContext& self, const Port& port, const Hinted<"Tile | ShapeLike">& into, std::optional<DType> dtype) {
            if (dtype) return pending(self.recv(port, from_python<Shape>(into.object), *dtype, caller_line()));
            auto& tile = require_instance<Owned<Tile>>(into.object, "a Tile, or a shape and a type");
            return pending(self.recv(port, usable(tile, "this tile"), caller_line()));
          },
          "port"_a, "into"_a, "dtype"_a = py::none(), "The link's next message, into a tile or a new one of a shape.");
}

void bind_products(Language& tl) {
  tl.def(
        "dot",
        [](TLContext& self, const Tile& a, const Tile& b, const std::optional<Tile>& acc, const Into& out,
           const Epilogue& epilogue) {
          return pending(self.dot(a, b, DotOptions{acc.value_or(Tile{}), out, epilogue}, caller_line()));
        },
        "a"_a, "b"_a, "acc"_a = py::none(), "out"_a = py::none(), "epilogue"_a = py::tuple(),
        "`epilogue(a x b + acc)`, in f32 unless `out` says otherwise. `acc` is also the default destination.")
      .def(
          "composite",
          [](TLContext& self, const Operand& a, const std::optional<Operand>& b, const std::optional<Operand>& c,
             const Into& out, const std::optional<std::string>& math, const Epilogue& epilogue) {
            Composite command{{}, a, b.value_or(Operand{}), c.value_or(Operand{}), out, epilogue};
            if (math) command.math = enum_in<MathOp>(math_ops, "operation", *math);
            return pending(self.composite(command, caller_line()));
          },
          "a"_a, "b"_a = py::none(), "c"_a = py::none(), "out"_a = py::none(), py::kw_only(), "math"_a = py::none(),
          "epilogue"_a = py::tuple(),
          "`epilogue(a x b + c)`, or of the element-wise `math`, cut into tiles and pipelined. References are "
          "streamed; with one for `out`, awaiting it gives None.");
}

/// One with a number for its operand can be made anywhere.
Owned<EpilogueOp> owned_epilogue(const EpilogueOp& op) {
  return op.operand.view.present() && op.operand.view.space != Space::constant ? own(op) : Owned<EpilogueOp>{op};
}

void bind_epilogues(py::module_& module) {
  using Fused = Owned<EpilogueOp>;
  py::class_<Fused>(module, "EpilogueOp", "An element-wise operation fused into `tl.dot` or `tl.composite`.")
      .def(
          "at",
          [](const Fused& self, const std::string& scope) {
            return Fused{self.value.at(enum_named<Scope>("scope", scope, {"k_tile", "output_tile"})), self.family};
          },
          "scope"_a, "The same on each 'k_tile', or on each 'output_tile'.");
  for (const std::string& name : epilogue_registry().names()) {
    const EpilogueInfo info = epilogue_registry().at(name);
    constexpr const char* doc = "An epilogue, for `tl.dot` or `tl.composite`.";
    if (info.op == MathOp::dequant) {
      module.def(
          "dequant", [](const Operand& scales, Index group) { return owned_epilogue(dequant(scales, group)); },
          "scales"_a, "group_size"_a = 0, doc);
    } else if (info.operand.empty()) {
      module.def(
          name.c_str(), [op = info.op] { return owned_epilogue(epilogue_op(op)); }, doc);
    } else {
      module.def(
          name.c_str(), [op = info.op](const Operand& operand) { return owned_epilogue(epilogue_op(op, operand)); },
          py::arg(interned(info.operand)), doc);
    }
  }
}

}  // namespace

template <>
Port from_python<Port>(py::handle given) {
  if (py::isinstance<py::str>(given)) return Port{given.cast<std::string_view>()};
  return require_instance<Boxed<Port>>(given, "a port's name, or a Port").value;
}

template <>
py::object to_python(const Port& port) {
  return py::cast(Boxed<Port>{port});
}

template <>
Operand from_python<Operand>(py::handle given) {
  if (PyFloat_Check(given.ptr()) != 0) return given.cast<double>();
  if (PyLong_Check(given.ptr()) != 0) return whole_number(given);
  if (const auto* tile = instance_of<Owned<Tile>>(given)) return usable(*tile, "this tile");
  if (instance_of<Owned<TensorRef>>(given) != nullptr) return from_python<TensorRef>(given);
  if (!py::isinstance(given, py::module_::import("numbers").attr("Real"))) refuse_type("a Tile or a number", given);
  return PyIndex_Check(given.ptr()) != 0 ? Operand{whole_number(given)} : Operand{given.cast<double>()};
}

template <>
Into from_python<Into>(py::handle given) {
  if (given.is_none()) return {};
  if (py::isinstance<py::str>(given)) return from_python<DType>(given);
  if (const auto* tile = instance_of<Owned<Tile>>(given)) return usable(*tile, "this tile");
  if (instance_of<Owned<TensorRef>>(given) != nullptr) return from_python<TensorRef>(given);
  if (py::hasattr(given, "__await__")) refuse_type("a Tile", given);
  return from_python<DType>(given);
}

template <>
Epilogue from_python<Epilogue>(py::handle given) {
  if (py::isinstance<py::str>(given)) return parse_epilogue(given.cast<std::string_view>());
  Epilogue epilogue;
  const bool alone = instance_of<Owned<EpilogueOp>>(given) != nullptr;
  const py::object ops = alone ? py::object(py::make_tuple(given)) : py::reinterpret_borrow<py::object>(given);
  for (const py::handle op : ops)
    epilogue.push_back(usable(require_instance<Owned<EpilogueOp>>(op, "an EpilogueOp"), "this epilogue's operand"));
  return epilogue;
}

void bind_language(py::module_& module) {
  const py::class_<Boxed<Port>> port(module, "Port",
                                     "A Group's link. A port that the host wired is just its name, such as 'next'.");
  bind_epilogues(module);
  Language tl(module, "TLContext",
              "The kernel language on one PE. A call that returns a Pending issues its command at once.");
  bind_transfers(tl);
  bind_products(tl);
  bind_elementwise_table(tl);
  bind_filling(tl);
  bind_along_axes(tl);
}

}  // namespace kernbench::python
