// The parts of `tl` that are not commands: identity, scopes, marked loops, spawning and waits.
#include "driver.hpp"
#include "kernbench/sim/queue.hpp"
#include "module.hpp"

namespace kernbench::python {
namespace {

/// A `with` block of the coroutine `driver`: a span if it has a name, and otherwise a scratch scope.
struct Block {
  KernelHandle handle;
  SourceLine line;
  std::optional<std::string> name{};
  Serial held = 0;
};

TLContext& tl_of(KernelHandle handle) {
  Driver* const driver = Driver::running_as(handle.driver);
  return driver != nullptr ? driver->tl() : borrow<TLContext>(py::cast(handle));
}

KernelHandle running_handle() { return {Driver::running().serial()}; }

Block make_block(std::optional<std::string> name) {
  const SourceLine line = caller_line();
  Driver::running().note_scope(line);
  return {running_handle(), line, std::move(name)};
}

void enter(Block& block) {
  TLContext& tl = tl_of(block.handle);
  Driver& driver = Driver::running();
  driver.note_entered(block.line);
  block.held = block.name ? driver.hold(std::shared_ptr<Span>{new auto(tl.span(*block.name, block.line))})
                          : driver.hold(std::shared_ptr<ScratchScope>{new auto(tl.scratch_scope(block.line))});
}

/// Where the coroutine is not running, it has ended or is being closed, and its Driver lets go.
void leave(KernelHandle handle, Serial held, bool unwinding) {
  if (Driver* const driver = Driver::running_as(handle.driver)) driver->release(held, unwinding);
}

/// The places in a Python sequence. Only the last may have a smaller `count`.
struct Places {
  Index rounds = 0;
  bool ends_short = false;

  [[nodiscard]] Index size() const { return rounds; }
  Range operator[](Index i) const { return {i, ends_short && i == rounds - 1 ? 0 : 1}; }
};

bool ends_short(const py::sequence& all) {
  if (PyRange_Check(all.ptr()) != 0)
    return (whole_number(all.attr("stop")) - whole_number(all.attr("start"))) % whole_number(all.attr("step")) != 0;
  if (all.size() < 2 || PySlice_Check(py::object(all[0]).ptr()) == 0) return false;
  return from_python<Range>(py::object(all[0])).count != from_python<Range>(py::object(all[all.size() - 1])).count;
}

struct MarkedLoop {
  using Marked = Rounds<Places>;

  KernelHandle handle;
  py::sequence all;
  std::shared_ptr<Marked> rounds;
};

MarkedLoop mark_loop(TLContext& tl, const std::string& name, const Hinted<"int | Sequence[Any]">& over,
                     const Hinted<"Callable[[Any], float] | None">& work) {
  const bool counts = PySequence_Check(over.object.ptr()) == 0;
  const py::sequence all = counts ? py::module_::import("builtins").attr("range")(over.object) : over.object;
  const Places places{static_cast<Index>(py::len(all)), ends_short(all)};
  if (work.object.is_none())
    return {running_handle(), all, std::shared_ptr<MarkedLoop::Marked>{new auto(tl.rounds(interned(name), places))}};
  // The simulator asks between the kernel's turns, when no Python should run.
  const auto sizes = std::make_shared<std::vector<double>>();
  for (Index i = 0; i < places.rounds; ++i) sizes->push_back(py::float_(work.object(all[i])));
  const auto size_of_round = [sizes](Range place) { return (*sizes)[place.first]; };
  return {running_handle(), all,
          std::shared_ptr<MarkedLoop::Marked>{new auto(tl.rounds(interned(name), places, size_of_round))}};
}

/// One pass over a loop, which its Driver holds.
struct Pass {
  explicit Pass(std::shared_ptr<MarkedLoop::Marked> over) : rounds(std::move(over)), at(rounds->begin()) {}

  std::shared_ptr<MarkedLoop::Marked> rounds;
  MarkedLoop::Marked::Iterator at;
};

/// Python's iterator. It is no generator, since Python loses a Ctrl-C that comes while it closes one.
class PassHandle {
 public:
  explicit PassHandle(const MarkedLoop& loop) : loop_(loop) {
    tl_of(loop.handle);
    const auto pass = std::make_shared<Pass>(loop.rounds);
    pass_ = pass;
    held_ = Driver::running().hold(pass);
  }
  PassHandle(const PassHandle&) = delete;
  PassHandle& operator=(const PassHandle&) = delete;
  ~PassHandle() { leave(loop_.handle, held_, false); }

  /// `end` once there are no more rounds, which is far cheaper than raising StopIteration from C++.
  py::object next(const py::object& end) {
    tl_of(loop_.handle);
    const std::shared_ptr<Pass> pass = pass_.lock();
    if (pass && std::exchange(begun_, true)) ++pass->at;
    return pass && pass->at != MarkedLoop::Marked::end() ? py::object(loop_.all[(*pass->at).first]) : end;
  }

