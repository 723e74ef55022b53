// Tiles, references and tensors, and their slices.
#include <fmt/format.h>

#include "driver.hpp"
#include "kernbench/kernels/llm/held.hpp"
#include "kernbench/tl/select.hpp"
#include "module.hpp"

namespace kernbench::python {
namespace {

using Subscript = Hinted<"int | slice | None | tuple[int | slice | None, ...]">;

struct Stretch {
  Range range;
  Index step = 1;
};

/// A slice is cut down to the axis, as in Python.
Stretch stretch_of(py::handle index, Index size) {
  if (PySlice_Check(index.ptr()) == 0) {
    const Index at = whole_number(index);
    if (at < -size || at >= size) throw py::index_error(fmt::format("index {} is outside an axis of {}", at, size));
    return {{at < 0 ? at + size : at, 1}};
  }
  Py_ssize_t first = 0;
  Py_ssize_t end = 0;
  Py_ssize_t step = 0;
  if (PySlice_Unpack(index.ptr(), &first, &end, &step) != 0) throw py::error_already_set();
  if (step < 0) throw py::value_error("a view cannot run backwards");
  const Index count = PySlice_AdjustIndices(size, &first, &end, step);
  return {{first, count}, step};
}

py::tuple indices_of(py::handle key) {
  return py::isinstance<py::tuple>(key) ? py::reinterpret_borrow<py::tuple>(key) : py::tuple(py::make_tuple(key));
}

[[noreturn]] void refuse_indices(const Shape& shape) {
  throw py::index_error("there are too many indices for the shape " + to_string(shape));
}

/// As in NumPy, a number drops its axis and None adds one.
template <class Viewed>
Viewed subscripted(Viewed view, py::handle key, SourceLine line) {
  const Shape whole = view.shape();
  std::vector<Index> sizes;
  bool reshapes = false;
  Index axis = 0;
  for (const py::handle index : indices_of(key)) {
    reshapes = reshapes || PySlice_Check(index.ptr()) == 0;
    if (index.is_none()) {
      sizes.push_back(1);
      continue;
    }
    if (axis == whole.rank()) refuse_indices(whole);
    const auto [range, step] = stretch_of(index, whole[axis]);
    view = view.slice(axis++, range, step, line);
    if (PySlice_Check(index.ptr()) != 0) sizes.push_back(range.count);
  }
  if (!reshapes) return view;
  sizes.insert(sizes.end(), whole.begin() + axis, whole.end());
  return view.reshape(Shape::of(sizes), line);
}

/// With a size of -1 worked out from the other.
Shape inferred(const Shape& shape, Index elements) {
  if (shape == Shape{-1}) return elements;
  if (shape.rank() != 2 || std::max(shape[0], shape[1]) < 1) return shape;
  return {shape[0] == -1 ? elements / shape[1] : shape[0], shape[1] == -1 ? elements / shape[0] : shape[1]};
}

Tensor tensor_view(Tensor view, const Subscript& key) {
  const Shape whole = view.shape();
  Index axis = 0;
  for (const py::handle index : indices_of(key.object)) {
    if (axis == whole.rank()) refuse_indices(whole);
    if (PySlice_Check(index.ptr()) == 0) refuse_type("a slice, since a Tensor's views keep their axes", index);
    const auto [range, step] = stretch_of(index, whole[axis]);
    if (step != 1) throw py::value_error("a Tensor's view has no step");
    view = axis++ == 0 ? view.rows(range) : view.cols(range);
  }
  return view;
}

/// NumPy would otherwise make an array of the object itself.
Hinted<"NoReturn"> refuse_array(const py::object& /*self*/, const py::args& /*args*/, const py::kwargs& /*kwargs*/) {
  throw py::type_error(
      "its values are on the machine; use ctx.to_host(tensor), or in a kernel await tl.read_all(tile)");
}

template <class Viewed>
py::class_<Owned<Viewed>> bind_viewable(py::module_& module, const char* name, const char* doc) {
  using Self = Owned<Viewed>;
  const auto transposed = [](const Self& self) { return Self{self.value.trans(), self.family}; };
  return py::class_<Self>(module, name, doc)
      .def_property_readonly(
          "shape", [](const Self& self) { return self.value.shape(); }, "At most two sizes.")
      .def_property_readonly(
          "dtype", [](const Self& self) { return self.value.dtype(); }, "Such as 'f16'.")
      .def_property_readonly(
          "size", [](const Self& self) { return self.value.size(); }, "The number of elements.")
      .def_property_readonly(
          "bytes", [](const Self& self) { return self.value.bytes(); }, "Of its elements.")
      .def_property_readonly(
          "address", [](const Self& self) { return self.value.address(); }, "Of its first element.")
      .def_property_readonly("T", transposed, "The same as `trans()`.")
      .def("trans", transposed, "The transposed view.")
      .def(
          "__getitem__",
          [](const Self& self, const Subscript& key) {
            return Self{subscripted(self.value, key.object, caller_line()), self.family};
          },
          "key"_a, "A view, which costs no time and no scratch: `x[8:16]`, `x[:, ::2]`, `x[0]`, `x[:, None]`.")
      .def(
          "reshape",
          [](const Self& self, const Shape& shape) {
            return Self{self.value.reshape(inferred(shape, self.value.size()), caller_line()), self.family};
          },
          "shape"_a, "A view. It never moves data, so a matrix must be dense; `tl.cast` gives a dense copy.")
      .def(
          "broadcast_to",
          [](const Self& self, const Shape& shape) {
            return Self{self.value.broadcast_to(shape, caller_line()), self.family};
          },
          "shape"_a, "A view that repeats elements.")
      .def("__array__", refuse_array)
      .def("__repr__", [name](const Self& self) {
        return fmt::format("<{} of {} {}>", name, name_of(self.value.dtype()), to_string(self.value.shape()));
      });
}

void bind_tensor(py::module_& module) {
  // It is a Held, so that the outputs of an `llm.Step` are tensors like any other. A view keeps its tensor.
  const py::keep_alive<0, 1> of_self;
  const auto transposed = [](const Tensor& self) { return self.trans(); };
  py::class_<llm::Held>(module, "Tensor", "A vector or matrix on the machine. A kernel receives it as a TensorRef.")
      .def_property_readonly(
          "name", [](const Tensor& self) { return self.name(); }, "As errors and byte counts have it.")
      .def_property_readonly(
          "shape", [](const Tensor& self) { return self.shape(); }, "Of the whole.")
      .def_property_readonly(
          "dtype", [](const Tensor& self) { return self.dtype(); }, "Such as 'f16'.")
      .def_property_readonly(
          "sharding", [](const Tensor& self) { return self.sharding(); }, "Which PE holds what.")
      .def_property_readonly(
          "pes", [](const Tensor& self) { return self.pes(); }, "Those with a shard.")
      .def_property_readonly(
          "alive", [](const Tensor& self) { return self.alive(); }, "False once it is freed, or its Context is gone.")
      .def_property_readonly("T", py::cpp_function(transposed, of_self, py::is_method(py::none())),
                             "The same as `trans()`.")
      .def("trans", transposed, of_self, "The transposed view.")
      .def("__getitem__", tensor_view, "key"_a, of_self, "A view of a block: `x[8:16]`, `x[:, :64]`.")
      .def(
          "on", [](const Tensor& self, PeId pe) { return self.on(pe); }, "pe"_a,
          "That PE's shard, which is empty if it holds none.")
      .def("__array__", refuse_array)
      .def("__repr__", [](const Tensor& self) {
        if (!self.alive()) return std::string("<Tensor that is gone>");
        return fmt::format("<Tensor '{}' of {} {}>", self.name(), name_of(self.dtype()), to_string(self.shape()));
      });
}

}  // namespace

template <>
Tile from_python<Tile>(py::handle given) {
  return usable(require_instance<Owned<Tile>>(given, "a Tile"), "this tile");
}

template <>
py::object to_python(const Tile& tile) {
  return tile ? py::cast(own(tile)) : py::none();
}

template <>
TensorRef from_python<TensorRef>(py::handle given) {
  return usable(require_instance<Owned<TensorRef>>(given, "a TensorRef"), "this reference to a raw address");
}

/// One to a tensor knows its Context. One to a raw address was checked against the running kernel's machine alone.
template <>
py::object to_python(const TensorRef& ref) {
  return py::cast(ref.handle().id != 0 ? Owned<TensorRef>{ref} : own(ref));
}

template <>
Tensor from_python<Tensor>(py::handle given) {
  return *require_instance<llm::Held>(given, "a Tensor");
}

template <>
py::object to_python(const Tensor& tensor) {
  return tensor ? py::cast(llm::Held{tensor}) : py::none();
}

void bind_views(py::module_& module) {
  // Python would take any Tile for true, and for unequal to any number.
  constexpr const char* no_value = "a Tile's values are on the machine; steer by `await tl.read(tile)`";
  bind_viewable<Tile>(module, "Tile", "A scalar, vector or matrix in one PE's scratch, until its scope ends.")
      .def("__bool__", [](const py::object& /*self*/) -> bool { throw py::type_error(no_value); })
      .def(
          "__eq__",
          [](const py::object& self, const py::object& other) {
            if (PyNumber_Check(other.ptr()) != 0) throw py::type_error(no_value);
            return self.is(other);
          },
          "other"_a)
      .def("__hash__", [](const py::object& self) { return reinterpret_cast<std::uintptr_t>(self.ptr()); });
  bind_viewable<TensorRef>(module, "TensorRef", "A kernel's view of one PE's shard of a tensor, or of a raw address.")
      .def(
          "on", [](const TensorRef& self, PeId pe) { return self.on(pe, caller_line()); }, "pe"_a,
          "The whole shard that another PE holds of the same tensor.")
      .def(
          "offset", [](const TensorRef& self, Index axis) { return self.offset(axis, caller_line()); }, "axis"_a,
          "Where its first element is along that axis of the whole tensor.")
      .def_property_readonly(
          "whole_shape", [](const TensorRef& self) { return self.whole_shape(caller_line()); }, "Of the tensor.")
      .def_property_readonly(
          "part", [](const TensorRef& self) { return self.part(caller_line()); },
          "What it holds, if it is a whole shard.")
      .def_property_readonly(
          "sharding", [](const TensorRef& self) { return self.sharding(caller_line()); }, "Of the tensor.");
  bind_tensor(module);
  module.def(
      "select",
      [](const TensorRef& shard, const Positions& rows, const Positions& cols) {
        return select(shard, rows, cols, caller_line());
      },
      "shard"_a, "rows"_a, "cols"_a = Positions{Range{0, 1}}, "The view with these positions of the whole tensor.");
}

}  // namespace kernbench::python
