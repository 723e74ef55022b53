// Engine micro-benchmarks on SystemC.
//   build: g++ -std=c++17 -O2 engine_systemc.cpp -lsystemc
//   usage: engine_systemc hold|hold_method|pingpong|resource N TOTAL_EVENTS
// One event is one timed wait (hold), one delayed message (pingpong; N is ignored) or one
// acquire/hold/release (resource). The rate is per user CPU second, set-up excluded.
// hold with N = 65536 exceeds the default vm.max_map_count: SystemC warns, and may fail to start.
#define SC_INCLUDE_DYNAMIC_PROCESSES
#include <sys/resource.h>

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <deque>
#include <string>
#include <systemc>

namespace {
using namespace sc_core;

double user_seconds() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return static_cast<double>(usage.ru_utime.tv_sec) + static_cast<double>(usage.ru_utime.tv_usec) * 1e-6;
}

sc_time ticks(std::uint64_t n) { return sc_time::from_value(n); }

// Pseudo-random delays of 1..1000 ticks; the same sequence as in engine_simpy.py.
struct Delays {
  std::uint32_t state;
  sc_time next() {
    state = state * 1664525U + 1013904223U;
    return ticks(1 + (state >> 8) % 1000);
  }
};

// First come, first served. sc_mutex and sc_semaphore wake every waiter and are not fair.
class Resource {
 public:
  void acquire(sc_event& granted) {
    if (busy_) {
      waiters_.push_back(&granted);
      wait(granted);
    }
    busy_ = true;
  }
  void release() {
    if (waiters_.empty()) {
      busy_ = false;
      return;
    }
    waiters_.front()->notify();
    waiters_.pop_front();
  }

 private:
  bool busy_ = false;
  std::deque<sc_event*> waiters_;
};

template <class Body>
void spawn_thread(Body body) {
  sc_spawn_options options;
  options.set_stack_size(32 * 1024);
  // Park rather than return, to keep thread tear-down out of the timing.
  sc_spawn(
      [body] {
        body();
        sc_event never;
        wait(never);
      },
      nullptr, &options);
}

template <class Body>
void spawn_method(Body body) {
  sc_spawn_options options;
  options.spawn_method();
  sc_spawn(body, nullptr, &options);
}
}  // namespace

int sc_main(int argc, char** argv) {
  const std::string workload = argc == 4 ? argv[1] : "";
  const long n = workload == "pingpong" ? 2 : argc == 4 ? std::atol(argv[2]) : 0;
  const long rounds = n > 0 ? std::atol(argv[3]) / n : 0;
  if (rounds <= 0) {
    std::fputs("usage: engine_systemc hold|hold_method|pingpong|resource N TOTAL_EVENTS\n", stderr);
    return 2;
  }

  sc_fifo<long> ping(4);
  sc_fifo<long> pong(4);
  Resource resource;
  if (workload == "hold") {
    for (std::uint32_t id = 0; id < n; ++id) {
      spawn_thread([=] {
        Delays delays{id};
        for (long i = 0; i < rounds; ++i) wait(delays.next());
      });
    }
  } else if (workload == "hold_method") {
    for (std::uint32_t id = 0; id < n; ++id) {
      spawn_method([delays = Delays{id}, left = rounds]() mutable {
        if (left-- > 0) next_trigger(delays.next());
      });
    }
  } else if (workload == "pingpong") {
    spawn_thread([&] {
      for (long i = 0; i < rounds; ++i) {
        wait(ticks(10));
        ping.write(i);
        pong.read();
      }
    });
    spawn_thread([&] {
      for (long i = 0; i < rounds; ++i) {
        const long message = ping.read();
        wait(ticks(10));
        pong.write(message);
      }
    });
  } else if (workload == "resource") {
    for (long id = 0; id < n; ++id) {
      spawn_thread([&] {
        sc_event granted;
        for (long i = 0; i < rounds; ++i) {
          resource.acquire(granted);
          wait(ticks(10));
          resource.release();
        }
      });
    }
  } else {
    std::fprintf(stderr, "unknown workload '%s'\n", workload.c_str());
    return 2;
  }

  sc_start(SC_ZERO_TIME);  // elaboration and stack allocation
  const double start = user_seconds();
  sc_start();
  const double seconds = std::max(user_seconds() - start, 1e-6);
  std::printf("systemc %s n=%ld events=%ld end=%llu user_s=%.3f events_per_s %.0f\n", workload.c_str(), n, n * rounds,
              sc_time_stamp().value(), seconds, static_cast<double>(n * rounds) / seconds);
  return 0;
}
