// What the scheduler needs of a clock that calls back.
#pragma once

#include <compare>
#include <set>
#include <span>
#include <vector>

#include "common/time.hpp"
#include "orchestrator/saga/terms.hpp"

namespace skald::scheduler {

struct Timer {
  enum class Kind : std::uint8_t { call, deadline, waiter, patrol, gate };

  Time due;
  saga::Serial serial = 0;
  std::uint64_t subject = 0;  // A call's packed address, or a waiter's number.
  Kind kind{};

  auto operator<=>(const Timer&) const = default;
};

struct TimerOrder {
  Timer timer;
  bool set = true;  // Or else cancel it.
};

// The orders of one turn, handed over together.
class TimerOrders {
 public:
  void set(const Timer& timer) {
    if (timer.due != never) orders_.push_back({timer, true});
  }
  void cancel(const Timer& timer) {
    if (timer.due != never) orders_.push_back({timer, false});
  }
  [[nodiscard]] std::span<const TimerOrder> all() const { return orders_; }
  void clear() { orders_.clear(); }

 private:
  std::vector<TimerOrder> orders_;
};

class Timers {
 public:
  // A timer that is set leads to Scheduler::expired(). One that is cancelled may still; that is harmless.
  virtual void follow(std::span<const TimerOrder> orders) = 0;

 protected:
  ~Timers() = default;
};

// The timers that are set, for whoever implements Timers.
class Agenda {
 public:
  void follow(std::span<const TimerOrder> orders) {
    for (const TimerOrder& order : orders) {
      if (order.set) {
        timers_.insert(timers_.end(), order.timer);  // Most are later than all before them.
      } else {
        timers_.erase(order.timer);
      }
    }
  }

  [[nodiscard]] Time next() const { return timers_.empty() ? never : timers_.begin()->due; }

  std::vector<Timer> take_due(Time now, std::size_t most) {
    std::vector<Timer> due;
    while (due.size() < most && next() <= now) due.push_back(timers_.extract(timers_.begin()).value());
    return due;
  }

 private:
  std::set<Timer> timers_;
};

}  // namespace skald::scheduler
