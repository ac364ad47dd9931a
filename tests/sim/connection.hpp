// A connection, as the scheduler sees it. All that leaves passes the tap.
#pragma once

#include <deque>
#include <functional>

#include "orchestrator/scheduler/peer.hpp"
#include "tests/sim/tap.hpp"

namespace skald::sim {

class Connection final : public scheduler::Peer {
 public:
  using Receiver = std::function<void(Value message)>;

  Connection(Tap& tap, ConnectionId id, Receiver receiver) : tap_{&tap}, id_{id}, receiver_{std::move(receiver)} {}

  [[nodiscard]] ConnectionId id() const { return id_; }
  // Nothing more gets through, which the scheduler finds out when it next sends.
  void sever() { severed_ = true; }
  [[nodiscard]] bool severed() const { return severed_; }
  // Its orchestrator has gone, and nothing that it still says matters.
  void forsake() { tap_ = nullptr; }
  // The scheduler owes it no reply, and holds no memory on its behalf.
  [[nodiscard]] bool square() const { return requests_ == 0 && replies_ == 0; }

  void send(Value message, std::uint32_t slot) override {
    if (tap_ == nullptr) return;
    const std::string_view op = text_of(message["op"]);
    if (std::exchange(releasing_, false)) {
      tap_->left(held_.front(), message, slot);
      held_.pop_front();
    } else if (op != "command") {
      tap_->left(nullptr, message, slot);
    } else if (!severed_) {
      tap_->sent(id_, message);
    }
    closed_ = severed_;
    if (severed_) ++unsent_;
    if (!severed_ && op != "probe" && op != "change") receiver_(message);
  }
  std::size_t flush() override { return std::exchange(unsent_, 0); }

  [[nodiscard]] bool streams() const override { return true; }
  [[nodiscard]] bool closed() const override { return closed_; }
  [[nodiscard]] bool congested() const override { return false; }

  void charge_requests(std::ptrdiff_t bytes) override { requests_ += bytes; }
  // The charge for a reply shows when it was decided, and the refund that it is about to be sent.
  void charge_replies(std::ptrdiff_t bytes) override {
    replies_ += bytes;
    releasing_ = bytes < 0;
    if (tap_ != nullptr && bytes > 0) held_.push_back(tap_->hold(id_));
  }

 private:
  Tap* tap_;
  ConnectionId id_;
  Receiver receiver_;
  std::deque<Tap::Entry*> held_;
  std::ptrdiff_t requests_ = 0, replies_ = 0;
  std::size_t unsent_ = 0;
  bool releasing_ = false, severed_ = false, closed_ = false;
};

}  // namespace skald::sim
