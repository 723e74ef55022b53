#pragma once

#include <deque>
#include <list>
#include <vector>

#include "kernbench/hardware/access.hpp"
#include "kernbench/hardware/ipcq_link.hpp"

namespace kernbench::detail {

class Pe;

/// The sends and loads of one PE that go to several others, each of which receives them on an IpcqLink.
///
/// With `cube.multicast`, a packet waits for a slot at every receiver and is one flow over a tree. Otherwise it goes to
/// the first, and each receiver's IPCQ engine forwards it from its slot to the next, whatever that PE's kernel is
/// doing.
class Multicast {
 public:
  /// There is at least one receiver. They are in the order of forwarding.
  Multicast(Environment& env, Pe& pe, const IpcqLink::End& sender, const std::vector<IpcqLink::End>& receivers);

  /// One for each receiver.
  std::deque<IpcqLink>& legs() { return legs_; }
  [[nodiscard]] Index noc() const { return noc_; }
  void submit(Job& job);

  /// Whether nothing more will leave without a new command.
  [[nodiscard]] bool at_rest() const;
  /// The receiver that holds it up.
  [[nodiscard]] PeId awaited() const;

 private:
  struct Packet {
    Op op;
    Bytes bytes = 0;
    bool first = false;
  };

  /// A receiver that forwards. Its slot is free once the packet has been both received and sent on.
  struct Relay {
    Relay(Environment& env, const Path& from)
        : landed(env, from.after, 0), credits(env, from.back, env.topology.pe.ipcq.slots) {}

    DelayLine landed;
    DelayLine credits;
    Ring<Packet> packets;
  };

  /// Without the hardware, a load is first an ordinary read.
  struct Read : Job {
    Read(Simulation& sim, const Op& load) : Job(load), ended(sim, 0) {}
    Resource ended;
  };

  Process send_all();
  Task<> load_over_tree(Job& job, Time submitted);
  Process land(Job& job, const Latency& latency);
  /// Over the tree, or else down the chain.
  Task<> send(const Op& op);
  Process forward_all(std::size_t relay);
  /// From the PE before `leg`'s receiver.
  Task<> pass(std::size_t leg, Packet packet);
  Task<> take_all_credits();
  [[nodiscard]] bool lacks_slot(std::size_t leg) const;

  Environment& env_;
  Pe& pe_;
  BusyMeter& meter_;
  Bytes slot_bytes_;
  Index noc_;
  std::vector<PeId> receivers_;
  std::deque<IpcqLink> legs_;
  std::deque<Relay> relays_;
  const Path* tree_ = nullptr;
  Inbox jobs_;
  /// Of the loads among `jobs_`: when each came, or without the hardware its read.
  Ring<Time> submitted_;
  std::list<Read> reads_;
  Index landing_ = 0;
  Processes processes_;
};

}  // namespace kernbench::detail
