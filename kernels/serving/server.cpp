#include "kernbench/kernels/serving/server.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <numeric>

#include "kernbench/base/error.hpp"
#include "kernbench/base/interrupt.hpp"
#include "kernbench/kernels/serving/replica.hpp"

namespace kernbench::serving {
namespace {

void require_fleet(const Fleet& fleet) {
  const auto [max_batch, max_batch_tokens, stages] = fleet.limits;
  if (std::min({fleet.replicas, max_batch, max_batch_tokens, stages}) < 1) {
    throw InputError("replicas, stages, max_batch and max_batch_tokens must be 1 or more");
  }
  if (!fleet.cost || !fleet.scheduler || !fleet.router)
    throw InputError("a fleet needs a cost, a scheduler and a router");
}

/// A Fleet while it runs.
struct Replicas {
  Replica& route(const Request& request) {
    const Index chosen = router(request, states);
    if (chosen < 0 || chosen >= std::ssize(all)) {
      throw Error(fmt::format("the router chose replica {}, and there are 0 to {}", chosen, all.size() - 1));
    }
    ++states[chosen].requests;
    return all[chosen];
  }
  [[nodiscard]] Index capacity_tokens() const { return all.front().pool().capacity_tokens(); }

  Router router;
  std::deque<Replica> all;
  std::vector<ReplicaState> states;
};

class Service {
 public:
  Service(const Server& server, const Load& load) : server_(server), load_(load), sequences_(load.requests.size()) {
    served_.outcomes.resize(load.requests.size());
    start(front_, server.fleet, server.decoders.has_value());
    if (server.decoders) start(decoders_, *server.decoders, false);
  }
  Service(const Service&) = delete;
  Service& operator=(const Service&) = delete;
  ~Service() { sim_.clear(); }

  Served run() && {
    if (load_.concurrency) {
      for (Index client = 0; client < std::min(*load_.concurrency, std::ssize(sequences_)); ++client) send_next();
    } else {
      sim_.start(arrivals());
    }
    while (sim_.run({.events = 1 << 16}) == Simulation::Stop::event_limit) throw_if_interrupted();
    if (ended_ < sequences_.size()) {
      throw Error(fmt::format("the scheduler left {} of {} requests waiting for ever", sequences_.size() - ended_,
                              sequences_.size()));
    }
    for (Timeline* level : {&served_.present, &served_.admitted, &served_.held_tokens}) level->advance(served_.end);
    return std::move(served_);
  }

 private:
  void start(Replicas& replicas, const Fleet& fleet, bool prefills_only) {
    replicas.router = fleet.router;
    const auto leaving = [this, &replicas](Replica& from, Sequence& sequence) {
      --replicas.states[from.number()].requests;
      if (sequence.outcome->output_tokens < sequence.request->output) return sim_.start(cross(from, sequence));
      from.release(sequence.lease);
      end(*sequence.outcome);
      if (load_.concurrency) send_next();
    };
    for (Index number = 0; number < fleet.replicas; ++number) {
      const Replica& made = replicas.all.emplace_back(sim_, fleet, number, prefills_only, served_, leaving);
      replicas.states.push_back({0, &made.pool()});
    }
  }

  Process arrivals() {
    std::vector<std::size_t> order(sequences_.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, {}, [this](std::size_t i) { return load_.requests[i].arrival; });
    for (const std::size_t i : order) {
      const Time due = load_.requests[i].arrival;
      if (due > sim_.now()) co_await sim_.delay(due - sim_.now());
      arrive(i);
    }
  }

  /// A client whose request is rejected sends another at once.
  void send_next() {
    while (sent_ < sequences_.size() && !arrive(sent_++)) {
    }
  }

  /// False if it is rejected.
  bool arrive(std::size_t i) {
    const Request& request = load_.requests[i];
    Outcome& outcome = served_.outcomes[i];
    outcome = {.arrival = sim_.now(), .prompt_tokens = request.prompt, .rejection = rejection_of(request)};
    served_.present.add(sim_.now(), 1);
    if (outcome.rejection) {
      end(outcome);
      return false;
    }
    sequences_[i] = {&request, &outcome};
    front_.route(request).add(sequences_[i]);
    return true;
  }

  [[nodiscard]] std::optional<Rejection> rejection_of(const Request& request) const {
    if (request.prompt == 0) return Rejection::empty_prompt;
    if (server_.max_context && request.length() > *server_.max_context) return Rejection::max_context;
    const Replicas& last = server_.decoders && request.output > 1 ? decoders_ : front_;
    if (request.prompt > front_.capacity_tokens() || request.length() > last.capacity_tokens())
      return Rejection::kv_tokens;
    return std::nullopt;
  }

  /// The sender keeps its blocks until the receiver has room for them and has them all.
  Process cross(Replica& from, Sequence& sequence) {
    Replica& to = decoders_.route(*sequence.request);
    BlockPool::Lease lease;
    co_await to.port().acquire();
    co_await to.reserve(lease, sequence.known());
    co_await from.port().acquire();
    co_await sim_.delay(server_.crossing(sequence.fed, from.number(), to.number()));
    from.release(sequence.lease);
    sequence.lease = std::move(lease);
    to.add(sequence);
    from.port().release();
    to.port().release();
  }

  void end(Outcome& outcome) {
    outcome.done = served_.end = sim_.now();
    served_.present.add(sim_.now(), -1);
    ++ended_;
  }

  const Server& server_;
  const Load& load_;
  Simulation sim_;
  Served served_;
  std::vector<Sequence> sequences_;
  Replicas front_;
  Replicas decoders_;
  std::size_t sent_ = 0;
  std::size_t ended_ = 0;
};

}  // namespace

Served serve(const Server& server, const Load& load) {
  validate(load);
  require_fleet(server.fleet);
  if (server.decoders) require_fleet(*server.decoders);
  if (server.decoders && !server.crossing) throw InputError("a server with decoders needs the cost of a crossing");
  return Service{server, load}.run();
}

}  // namespace kernbench::serving
