#pragma once

// The C++ types that Python sees as something else: a Shape as a tuple, a DType as a word, a HostArray as NumPy's.

#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>
#include <thread>

#include "kernbench/base/names.hpp"
#include "kernbench/config/document.hpp"
#include "kernbench/kernbench.hpp"
#include "kernbench/kernels/gemm/weights.hpp"
#include "kernbench/study/bench.hpp"

namespace kernbench::python {

namespace py = pybind11;
using namespace pybind11::literals;

/// A type annotation. write_stubs.py spells out the names that end in `Like`.
template <std::size_t Size>
struct Hint {
  constexpr Hint(const char (&written)[Size]) { std::copy_n(written, Size, text); }

  char text[Size]{};
};

/// Any object, under that annotation.
template <Hint>
struct Hinted {
  py::object object = py::none();
};

/// The Python class of a type that can also be given in other ways.
template <class T>
struct Boxed {
  T value;
};

/// That of an object which may end first, as a bench's Context does.
template <class T>
struct Lent {
  std::shared_ptr<T> object;
  /// If it is not Python's own: the only thread that is sure to be done with it in time.
  std::optional<std::thread::id> thread{};
};

/// They throw TypeError or InputError, saying what was expected.
template <class T>
T from_python(py::handle given);
template <class T>
T& borrow(py::handle given);
template <class T>
py::object to_python(const T& value);

[[noreturn]] void refuse_type(std::string_view expected, py::handle given);
/// Of whatever `operator.index` takes.
Index whole_number(py::handle given);
/// One of this package's Python modules, such as "errors".
py::module_ own_module(const std::string& name);
py::object json_object(const Document& document);

/// Null unless `given` is of T's Python class.
template <class T>
T* instance_of(py::handle given) {
  // pybind11 would look the class up by its name each time, and search further for an object of another.
  static const py::detail::type_info* const type = py::detail::get_type_info(typeid(T), /*throw_if_missing=*/true);
  if (PyObject_TypeCheck(given.ptr(), type->type) == 0) return nullptr;
  py::detail::type_caster_generic caster{type};
  return caster.load(given, /*convert=*/false) ? static_cast<T*>(caster.value) : nullptr;
}

template <class T>
T& require_instance(py::handle given, std::string_view expected) {
  T* const found = instance_of<T>(given);
  if (found == nullptr) refuse_type(expected, given);
  return *found;
}

/// The enumerator whose name is `word`, where `names` are in their order.
template <class Enum>
Enum enum_named(std::string_view kind, const std::string& word, const std::vector<std::string>& names) {
  const auto found = std::ranges::find(names, word);
  if (found == names.end()) throw InputError(unknown_name(kind, word, names));
  return static_cast<Enum>(found - names.begin());
}

/// The same by a table with a `name` for each enumerator.
template <class Enum, class Table>
Enum enum_in(const Table& table, std::string_view kind, const std::string& word) {
  std::vector<std::string> names;
  names.reserve(table.size());
  for (const auto& entry : table) names.emplace_back(entry.name);
  return enum_named<Enum>(kind, word, names);
}

/// Rounds as reading a `.npy` file does. By default the type is the machine's nearest.
HostArray host_array(py::handle given, std::optional<DType> dtype, std::string_view name);
/// A preset, file, map or Topology, with a map of overrides or None.
Topology topology_with(py::handle given, py::handle overrides);

template <class T, Hint hint>
struct ValueCaster {
  static constexpr auto name = py::detail::const_name(hint.text);
  template <class U>
  using cast_op_type = py::detail::movable_cast_op_type<U>;

  bool load(py::handle given, bool /*convert*/) {
    value.emplace(from_python<T>(given));
    return true;
  }
  static py::handle cast(const T& from, py::return_value_policy /*policy*/, py::handle /*parent*/) {
    return to_python<T>(from).release();
  }
  operator T&() { return *value; }
  operator T&&() && { return std::move(*value); }

  std::optional<T> value;
};

template <class T, Hint hint>
struct ReferenceCaster {
  static constexpr auto name = py::detail::const_name(hint.text);
  template <class>
  using cast_op_type = T&;

  bool load(py::handle given, bool /*convert*/) {
    object = &borrow<T>(given);
    return true;
  }
  operator T&() { return *object; }

  T* object = nullptr;
};

}  // namespace kernbench::python

template <kernbench::python::Hint hint>
struct pybind11::detail::type_caster<kernbench::python::Hinted<hint>> {
  PYBIND11_TYPE_CASTER(kernbench::python::Hinted<hint>, const_name(hint.text));

  bool load(handle given, bool /*convert*/) {
    value.object = reinterpret_borrow<object>(given);
    return true;
  }
  static handle cast(const kernbench::python::Hinted<hint>& from, return_value_policy /*policy*/, handle /*parent*/) {
    return from.object.inc_ref();
  }
};

#define KERNBENCH_CONVERTED(Type, hint)                                              \
  template <>                                                                        \
  kernbench::Type kernbench::python::from_python<kernbench::Type>(pybind11::handle); \
  template <>                                                                        \
  pybind11::object kernbench::python::to_python(const kernbench::Type&);             \
  template <>                                                                        \
  struct pybind11::detail::type_caster<kernbench::Type> : kernbench::python::ValueCaster<kernbench::Type, hint> {}

#define KERNBENCH_BORROWED(Type, hint)                                           \
  template <>                                                                    \
  kernbench::Type& kernbench::python::borrow<kernbench::Type>(pybind11::handle); \
  template <>                                                                    \
  struct pybind11::detail::type_caster<kernbench::Type> : kernbench::python::ReferenceCaster<kernbench::Type, hint> {}

// In convert.cpp.
KERNBENCH_CONVERTED(Shape, "ShapeLike");
KERNBENCH_CONVERTED(DType, "DTypeLike");
KERNBENCH_CONVERTED(Range, "RangeLike");
KERNBENCH_CONVERTED(Positions, "PositionsLike");
KERNBENCH_CONVERTED(TileSize, "tuple[int, int, int]");
KERNBENCH_CONVERTED(PhysAddr, "int");
KERNBENCH_CONVERTED(HostArray, "ArrayLike");
KERNBENCH_CONVERTED(Value, "Any");

// Each beside its Python class.
KERNBENCH_CONVERTED(Topology, "TopologyLike");
KERNBENCH_CONVERTED(Placement, "PlacementLike");
KERNBENCH_CONVERTED(Port, "PortLike");
KERNBENCH_CONVERTED(Tensor, "Tensor");
KERNBENCH_CONVERTED(Tile, "Tile");
KERNBENCH_CONVERTED(TensorRef, "TensorRef");
KERNBENCH_CONVERTED(Operand, "Tile | TensorRef | float");
KERNBENCH_CONVERTED(Into, "Tile | TensorRef | DTypeLike | None");
KERNBENCH_CONVERTED(Epilogue, "str | EpilogueOp | Sequence[EpilogueOp]");
KERNBENCH_CONVERTED(ccl::Buffer, "Tile | TensorRef | None");
KERNBENCH_CONVERTED(ccl::Tiles, "Sequence[Tile]");
KERNBENCH_CONVERTED(gemm::Weights, "Tensor | kernbench.gemm.Weights");
KERNBENCH_BORROWED(Context, "Context");
KERNBENCH_BORROWED(TLContext, "TLContext");
KERNBENCH_BORROWED(Point, "Point");
KERNBENCH_BORROWED(Run, "Run");
