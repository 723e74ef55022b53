#include "kernbench/sim/task.hpp"

#include <stdexcept>
#include <thread>

#include "kernbench/sim/simulation.hpp"
#include "support/check.hpp"

namespace kernbench::test {
namespace {

Task<int> one() { co_return 1; }

Task<int> fail_after(Simulation& sim, Duration wait) {
  co_await sim.delay(wait);
  throw std::runtime_error("from the child");
}

void run_alone(Task<> task) {
  Simulation sim;
  sim.spawn(std::move(task));
  sim.run();
}

Task<> count_to(int limit, int& count) {
  while (count < limit) {
    const int step = co_await one();
    count += step;
  }
}

TEST_CASE("a task does nothing until it is awaited") {
  int count = 0;
  Task<> task = count_to(3, count);
  CHECK(count == 0);
  run_alone(std::move(task));
  CHECK(count == 3);
}

TEST_CASE("a million awaits in a loop do not overflow the stack, though tests are not optimised") {
  int count = 0;
  run_alone(count_to(1'000'000, count));
  CHECK(count == 1'000'000);
}

TEST_CASE("an exception reaches whoever awaits the task, or else run()") {
  Simulation sim;
  std::string caught;
  sim.spawn([](Simulation& on, std::string& message) -> Task<> {
    try {
      co_await fail_after(on, 3ns);
    } catch (const std::runtime_error& error) {
      message = error.what();
    }
    co_await fail_after(on, 4ns);
  }(sim, caught));
  CHECK(error_of<std::runtime_error>([&] { sim.run(); }) == "from the child");
  CHECK(caught == "from the child");
  CHECK(sim.now() == 7ns);
}

TEST_CASE("awaiting a task twice is an error") {
  const auto twice = []() -> Task<> {
    Task<int> task = one();
    co_await task;
    co_await task;
  };
  CHECK(error_of([&] { run_alone(twice()); }) == Has{"a Task is awaited once"});
}

Task<> await_in_a_condition(bool& ran) {
  if (co_await one()) ran = true;
}

TEST_CASE("co_await in a condition with no local variable runs or is refused, never silently skipped") {
  bool ran = false;
  const std::string refusal = error_of([&] { run_alone(await_in_a_condition(ran)); });
  CHECK(ran != (refusal == Has{"assign the awaited value to a variable first"}));
}

TEST_CASE("a task made on one thread can run on another") {
  int count = 0;
  std::thread(run_alone, count_to(100, count)).join();
  CHECK(count == 100);
}

}  // namespace
}  // namespace kernbench::test
