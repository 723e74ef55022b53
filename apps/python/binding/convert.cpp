#include "convert.hpp"

#include <fmt/format.h>

#include <cstring>

#include "kernbench/data/npy.hpp"

namespace kernbench::python {
namespace {

/// Empty for a type that NumPy lacks.
std::string_view numpy_name(DType dtype) {
  switch (dtype) {
    case DType::f32: return "float32";
    case DType::f16: return "float16";
    case DType::i8: return "int8";
    case DType::i32: return "int32";
    default: return {};
  }
}

bool is_list_of_values(py::handle given) { return PySequence_Check(given.ptr()) != 0 && !py::hasattr(given, "keys"); }

}  // namespace

void refuse_type(std::string_view expected, py::handle given) {
  const auto name = py::type::handle_of(given).attr("__name__").cast<std::string>();
  throw py::type_error(fmt::format("expected {}, got {}{}", expected, given.is_none() ? "None" : name,
                                   py::hasattr(given, "__await__") ? "; await it first" : ""));
}

Index whole_number(py::handle given) {
  const Py_ssize_t number = PyNumber_AsSsize_t(given.ptr(), PyExc_OverflowError);
  if (number == -1 && PyErr_Occurred() != nullptr) throw py::error_already_set();
  return number;
}

py::module_ own_module(const std::string& name) { return py::module_::import(("kernbench." + name).c_str()); }

py::object json_object(const Document& document) {
  return py::module_::import("json").attr("loads")(to_json(document, JsonLayout::one_line));
}

template <>
Shape from_python<Shape>(py::handle given) {
  if (PyIndex_Check(given.ptr()) != 0 && PySequence_Check(given.ptr()) == 0) return whole_number(given);
  if (PySequence_Check(given.ptr()) == 0) refuse_type("a shape", given);
  std::vector<Index> sizes;
  for (const py::handle size : given) sizes.push_back(whole_number(size));
  return Shape::of(sizes);
}

template <>
py::object to_python(const Shape& shape) {
  py::tuple sizes(shape.rank());
  for (Index axis = 0; axis < shape.rank(); ++axis) sizes[axis] = shape[axis];
  return sizes;
}

template <>
DType from_python<DType>(py::handle given) {
  if (py::isinstance<py::str>(given)) return parse_dtype(given.cast<std::string_view>());
  const py::object numpy_type = py::module_::import("numpy").attr("dtype");
  if (!py::isinstance<py::type>(given) && !py::isinstance(given, numpy_type))
    refuse_type("a type such as 'f16'", given);
  return parse_dtype(numpy_type(given).attr("name").cast<std::string>());
}

template <>
py::object to_python(const DType& dtype) {
  return py::cast(name_of(dtype));
}

template <>
Range from_python<Range>(py::handle given) {
  if (PySlice_Check(given.ptr()) == 0 && PyRange_Check(given.ptr()) == 0) refuse_type("a slice or a range", given);
  const py::object start = given.attr("start");
  const py::object step = given.attr("step");
  const Index first = start.is_none() ? 0 : whole_number(start);
  const Index end = whole_number(given.attr("stop"));
  if (first < 0 || end < first || end > Shape::max_elements || (!step.is_none() && whole_number(step) != 1))
    throw InputError("expected consecutive positions from 0 up, got " + py::repr(given).cast<std::string>());
  return {first, end - first};
}

template <>
py::object to_python(const Range& range) {
  return py::reinterpret_steal<py::object>(
      PySlice_New(py::int_(range.first).ptr(), py::int_(range.end()).ptr(), nullptr));
}

template <>
Positions from_python<Positions>(py::handle given) {
  if (PySlice_Check(given.ptr()) != 0 || (PyRange_Check(given.ptr()) != 0 && whole_number(given.attr("step")) == 1))
    return from_python<Range>(given);
  Positions positions;
  for (const py::handle position : given) positions.append(Range{whole_number(position), 1});
  return positions;
}

template <>
py::object to_python(const Positions& positions) {
  if (positions.contiguous())
    return py::module_::import("builtins").attr("range")(positions.span().first, positions.span().end());
  py::list each;
  for (Index local = 0; local < positions.size(); ++local) each.append(positions[local]);
  return each;
}

template <>
TileSize from_python<TileSize>(py::handle given) {
  const auto sizes = from_python<Shape>(given);
  if (sizes.rank() != 3) throw InputError("expected the sizes (m, k, n), got " + to_string(sizes));
  return {sizes[0], sizes[1], sizes[2]};
}

template <>
py::object to_python(const TileSize& size) {
  return py::make_tuple(size.m, size.k, size.n);
}

template <>
PhysAddr from_python<PhysAddr>(py::handle given) {
  if (!py::isinstance<py::int_>(given) || given < py::int_(0)) refuse_type("an address", given);
  return PhysAddr::decode(given.cast<std::uint64_t>());
}

template <>
py::object to_python(const PhysAddr& address) {
  return py::int_(address.encode());
}

HostArray host_array(py::handle given, std::optional<DType> dtype, std::string_view name) {
  const py::module_ numpy = py::module_::import("numpy");
  const py::object array = numpy.attr("asarray")(given, "order"_a = "C");
  const auto stored = py::str(array.attr("dtype")).cast<std::string>();
  for (const DType same : all_dtypes) {
    if (stored != numpy_name(same) || dtype.value_or(same) != same) continue;
    HostArray values{from_python<Shape>(array.attr("shape")), same};
    std::copy_n(static_cast<const std::byte*>(py::buffer(array).request().ptr), values.bytes().size(),
                values.bytes().begin());
    return values;
  }
  const py::object file = py::module_::import("io").attr("BytesIO")();
  own_module("_spelling").attr("save_array")(file, array);
  return parse_npy(py::bytes(file.attr("getvalue")()).cast<std::string_view>(), name.empty() ? "the array" : name,
                   dtype);
}

template <>
HostArray from_python<HostArray>(py::handle given) {
  return host_array(given, {}, {});
}

template <>
py::object to_python(const HostArray& values) {
  if (numpy_name(values.dtype()).empty()) return to_python(values.cast(DType::f32));
  py::object array = py::module_::import("numpy").attr("empty")(values.shape(), numpy_name(values.dtype()));
  std::ranges::copy(values.bytes(), static_cast<std::byte*>(py::buffer(array).request(/*writable=*/true).ptr));
  return array;
}

template <>
Value from_python<Value>(py::handle given) {
  if (py::hasattr(given, "tolist")) return from_python<Value>(given.attr("tolist")());
  if (given.is_none()) return off;
  if (py::isinstance<py::bool_>(given)) return given.cast<bool>();
  if (py::isinstance<py::int_>(given)) return whole_number(given);
  if (py::isinstance<py::float_>(given)) return given.cast<double>();
  if (py::isinstance<py::str>(given)) return given.cast<std::string>();
  if (!is_list_of_values(given)) refuse_type("a number, a text, a list of numbers or None", given);
  const py::list items{py::reinterpret_borrow<py::object>(given)};
  if (std::all_of(items.begin(), items.end(), [](py::handle item) { return PyIndex_Check(item.ptr()) != 0; }))
    return items.cast<std::vector<Index>>();
  return items.cast<std::vector<double>>();
}

template <>
py::object to_python(const Value& value) {
  return std::visit(
      []<class T>(const T& held) -> py::object {
        if constexpr (std::is_same_v<T, Off>) {
          return py::none();
        } else {
          return py::cast(held);
        }
      },
      value);
}

}  // namespace kernbench::python