 private:
  MarkedLoop loop_;
  std::weak_ptr<Pass> pass_;
  Serial held_ = 0;
  bool begun_ = false;
};

Hinted<"Iterator[Any]"> each_round(const MarkedLoop& loop) {
  const py::object pass = py::cast(std::make_unique<PassHandle>(loop));
  return {py::module_::import("builtins").attr("iter")(pass, py::ellipsis())};
}

void bind_loops(py::module_& module, py::class_<KernelHandle>& tl) {
  py::class_<Blocks>(module, "Blocks", "The slices that `blocks` gives.")
      .def("__len__", &Blocks::size)
      .def(
          "__getitem__",
          [](const Blocks& self, Index index) {
            if (index < -self.size() || index >= self.size()) throw py::index_error("there is no such block");
            return self[index < 0 ? index + self.size() : index];
          },
          "index"_a)
      .attr("__iter__") = own_module("_protocols").attr("each_block");
  module.def("blocks", blocks, "total"_a, "block"_a, "The slices of at most `block` positions that cover `total`.");

  py::class_<PassHandle>(module, "_Pass").def("__call__", [](PassHandle& self) { return self.next(py::ellipsis()); });

  py::class_<MarkedLoop>(module, "Rounds",
                         "The rounds of a marked loop that this run goes through: in an estimate's samples, only some. "
                         "So take a neighbouring round, as for a prefetch, from here and not by arithmetic.")
      .def("__len__", [](const MarkedLoop& self) { return self.rounds->size(); })
      .def(
          "__getitem__",
          [](const MarkedLoop& self, Index index) {
            const Index size = self.rounds->size();
            if (index < -size || index >= size) throw py::index_error("there is no such round");
            return Hinted<"Any">{self.all[(*self.rounds)[index < 0 ? index + size : index].first]};
          },
          "index"_a)
      .def(
          "take_count",
          [](const MarkedLoop& self) {
            tl_of(self.handle);
            return self.rounds->take_count();
          },
          "For rounds that must be consecutive, such as the steps round a ring: how many of them to run.")
      .def("__iter__", each_round);

  tl.def(
      "rounds",
      [](TLContext& self, const std::string& name, const Hinted<"int | Sequence[Any] | Blocks">& over,
         const Hinted<"Callable[[Any], float] | None">& work) { return mark_loop(self, name, {over.object}, work); },
      "name"_a, "over"_a, "work"_a = py::none(),
      "Marks a loop whose rounds are alike, for estimates and progress. If they differ in size, `work(round)` gives "
      "it.");
}

void bind_scopes(py::module_& module, py::class_<KernelHandle>& tl) {
  py::class_<Block>(module, "Scope", "For `with`.")
      .def("__enter__", enter)
      .def(
          "__exit__",
          [](const Block& self, const py::object& type, const py::object& /*value*/, const py::object& /*traceback*/) {
            leave(self.handle, self.held, !type.is_none());
          },
          "type"_a, "value"_a, "traceback"_a);
  tl.def(
        "scratch_scope", [](TLContext& /*self*/) { return make_block({}); },
        "`with tl.scratch_scope():` gives back the tiles that were allocated inside.")
      .def(
          "span", [](TLContext& /*self*/, std::string name) { return make_block(std::move(name)); }, "name"_a,
          "`with tl.span(name):` names a stretch of the kernel, in traces and errors.")
      .def(
          "scratch_available", [](TLContext& self) { return self.scratch_available(); },
          "The bytes of the largest tile that would fit now.")
      .def(
          "empty",
          [](TLContext& self, const Shape& shape, DType dtype) { return self.empty(shape, dtype, caller_line()); },
          "shape"_a, "dtype"_a, "A tile that holds nothing yet, to be a destination.");
}

template <class T>
Task<> keep_result(Task<T> task, py::object& result) {
  T value = co_await task;
  result = py::cast(std::move(value));
}

using Items = Queue<py::object>;

Task<> pop_item(Items& queue, py::object& result) { result = co_await queue.pop(); }
Task<> push_item(Items& queue, const py::object& item) { co_await queue.push(item); }
Task<> acquire_unit(Resource& resource, Index rank) { co_await resource.acquire(rank); }
Task<> pass_time(Simulation& sim, Duration duration) { co_await sim.delay(duration); }

void bind_waits(py::module_& module, py::class_<KernelHandle>& tl) {
  using Clock = Owned<Simulation*>;
  const auto clock = [](const Clock& given) -> Simulation& { return *usable(given, "this simulation"); };
  py::class_<Clock>(module, "Simulation", "For waits that are not commands, among the coroutines of one PE.")
      .def(
          "delay",
          [=](const Clock& self, double ns) {
            if (!(ns >= 0)) throw InputError("a delay is 0 ns or more");
            return later([&sim = clock(self), ns](TLContext& /*tl*/, SourceLine /*line*/) {
              return pass_time(sim, from_ns(ns));
            });
          },
          "ns"_a, "Lets so much simulated time pass.");
  tl.def(
      "simulation", [](TLContext& self) { return own(&self.simulation()); }, "For a delay, a Queue or a Resource.");

  using Channel = Owned<std::shared_ptr<Items>>;
  py::class_<Channel>(module, "Queue", "A first-in, first-out channel between a PE's coroutines. It takes no time.")
      .def(py::init([=](const Clock& simulation, std::optional<Index> capacity) {
             if (capacity.value_or(1) < 1) throw InputError("a Queue has room for 1 item or more");
             return own(std::make_shared<Items>(clock(simulation), capacity.value_or(Items::unbounded)));
           }),
           "simulation"_a, "capacity"_a = py::none())
      .def(
          "push",
          [](const Channel& self, const py::object& item) {
            return stock_kernel("Queue.push", [queue = usable(self, "this Queue"), item](TLContext& /*tl*/) {
              return push_item(*queue, item);
            });
          },
          "item"_a, "Waits for room.")
      .def(
          "pop",
          [](const Channel& self) {
            const auto start = [queue = usable(self, "this Queue")](TLContext& /*tl*/, py::object& result) {
              return pop_item(*queue, result);
            };
            return Hinted<"Task[Any]">{later_in_span("Queue.pop", start)};
          },
          "Waits for an item.");

  using Units = Owned<std::shared_ptr<Resource>>;
  py::class_<Units>(module, "Resource", "A counting semaphore for a PE's coroutines.")
      .def(py::init([=](const Clock& simulation, Index units) {
             if (units < 0) throw InputError("a Resource has 0 units or more");
             return own(std::make_shared<Resource>(clock(simulation), units));
           }),
           "simulation"_a, "units"_a)
      .def(
          "acquire",
          [](const Units& self, Index rank) {
            return stock_kernel("Resource.acquire", [resource = usable(self, "this Resource"), rank](
                                                        TLContext& /*tl*/) { return acquire_unit(*resource, rank); });
          },
          "rank"_a = 0, "Waits for a unit. The lowest rank is served first.")
      .def(
          "release", [](const Units& self) { usable(self, "this Resource")->release(); }, "Gives a unit back.");
}

template <Hint hint, auto read>
Hinted<hint> read_later(TLContext& /*self*/, const Tile& tile) {
  const SourceLine line = caller_line();
  const auto start = [tile, line](TLContext& tl, py::object& result) {
    return keep_result((tl.*read)(tile, line), result);
  };
  return {Driver::running().defer(start, line)};
}

PendingNone spawn(TLContext& tl, Bytes arena, const Kernel& kernel, const py::args& args, const py::kwargs& kwargs) {
  require_kernel(kernel);
  const Call call = [=](py::handle child) { return kernel.object(child, *args, **kwargs); };
  const auto body = [call, family = Driver::running().family()](TLContext& child) {
    return drive(child, family, call);
  };
  return pending(tl.spawn(Arena{arena, caller_line()}, body));
}

}  // namespace

void bind_control(py::module_& module) {
  auto tl = py::reinterpret_borrow<py::class_<KernelHandle>>(module.attr("TLContext"));
  tl.def(
        "program_id", [](TLContext& self, Index axis) { return self.program_id(axis, caller_line()); }, "axis"_a,
        "Axes 0, 1 and 2 are this PE's index in its cube, the cube's in its SIP, and the SIP's.")
      .def(
          "num_programs", [](TLContext& self, Index axis) { return self.num_programs(axis, caller_line()); }, "axis"_a,
          "One more than the launch's largest `program_id(axis)`.")
      .def(
          "pe", [](TLContext& self) { return self.pe(); }, "Its number in the whole machine.")
      .def(
          "topology", [](TLContext& self) { return self.topology(); }, "The machine.")
      .def(
          "now", [](TLContext& self) { return to_ns(self.now()); }, "The simulated time in ns.")
      .def("read", read_later<"Task[float]", &TLContext::read>, "value"_a,
           "The value of a tile with one element, to steer by. An error in a timing-only run.")
      .def("read_all", read_later<"Task[list[float]]", &TLContext::read_all>, "values"_a,
           "The same for any tile, row after row.")
      .def(
          "wait", [](TLContext& /*self*/, const Hinted<"Pending[_T]">& command) { return command; }, "command"_a,
          "`await tl.wait(command)` is `await command`.")
      .def("spawn", spawn, "arena"_a, "kernel"_a,
           "Runs `kernel(child, *args)` beside the caller, on the same CPU and engines, with `arena` bytes of the "
           "caller's scratch. It may use the caller's tiles.");
  bind_scopes(module, tl);
  bind_loops(module, tl);
  bind_waits(module, tl);
}

}  // namespace kernbench::python
