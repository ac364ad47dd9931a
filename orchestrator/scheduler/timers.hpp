// What the scheduler needs of a clock that calls back.
#pragma once

#include <compare>
#include <span>
#include <vector>

#include "common/time.hpp"
#include "orchestrator/scheduler/partitioning.hpp"

namespace skald::scheduler {

struct Timer {
  enum class Kind : std::uint8_t { call, deadline, go_on, waiter, patrol, wake };
  // Of a timer that belongs to the orchestrator as a whole.
  static constexpr Partition no_partition = UINT16_MAX;

  Time due;
  saga::Serial serial = 0;
  std::uint64_t subject = 0;  // A call's packed address, or a waiter's number.
  Kind kind{};
  Partition partition = no_partition;

  auto operator<=>(const Timer&) const = default;
};

struct TimerOrder {
  enum class Deed : std::uint8_t { set, cancel, cancel_all_of_its_partition };

  Timer timer;
  Deed deed{};
};

// The orders of one turn, handed over together.
class TimerOrders {
 public:
  explicit TimerOrders(Partition partition = Timer::no_partition) : partition_{partition} {}

  void set(const Timer& timer) { add(timer, TimerOrder::Deed::set); }
  void cancel(const Timer& timer) { add(timer, TimerOrder::Deed::cancel); }
  void wake_at(Time due) { set({due, 0, 0, Timer::Kind::wake}); }
  [[nodiscard]] std::span<const TimerOrder> all() const { return orders_; }
  void clear() { orders_.clear(); }

 private:
  void add(const Timer& timer, TimerOrder::Deed deed) {
    if (timer.due == never) return;
    TimerOrder& order = orders_.emplace_back();
    order = {{timer.due, timer.serial, timer.subject, timer.kind, partition_}, deed};
  }

  Partition partition_;
  std::vector<TimerOrder> orders_;
};

class Timers {
 public:
  // A timer that is set leads to Host::expired(). One that is cancelled may still; that is harmless.
  virtual void follow(std::span<const TimerOrder> orders) = 0;

 protected:
  ~Timers() = default;
};

}  // namespace skald::scheduler
