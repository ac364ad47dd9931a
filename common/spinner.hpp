// Waking a sleeping core costs tens of microseconds, and one step of a saga wakes a dozen threads in turn. So while
// inputs follow one another closely, a thread looks for the next for a moment before it sleeps, yielding all the while.
#pragma once

#include <algorithm>
#include <chrono>
#include <optional>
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
    const std::optional<Clock::time_point> awake_since = std::exchange(last_arrival_, std::nullopt);
    if (!enabled_ || recent_load_ > light_load) return false;
    if (rests_left_ > 0) {
      --rests_left_;
      return false;
    }
    const Clock::time_point began = Clock::now();
    if (began < off_until_) return false;
    bool came = arrived();
    for (; !came && Clock::now() - began < longest_spin; came = arrived()) std::this_thread::yield();
    const Clock::time_point ended = Clock::now();
    watch_for_stalls(awake_since.value_or(began), ended);
    if (!came) return rest();
    last_arrival_ = ended;
    next_rest_ /= 2;
    return true;
  }

 private:
  using Clock = std::chrono::steady_clock;

  // With more work under way than this, the cores are kept awake anyway, and have better things to do.
  static constexpr std::size_t light_load = 16;
  static constexpr std::chrono::microseconds longest_spin{700};
  static constexpr unsigned longest_rest = 255;
  static constexpr std::chrono::milliseconds stall{3};  // Far longer than a light turn and a spin.
  // Time awake pays the debt off, so it grows only with more than four stalls a second.
  static constexpr std::chrono::milliseconds price_of_a_stall{250};
  static constexpr std::chrono::milliseconds most_debt{750};
  static constexpr std::chrono::seconds time_off{10};

  // Inputs are far apart, or other programs want the core and would keep it.
  bool rest() {
    rests_left_ = std::exchange(next_rest_, std::min(2 * next_rest_ + 1, longest_rest));
    return false;
  }

  // A CPU quota stops everything ten times a second once it is used up, and spinning is what uses it up.
  void watch_for_stalls(Clock::time_point from, Clock::time_point to) {
    if (to - from <= stall) {
      stall_debt_ = std::max(stall_debt_ - (to - from), Clock::duration{});
    } else if ((stall_debt_ += price_of_a_stall) > most_debt) {
      stall_debt_ = {};
      off_until_ = to + time_off;
    }
  }

  bool enabled_;
  std::size_t recent_load_ = 0;  // Of the busiest of the last few turns.
  unsigned rests_left_ = 0;
  unsigned next_rest_ = 0;
  std::optional<Clock::time_point> last_arrival_;  // If the thread has not slept since.
  Clock::duration stall_debt_{};
  Clock::time_point off_until_;
};

}  // namespace skald
