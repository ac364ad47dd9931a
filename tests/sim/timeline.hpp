// The simulated clock: it leaps from one planned event to the next.
#pragma once

#include <algorithm>
#include <functional>
#include <tuple>
#include <vector>

#include "common/time.hpp"

namespace skald::sim {

inline constexpr Time dawn{std::chrono::days{20'000}};

class Timeline {
 public:
  [[nodiscard]] Time now() const { return now_; }

  void after(Duration delay, std::function<void()> event) {
    planned_.push_back({now_ + delay, ++count_, std::move(event)});
    std::push_heap(planned_.begin(), planned_.end(), Later{});
  }

  void run_for(Duration length) {
    const Time end = now_ + length;
    while (!planned_.empty() && planned_.front().at <= end) {
      std::pop_heap(planned_.begin(), planned_.end(), Later{});
      const Planned next = std::move(planned_.back());
      planned_.pop_back();
      now_ = next.at;
      next.event();
    }
    now_ = end;
  }

 private:
  struct Planned {
    Time at;
    std::uint64_t number;
    std::function<void()> event;
  };
  struct Later {
    bool operator()(const Planned& left, const Planned& right) const {
      return std::tie(left.at, left.number) > std::tie(right.at, right.number);
    }
  };

  Time now_ = dawn;
  std::uint64_t count_ = 0;
  std::vector<Planned> planned_;
};

}  // namespace skald::sim
