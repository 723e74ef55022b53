#pragma once

#include "kernbench/hardware/delay_line.hpp"
#include "kernbench/hardware/inbox.hpp"
#include "kernbench/hardware/port.hpp"

namespace kernbench::detail {

class Multicast;

/// A one-way queue of messages between two PEs, with credits for the receiver's slots. Each end is a coroutine.
/// A Multicast has one for each receiver, and does the sending for them all.
class IpcqLink : public ListNode {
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

  /// Packets come from `previous`, and credits go back there.
  IpcqLink(Environment& env, const End& sender, const End& receiver, PeId previous, Multicast* multicast = nullptr);

  [[nodiscard]] Time last_credit_due() const { return last_credit_due_; }
  void submit(Job& job);

  [[nodiscard]] const End& sender() const { return sender_; }
  [[nodiscard]] const End& receiver() const { return receiver_; }
  /// The PE whose slot a send that is stuck waits for.
  [[nodiscard]] PeId awaited_receiver() const;

  /// Whether nothing more will happen here without a new command.
  [[nodiscard]] bool at_rest() const;
  /// The oldest message that has begun to leave and has not been received.
  [[nodiscard]] const Header* unreceived() const { return headers_.empty() ? nullptr : &headers_.front(); }

 private:
  friend Multicast;

  Process send_all();
  Process receive_all();
  [[noreturn]] void refuse(const Op& receive, const Header& message) const;

  Environment& env_;
  End sender_;
  End receiver_;
  const Path& path_;
  Bytes slot_bytes_;
  Ring<Header> headers_;
  Inbox sends_;
  DelayLine credits_;
  Time last_credit_due_{};
  Inbox receives_;
  DelayLine packets_;
  Multicast* multicast_;
  Processes ends_;
};

}  // namespace kernbench::detail
