// The timers that are set, for whoever implements Timers.
#pragma once

#include <set>

#include <tsl/robin_set.h>

#include "orchestrator/scheduler/timers.hpp"

namespace skald::scheduler {

class Agenda {
 public:
  void follow(std::span<const TimerOrder> orders) {
    for (const TimerOrder& order : orders) {
      if (order.deed == TimerOrder::Deed::set) {
        fresh_.insert(order.timer);
      } else if (order.deed == TimerOrder::Deed::cancel) {
        if (fresh_.erase(order.timer) == 0) timers_.erase(order.timer);
      } else {
        sort_fresh_in();
        std::erase_if(timers_, [&](const Timer& timer) { return timer.partition == order.timer.partition; });
      }
      if (fresh_.size() == most_fresh) sort_fresh_in();
    }
    sort_fresh_in();
  }

  [[nodiscard]] Time next() const { return timers_.empty() ? never : timers_.begin()->due; }

  std::vector<Timer> take_due(Time now, std::size_t most) {
    std::vector<Timer> due;
    while (due.size() < most && next() <= now) due.push_back(timers_.extract(timers_.begin()).value());
    return due;
  }

 private:
  static constexpr std::size_t most_fresh = 2048;

  struct Hash {
    std::size_t operator()(const Timer& timer) const {
      const auto due = static_cast<std::uint64_t>(timer.due.time_since_epoch().count());
      return ((timer.serial * spread + timer.subject) * spread + due) * spread >> 32;
    }
    static constexpr std::uint64_t spread = 0x9e3779b97f4a7c15;
  };

  void sort_fresh_in() {
    if (fresh_.empty()) return;
    timers_.insert(fresh_.begin(), fresh_.end());
    fresh_.clear();
  }

  // Most timers are cancelled a moment after they are set, and need never be put in order. One that is set twice may
  // therefore outlive its cancellation.
  tsl::robin_set<Timer, Hash> fresh_;
  std::set<Timer> timers_;
};

}  // namespace skald::scheduler
