#include "driver.hpp"
#include "module.hpp"
#include "vigil.hpp"

namespace kernbench::python {
namespace {

using ccl::Buffer;
using ccl::Group;
using ccl::Tiles;
using ReduceWith = Hinted<"str | Callable[[TLContext, Tile, Tile], Coroutine[Any, Any, object]]">;
using MergeWith = Hinted<"Callable[[TLContext, list[Tile], list[Tile]], Coroutine[Any, Any, object]]">;

Serial running_family() { return Driver::running_or_null() != nullptr ? Driver::running().family() : 0; }

/// `function` must outlive the Merge's use.
template <class T>
auto merge_by(py::handle function, Serial family) {
  return [function = function.ptr(), family](TLContext& tl, const T& into, const T& other) {
    return drive(tl, family, [=](py::handle child) { return py::handle(function)(child, into, other); });
  };
}

ccl::Reduction reduction_of(const ReduceWith& given) {
  if (PyCallable_Check(given.object.ptr()) != 0) return merge_by<Tile>(given.object, running_family());
  return enum_named<ccl::ReduceOp>("reduction", py::str(given.object),
                                   {ccl::reduce_op_names.begin(), ccl::reduce_op_names.end()});
}

ccl::TreeShape tree_named(const std::string& word) {
  return enum_named<ccl::TreeShape>("shape", word, {"chain", "tree"});
}

/// With no `out`, it works in place.
TaskNone collective(ccl::Operation operation, const Group& group, const Buffer& data, const Buffer& out,
                    const ReduceWith& with, Index root) {
  return later([=, kept = with.object, reduction = reduction_of(with)](TLContext& tl, SourceLine line) {
    return ccl::collective(tl, group, operation, data, out ? out : data, reduction, root, line);
  });
}

void bind_collectives(py::module_& module) {
  for (const ccl::OperationInfo& info : ccl::operations) {
    const char* name = interned(info.name);
    const auto out = "out"_a = py::none();
    const auto op = "op"_a = "sum";
    const auto root = "root"_a = 0;
    constexpr const char* doc =
        "Every rank of the group awaits the same call, on tiles or references. With no `out` it works in place. An "
        "`op` "
        "is 'sum', 'max', 'min' or an async `merge(tl, into, other)`.";
    const auto start = [operation = info.operation](TLContext& /*tl*/, const Group& group, const Buffer& in,
                                                    const Buffer& to, const ReduceWith& with, Index from) {
      return collective(operation, group, in, to, with, from);
    };
    const auto define = [&](auto function, const auto&... more) {
      module.def(name, function, "tl"_a, "group"_a, "data"_a, out, more..., doc);
    };
    using Data = const Buffer&;
    if (info.reduces && info.rooted) {
      define(start, py::kw_only(), op, root);
    } else if (info.reduces) {
      define([start](TLContext& tl, const Group& group, Data in, Data to,
                     const ReduceWith& with) { return start(tl, group, in, to, with, 0); },
             py::kw_only(), op);
    } else if (info.rooted) {
      define([start](TLContext& tl, const Group& group, Data in, Data to,
                     Index from) { return start(tl, group, in, to, {py::str("sum")}, from); },
             py::kw_only(), root);
    } else {
      define([start](TLContext& tl, const Group& group, Data in, Data to) {
        return start(tl, group, in, to, {py::str("sum")}, 0);
      });
    }
  }
  module.def(
      "barrier",
      [](TLContext& /*tl*/, const Group& group) {
        return later([=](TLContext& tl, SourceLine line) { return ccl::barrier(tl, group, line); });
      },
      "tl"_a, "group"_a, "No rank goes on until all have come.");
}

void bind_exchanges(py::module_& module) {
  py::class_<Owned<ccl::Parcel>>(module, "Parcel",
                                 "What a rank sends to another, or where it puts what comes from one. With `adds`, "
                                 "said at both ends, it is added to what is there.")
      .def(py::init([](Index rank, const Buffer& data, bool adds) {
             return own(ccl::Parcel{rank, data, adds});
           }),
           "rank"_a, "data"_a, "adds"_a = false);
  using Given = std::vector<Owned<ccl::Parcel>>;
  const auto checked = [](const Given& given) {
    std::vector<ccl::Parcel> parcels;
    for (const Owned<ccl::Parcel>& parcel : given) parcels.push_back(usable(parcel, "this Parcel"));
    return parcels;
  };
  module.def(
      "exchange",
      [checked](TLContext& /*tl*/, const Group& group, const Given& sends, const Given& receives) {
        return later([group, out = checked(sends), in = checked(receives)](TLContext& tl, SourceLine line) {
          return ccl::exchange(tl, group, out, in, line);
        });
      },
      "tl"_a, "group"_a, "sends"_a, "receives"_a,
      "Any traffic among the ranks. The n-th parcel that a sends to b fills the n-th that b receives from a.");
  module.def(
      "all_to_all_v",
      [](TLContext& /*tl*/, const Group& group, const Buffer& data, const std::vector<Index>& send_rows,
         const Buffer& out, const std::vector<Index>& receive_rows) {
        return later([=](TLContext& tl, SourceLine line) {
          return ccl::all_to_all_v(tl, group, data, send_rows, out, receive_rows, line);
        });
      },
      "tl"_a, "group"_a, "data"_a, "send_rows"_a, "out"_a, "receive_rows"_a,
      "An exchange of uneven blocks of rows, which lie one after another in order of rank.");
}

void bind_rotation(py::module_& module) {
  using Turning = Owned<ccl::Rotation>;
  py::class_<Turning> rotation(module, "Rotation", "A step round the ring that is under way.");
  using Wait = Task<> (ccl::Rotation::*)() const;
  for (const auto& [name, wait, doc] :
       {std::tuple<const char*, Wait, const char*>{"received", &ccl::Rotation::received,
                                                   "Until the incoming tiles can be read."},
        {"sent", &ccl::Rotation::sent, "Until the outgoing tiles can be overwritten."},
        {"done", &ccl::Rotation::done, "Until both."}}) {
    rotation.def(
        name,
        [method = wait](const Turning& self) {
          return later([method, step = usable(self, "this Rotation")](TLContext& /*tl*/, SourceLine /*line*/) {
            return (step.*method)();
          });
        },
        doc);
  }
  module.def(
      "rotate",
      [](TLContext& tl, const Group& group, const Tiles& outgoing, const Tiles& incoming, Index step) {
        return own(ccl::rotate(tl, group, outgoing, incoming, step, caller_line()));
      },
      "tl"_a, "group"_a, "outgoing"_a, "incoming"_a, "step"_a = 1,
      "Starts sending `outgoing` to the next rank of the ring, and receiving the previous one's into `incoming`.");
}

void bind_states(py::module_& module) {
  const auto shape = "shape"_a = "chain";
  module.def(
      "reduce_state",
      [](TLContext& /*tl*/, const Group& group, const Tiles& state, const MergeWith& merge, const std::string& tree,
         Index root) {
        return later([=, family = running_family(), up = tree_named(tree)](TLContext& tl, SourceLine line) {
          return ccl::reduce_state(tl, group, state, merge_by<Tiles>(merge.object, family), up, root, line);
        });
      },
      "tl"_a, "group"_a, "state"_a, "merge"_a, shape, "root"_a = 0,
      "Leaves in the root's tiles the merge of every rank's, by an async `merge(tl, into, other)`, over a 'chain' or "
      "a 'tree'.");
  module.def(
      "broadcast_state",
      [](TLContext& /*tl*/, const Group& group, const Tiles& state, const std::string& tree, Index root) {
        return later([=, down = tree_named(tree)](TLContext& tl, SourceLine line) {
          return ccl::broadcast_state(tl, group, state, down, root, line);
        });
      },
      "tl"_a, "group"_a, "state"_a, shape, "root"_a = 0, "Overwrites every rank's tiles with the root's.");
  module.def(
      "all_reduce_state",
      [](TLContext& /*tl*/, const Group& group, const Tiles& state, const MergeWith& merge, const std::string& tree) {
        return later([=, family = running_family(), both = tree_named(tree)](TLContext& tl, SourceLine line) {
          return ccl::all_reduce_state(tl, group, state, merge_by<Tiles>(merge.object, family), both, line);
        });
      },
      "tl"_a, "group"_a, "state"_a, "merge"_a, shape, "`reduce_state` and then `broadcast_state`.");
}

void bind_group(py::module_& module) {
  const ccl::Settings usual;
  py::class_<Group>(module, "Group", "PEs that take part in collectives together. Rank i is `pes[i]`.")
      .def(py::init(
               [](Context& ctx, std::vector<PeId> pes, const std::string& algorithm, Index chunk_kib, Index window) {
                 return Group{ctx, std::move(pes), {algorithm, chunk_kib, window}};
               }),
           "ctx"_a, "pes"_a, "algorithm"_a = usual.algorithm, "chunk_kib"_a = usual.chunk_kib,
           "window"_a = usual.window)
      .def_property_readonly("size", &Group::size, "The number of ranks.")
      .def_property_readonly("pes", &Group::pes, "By rank.")
      .def("pe", &Group::pe, "rank"_a, "That rank's PE.")
      .def("contains", &Group::contains, "pe"_a, "Whether that PE has a rank.")
      .def("rank_of", &Group::rank_of, "pe"_a, "`group.rank_of(tl.pe())` is a kernel's own.")
      .def("ring_rank", &Group::ring_rank, "rank"_a, "steps"_a, "The rank so much further round the ring.")
      .def("port", &Group::port, "rank"_a, "lane"_a = 0, "The group's own link to that rank.")
      .def("multicast", &Group::multicast, "rank"_a, "lane"_a = 0, "From that rank to all the others at once.")
      .def("scratch_needed", &Group::scratch_needed, "Enough for the arena of a spawned collective.");
}

void bind_host_calls(py::module_& module) {
  module.def("wire_ring", ccl::wire_ring, "ctx"_a, "pes"_a, "forward"_a = "next", "backward"_a = "prev",
             "Joins each PE's `forward` to the next one's `backward`, in an order that follows the mesh.");
  module.def("wire_pe_ring", ccl::wire_pe_ring, "ctx"_a, "pes"_a,
             "'next' and 'prev' round the first `pes` PEs of every cube.");
  module.def("wire_cube_ring", ccl::wire_cube_ring, "ctx"_a, "cubes"_a, "first_cube"_a = 0,
             "'cube_next' and 'cube_prev' round consecutive cubes, one ring for each PE lane.");
  module.def("wire_pe_grid", ccl::wire_pe_grid, "ctx"_a, "'intra_north' to 'intra_west' in every cube.");
  module.def("wire_cube_mesh", ccl::wire_cube_mesh, "ctx"_a,
             "'north' to 'west' between cubes, and 'sip_north' to 'sip_west' between SIPs.");
  module.def("wire_pair", ccl::wire_pair, "ctx"_a, "a"_a, "b"_a, "port"_a, "Joins two PEs under one name.");
  module.def(
      "part_per_rank", [](const Group& group, const Shape& each) { return Placement{ccl::part_per_rank(group, each)}; },
      "group"_a, "each"_a, "For a tensor of `group.size` times as many rows as `each`: rank r holds the r-th part.");
  module.def(
      "copy_per_rank",
      [](const Group& group, const Shape& shape) { return Placement{ccl::copy_per_rank(group, shape)}; }, "group"_a,
      "shape"_a, "Rank r holds replica r.");
  module.def("launch",
             watched([](Context& ctx, const Group& group, const std::string& operation, const Tensor& data,
                        const Tensor& out, const ReduceWith& with, Index root) {
               // Inside `overlap` the kernel runs after this call has returned, so it must own a merge.
               const auto which = enum_in<ccl::Operation>(ccl::operations, "collective", operation);
               if (PyCallable_Check(with.object.ptr()) == 0)
                 return ccl::launch(ctx, group, which, data, out, reduction_of(with), root, caller_line());
               const auto kernel = [=, line = caller_line()](TLContext& tl, TensorRef from, TensorRef to) {
                 return ccl::collective(tl, group, which, from, to, merge_by<Tile>(with.object, 0), root, line);
               };
               return ctx.launch_on(group.pes(), operation, kernel, data, out);
             }),
             "ctx"_a, "group"_a, "operation"_a, "data"_a, "out"_a, py::kw_only(), "op"_a = "sum", "root"_a = 0,
             "One collective, such as 'all_reduce', as a launch. A rank's buffers are its shards.");
  module.def("launch_barrier",
             watched([](Context& ctx, const Group& group) { return ccl::launch_barrier(ctx, group, caller_line()); }),
             "ctx"_a, "group"_a, "A barrier as a launch.");
}

}  // namespace

template <>
Buffer from_python<Buffer>(py::handle given) {
  if (given.is_none()) return {};
  if (instance_of<Owned<TensorRef>>(given) != nullptr) return from_python<TensorRef>(given);
  return usable(require_instance<Owned<Tile>>(given, "a Tile or a TensorRef"), "this tile");
}

template <>
Tiles from_python<Tiles>(py::handle given) {
  if (instance_of<Owned<Tile>>(given) != nullptr) refuse_type("a list of tiles", given);
  Tiles tiles;
  for (const py::handle tile : given) tiles.push_back(from_python<Tile>(tile));
  return tiles;
}

template <>
py::object to_python(const Tiles& tiles) {
  return py::cast(std::vector<Tile>(tiles.begin(), tiles.end()));
}

void bind_ccl(py::module_ module) {
  bind_group(module);
  bind_host_calls(module);
  bind_collectives(module);
  bind_exchanges(module);
  bind_states(module);
  bind_rotation(module);
}

}  // namespace kernbench::python
