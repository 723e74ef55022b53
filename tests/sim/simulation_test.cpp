#include "kernbench/sim/simulation.hpp"

#include <algorithm>
#include <deque>
#include <memory>
#include <vector>

#include "kernbench/base/random.hpp"
#include "kernbench/sim/queue.hpp"
#include "support/check.hpp"

namespace kernbench::test {
namespace {

using Log = std::vector<std::pair<int, Time>>;

Task<> wake_after(Simulation& sim, Duration wait, int id, Log& log) {
  co_await sim.delay(wait);
  log.emplace_back(id, sim.now());
}

TEST_CASE("events run in order of time, and equal times in the order they were scheduled") {
  Simulation sim;
  Log log;
  sim.spawn(wake_after(sim, 5ns, 0, log));
  sim.spawn(wake_after(sim, 2ns, 1, log));
  sim.spawn(wake_after(sim, 5ns, 2, log));
  sim.spawn(wake_after(sim, 0ns, 3, log));
  CHECK(sim.run() == Simulation::Stop::idle);
  CHECK(log == Log{{3, 0ns}, {1, 2ns}, {0, 5ns}, {2, 5ns}});
}

TEST_CASE("the event queue agrees with a stable sort, with cancellations and at every scale") {
  struct Probe : Event {
    std::vector<const Probe*>* fired = nullptr;
    Time due{};
    bool cancelled = false;
  };
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    Random random{seed};
    Simulation sim;
    std::deque<Probe> probes;
    std::vector<const Probe*> fired;
    for (int round = 0; round < 50; ++round) {
      for (int i = 0; i < 20; ++i) {
        Probe& probe = probes.emplace_back();
        probe.action = [](Event& event) { static_cast<Probe&>(event).fired->push_back(&static_cast<Probe&>(event)); };
        probe.fired = &fired;
        probe.due = sim.now() + Duration{random.below(4) << random.below(seed % 2 == 0 ? 8 : 50)};
        sim.schedule(probe, probe.due);
      }
      Probe& victim = probes[static_cast<std::size_t>(random.below(std::ssize(probes)))];
      victim.cancelled = victim.cancelled || victim.linked();
      victim.unlink();
      sim.run({.time = sim.now() + Duration{Index{1} << random.below(50)}, .events = random.between(1, 30)});
    }
    sim.run();

    std::vector<const Probe*> expected;
    for (const Probe& probe : probes) {
      if (!probe.cancelled) expected.push_back(&probe);
    }
    std::stable_sort(expected.begin(), expected.end(), [](auto* a, auto* b) { return a->due < b->due; });
    CHECK(fired == expected);
    CHECK(sim.now() == expected.back()->due);
  }
}

TEST_CASE("a run stops at its limits, and can go on") {
  Simulation sim;
  Log log;
  sim.spawn(wake_after(sim, 10ns, 0, log));
  sim.spawn(wake_after(sim, 20ns, 1, log));
  CHECK(sim.run({.events = 1}) == Simulation::Stop::event_limit);
  CHECK(sim.run({.time = 15ns}) == Simulation::Stop::time_limit);
  CHECK(log == Log{{0, 10ns}});
  CHECK(sim.run() == Simulation::Stop::idle);
  CHECK(sim.now() == 20ns);
}

TEST_CASE("a cancelled event never moves the clock, even beside others that lie past the limit") {
  Simulation sim;
  Log log;
  Event cancelled;
  sim.schedule(cancelled, 10ns);
  sim.spawn(wake_after(sim, Duration{10'020}, 0, log));
  sim.spawn(wake_after(sim, Duration{10'030}, 1, log));
  sim.run({.time = Time{}});
  cancelled.unlink();
  CHECK(sim.run({.time = Time{10'010}}) == Simulation::Stop::time_limit);
  CHECK(sim.now() == 0ns);
  CHECK(sim.run({.time = Time{10'025}}) == Simulation::Stop::time_limit);
  CHECK(sim.now() == Time{10'020});
  CHECK(sim.run() == Simulation::Stop::idle);
  CHECK(log == Log{{0, Time{10'020}}, {1, Time{10'030}}});
}

TEST_CASE("a delay that is negative or passes the clock's range is refused") {
  Simulation sim;
  CHECK(error_of([&] { return sim.delay(-1ns); }) == "a delay cannot be negative, got -1 ns");
  CHECK(error_of([&] { return sim.delay(Duration::max()); }) == Has{"the clock's range"});
}

TEST_CASE("clearing destroys suspended coroutines, and their waits no longer move the clock") {
  Simulation sim;
  const auto token = std::make_shared<int>();
  sim.spawn([](Simulation& on, std::shared_ptr<int> /*held*/) -> Task<> { co_await on.delay(1ms); }(sim, token));
  sim.run({.time = 1ns});
  CHECK(token.use_count() == 2);
  sim.clear();
  CHECK(token.use_count() == 1);
  CHECK(sim.run() == Simulation::Stop::idle);
  CHECK(sim.now() == 0ns);
}

Task<> hold(Simulation& sim, Resource& resource, int id, Index rank, Log& log) {
  co_await resource.acquire(rank);
  co_await sim.delay(10ns);
  log.emplace_back(id, sim.now());
  resource.release();
}

TEST_CASE("a resource serves the lowest rank first, and equal ranks in order of arrival") {
  Simulation sim;
  Resource two{sim, 2};
  Log log;
  int id = 0;
  for (const Index rank : {9, 9, 5, 5, 1}) sim.spawn(hold(sim, two, id++, rank, log));
  sim.run();
  CHECK(log == Log{{0, 10ns}, {1, 10ns}, {4, 20ns}, {2, 20ns}, {3, 30ns}});
}

Task<> produce(Simulation& sim, Queue<std::unique_ptr<int>>& queue, Log& log) {
  for (int i = 0; i < 7; ++i) {
    auto item = std::make_unique<int>(i);
    co_await queue.push(std::move(item));
    log.emplace_back(i, sim.now());
  }
}

Task<> consume(Simulation& sim, Queue<std::unique_ptr<int>>& queue, std::vector<int>& items) {
  for (;;) {
    const std::unique_ptr<int> item = co_await queue.pop();
    items.push_back(*item);
    co_await sim.delay(10ns);
  }
}

TEST_CASE("a bounded queue keeps order and holds its producer back") {
  Simulation sim;
  Queue<std::unique_ptr<int>> queue{sim, 3};
  Log pushed;
  std::vector<int> items;
  sim.spawn(produce(sim, queue, pushed));
  sim.spawn(consume(sim, queue, items));
  sim.run();
  CHECK(items == std::vector{0, 1, 2, 3, 4, 5, 6});
  CHECK(pushed == Log{{0, 0ns}, {1, 0ns}, {2, 0ns}, {3, 0ns}, {4, 10ns}, {5, 20ns}, {6, 30ns}});
  CHECK(queue.empty());
  CHECK(queue.starved());
}

}  // namespace
}  // namespace kernbench::test
