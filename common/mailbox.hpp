#pragma once

#include <mutex>
#include <utility>
#include <vector>

#include "common/wakeup.hpp"

namespace skald {

// Carries messages from any thread to one that polls `wakeup`, which must clear that before it takes them.
template <typename Message>
class Mailbox {
 public:
  explicit Mailbox(const Wakeup& wakeup) : wakeup_{wakeup} {}

  void post(Message message) {
    std::unique_lock lock{mutex_};
    messages_.push_back(std::move(message));
    const bool first = messages_.size() == 1;
    lock.unlock();
    if (first) wakeup_.ring();
  }

  std::vector<Message> take() {
    const std::lock_guard lock{mutex_};
    return std::exchange(messages_, {});
  }

 private:
  const Wakeup& wakeup_;
  std::mutex mutex_;
  std::vector<Message> messages_;
};

}  // namespace skald
