#pragma once

#include <optional>

#include "kernbench/hardware/busy_meter.hpp"
#include "kernbench/hardware/environment.hpp"
#include "kernbench/hardware/port.hpp"
#include "kernbench/sim/queue.hpp"

namespace kernbench::detail {

/// A one-way queue of messages between two PEs, with credits for the receiver's slots. Each end is a coroutine.
class IpcqLink {
 public:
  struct End {
    PeId pe;
    Port port;
    BusyMeter* meter;
  };

  /// What the receiver learns of a message from any of its packets.
  struct Header {
    CommandId id = 0;
    View payload;
    SourceLine line;
    Time issued{};
  };

  IpcqLink(Environment& env, const End& sender, const End& receiver);

  void submit(Job& job) { (job.op.type == OpType::ipcq_copy ? sends_ : receives_).try_push(&job); }

  [[nodiscard]] const End& sender() const { return sender_; }
  [[nodiscard]] const End& receiver() const { return receiver_; }

  /// Whether nothing more will happen here without a new command.
  [[nodiscard]] bool at_rest() const;
  /// The oldest message that has begun to leave and has not been received.
  [[nodiscard]] const Header* unreceived() const { return headers_.empty() ? nullptr : &headers_.front(); }

 private:
  Task<> send_all();
  Task<> receive_all();
  /// Releases `target` after `latency`: a packet's flight, or a credit's.
  void release_later(Resource& target, const Latency& latency, const Op& op);
  Task<> fly(Resource& target, const Latency& latency, std::unique_ptr<Op> op);
  void require_match(const Op& receive, const Header& message) const;

  Environment& env_;
  End sender_;
  End receiver_;
  const Path& path_;
  Bytes slot_bytes_;
  Queue<Job*> sends_;
  Queue<Job*> receives_;
  Queue<Header> headers_;
  Resource credits_;
  Resource landed_;
  Index in_flight_ = 0;
};

}  // namespace kernbench::detail
