#include "orchestrator/supervisor/supervisor.hpp"

#include <algorithm>
#include <utility>

#include "orchestrator/scheduler/agenda.hpp"

namespace skald::supervisor {
namespace {

using scheduler::Timer;
using scheduler::TimerOrder;

constexpr std::size_t timers_per_slice = 2048;
// Nearly every timer is cancelled long before it is due, so orders pile up unread rather than wake the thread.
constexpr std::size_t most_unread_orders = 8192;
constexpr Duration longest_sleep = std::chrono::hours{1};

}  // namespace

Supervisor::Supervisor(const Wakeup& wakeup)
    : wakeup_{wakeup}, thread_{[this](const std::stop_token& stop) { watch(stop); }} {}

void Supervisor::follow(std::span<const TimerOrder> orders) {
  if (orders.empty()) return;
  const std::lock_guard lock{mutex_};
  orders_.append_range(orders);
  const auto sooner = [&](const TimerOrder& order) {
    return order.deed == TimerOrder::Deed::set && order.timer.due < sleeps_until_;
  };
  if (orders_.size() < most_unread_orders && std::ranges::none_of(orders, sooner)) return;
  must_look_ = true;
  roused_.notify_one();
}

std::vector<Timer> Supervisor::take_expired() {
  const std::lock_guard lock{mutex_};
  if (expired_.empty()) return {};
  must_look_ = true;
  roused_.notify_one();
  return std::exchange(expired_, {});
}

void Supervisor::watch(const std::stop_token& stop) {
  scheduler::Agenda agenda;
  std::vector<TimerOrder> orders;
  std::unique_lock lock{mutex_};
  while (!stop.stop_requested()) {
    must_look_ = false;
    sleeps_until_ = never;  // So that any timer set meanwhile has it look again.
    orders.swap(orders_);
    const bool last_slice_taken = expired_.empty();
    lock.unlock();
    agenda.follow(orders);
    orders.clear();
    std::vector<Timer> due = agenda.take_due(wall_clock(), last_slice_taken ? timers_per_slice : 0);
    lock.lock();
    if (!due.empty()) {
      expired_ = std::move(due);
      wakeup_.ring();
    }
    sleeps_until_ = std::min(expired_.empty() ? agenda.next() : never, wall_clock() + longest_sleep);
    roused_.wait_until(lock, stop, sleeps_until_, [&] { return must_look_; });
  }
}

}  // namespace skald::supervisor
