// How fast one handler has been of late, and therefore how many of its commands to hold and to batch.
#pragma once

#include <algorithm>

#include "common/limits.hpp"
#include "worker/pool/heading.hpp"

namespace skald::worker {

class Pace {
 public:
  using Seconds = std::chrono::duration<double>;

  explicit Pace(std::size_t threads) : threads_{threads}, window_{threads} {}

  // Commands to hold at once: one for each thread, or more if they would not wait long.
  [[nodiscard]] std::size_t window() const { return window_; }
  // Commands to give a thread at once.
  [[nodiscard]] std::size_t batch() const { return std::max<std::size_t>(1, commands_within(batch_time)); }
  // Too slow to share a deep window with other handlers.
  [[nodiscard]] bool slow() const { return time_ > commands_ * quick_time; }
  // How long so many commands should take, if any have been seen.
  [[nodiscard]] Seconds time_for(std::size_t commands) const {
    return commands_ > 0 ? time_ * (static_cast<double>(commands) / commands_) : Seconds::max();
  }

  // Returns whether the window has changed. It moves by doubling or halving at least, since each move costs a hello.
  bool record(std::size_t commands, std::size_t bytes, Clock::duration took) {
    commands_ += static_cast<double>(commands);
    bytes_ += static_cast<double>(bytes);
    time_ += took;
    const double excess = std::max({1.0, commands_ / remembered_commands, time_ / remembered_time});
    commands_ /= excess;
    bytes_ /= excess;
    time_ /= excess;

    const auto fitting = static_cast<std::size_t>(window_bytes * commands_ / std::max(bytes_, 1.0));
    std::size_t wanted = std::min(commands_within(queue_time * threads_), fitting);
    if (wanted < 2 * threads_) wanted = threads_;
    if (wanted < 2 * window_ && 2 * wanted > window_) return false;
    window_ = wanted;
    return true;
  }

  // For when commands are kept waiting: what was measured no longer holds.
  void forget() { *this = Pace{threads_}; }

 private:
  static constexpr Seconds quick_time = std::chrono::microseconds{200};
  static constexpr Seconds batch_time = std::chrono::microseconds{500};
  static constexpr Seconds queue_time = std::chrono::milliseconds{2};
  static constexpr Seconds remembered_time = std::chrono::milliseconds{100};
  static constexpr double remembered_commands = 4096;
  static constexpr double window_bytes = 64 * limits::mib;

  // At most as many as were seen, so that a few quick commands do not open a deep window.
  [[nodiscard]] std::size_t commands_within(Seconds time) const {
    return static_cast<std::size_t>(time < time_ ? commands_ * (time / time_) : commands_);
  }

  std::size_t threads_;
  std::size_t window_;
  double commands_ = 0;
  double bytes_ = 0;
  Seconds time_{};
};

}  // namespace skald::worker
