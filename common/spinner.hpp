// Waking a sleeping core costs tens of microseconds, and one step of a saga wakes a dozen threads in turn. So while
// inputs follow one another closely, a thread looks for the next for a moment before it sleeps, yielding all the while.
#pragma once

#include <algorithm>
#include <chrono>
#include <thread>
#include <utility>

namespace skald {

class Spinner {
 public:
  explicit Spinner(bool enabled) : enabled_{enabled} {}

  // How many requests or commands a turn has had.
  void note_load(std::size_t count) {
    if (count > 0) recent_load_ = std::max(count, recent_load_ * 7 / 8);
  }

  // Says whether `arrived` became true. If not, the caller should sleep.
  bool spin_until(auto arrived) {
    if (!enabled_ || recent_load_ > light_load) return false;
    if (rests_left_ > 0) {
      --rests_left_;
      return false;
    }
    for (const Clock::time_point give_up = Clock::now() + longest_spin; !arrived();) {
      std::this_thread::yield();
      if (Clock::now() > give_up) return rest();
    }
    next_rest_ /= 2;
    return true;
  }

 private:
  using Clock = std::chrono::steady_clock;

  // With more work under way than this, the cores are kept awake anyway, and have better things to do.
  static constexpr std::size_t light_load = 16;
  static constexpr std::chrono::microseconds longest_spin{700};
  static constexpr unsigned longest_rest = 255;

  // Inputs are far apart, or other programs want the core and would keep it.
  bool rest() {
    rests_left_ = std::exchange(next_rest_, std::min(2 * next_rest_ + 1, longest_rest));
    return false;
  }

  bool enabled_;
  std::size_t recent_load_ = 0;  // Of the busiest of the last few turns.
  unsigned rests_left_ = 0;
  unsigned next_rest_ = 0;
};

}  // namespace skald
