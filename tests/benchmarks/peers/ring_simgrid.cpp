// Ring all-reduce on SimGrid's S4U interface (written for 3.32), as a speed baseline.
//
//   g++ -std=c++20 -O2 ring_simgrid.cpp -lsimgrid -o ring_simgrid
//   ./ring_simgrid N BYTES [REPEATS] [--cfg=...]
//
// N hosts sit on a ring of 50 GB/s, 500 ns links. Each all-reduce is 2(N-1) steps, and in each
// step every host sends BYTES/N to its successor. Reduction takes no simulated time.
// The network model is CM02 without TCP effects, so a step costs latency + size / bandwidth.
// The rate counts user CPU time inside Engine::run() only.
#include <sys/resource.h>
#include <simgrid/s4u.hpp>

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <vector>

namespace sg4 = simgrid::s4u;

namespace {

constexpr double bytes_per_second = 50e9;
constexpr double latency_seconds = 500e-9;

double user_seconds() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return static_cast<double>(usage.ru_utime.tv_sec) + 1e-6 * static_cast<double>(usage.ru_utime.tv_usec);
}

std::vector<sg4::Host*> make_ring(long n) {
  auto* zone = sg4::create_full_zone("ring");
  std::vector<sg4::Host*> hosts;
  for (long i = 0; i < n; ++i) hosts.push_back(zone->create_host("h" + std::to_string(i), 1e9)->seal());
  for (long i = 0; i < n; ++i) {
    const auto* link =
        zone->create_link("l" + std::to_string(i), bytes_per_second)->set_latency(latency_seconds)->seal();
    zone->add_route(hosts[i]->get_netpoint(), hosts[(i + 1) % n]->get_netpoint(), nullptr, nullptr,
                    {sg4::LinkInRoute(link)}, /*symmetrical=*/false);
  }
  zone->seal();
  return hosts;
}

}  // namespace

int main(int argc, char** argv) {
  sg4::Engine engine(&argc, argv);  // Consumes --cfg and --log arguments.
  const long n = argc > 2 ? std::atol(argv[1]) : 0;
  const long long bytes = argc > 2 ? std::atoll(argv[2]) : 0;
  const long repeats = argc > 3 ? std::atol(argv[3]) : 1;
  if (n < 2 || bytes < n || repeats < 1) {
    std::fprintf(stderr, "usage: %s N BYTES [REPEATS]   (N >= 2, BYTES >= N)\n", argv[0]);
    return 2;
  }
  sg4::Engine::set_config("network/model:CM02");
  sg4::Engine::set_config("network/crosstraffic:0");
  sg4::Engine::set_config("network/TCP-gamma:0");

  const auto hosts = make_ring(n);
  const auto chunk = static_cast<std::uint64_t>(bytes / n);
  const long steps = 2 * (n - 1) * repeats;
  long long messages = 0;
  for (long rank = 0; rank < n; ++rank) {
    auto* inbox = sg4::Mailbox::by_name(std::to_string(rank));
    auto* next = sg4::Mailbox::by_name(std::to_string((rank + 1) % n));
    sg4::Actor::create("rank", hosts[rank], [=, &messages] {
      int payload = 0;
      for (long step = 0; step < steps; ++step) {
        const sg4::CommPtr send = next->put_async(&payload, chunk);
        inbox->get<int>();
        send->wait();
        ++messages;
      }
    });
  }

  const double start = user_seconds();
  engine.run();
  const double cpu = user_seconds() - start;

  const double expected =
      static_cast<double>(steps) * (latency_seconds + static_cast<double>(chunk) / bytes_per_second);
  std::printf("simulated_us %.3f closed_form_us %.3f\n", 1e6 * sg4::Engine::get_clock(), 1e6 * expected);
  std::printf("hosts %ld messages %lld user_s %.4f messages_per_second %.0f\n", n, messages, cpu,
              cpu > 0 ? static_cast<double>(messages) / cpu : 0.0);
}
