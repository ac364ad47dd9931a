// The thread that watches the clock: for timeouts, backoffs, deadlines, and the patrol that finds lost workers.
// It tells the scheduler what has come due, and never changes a saga itself.
#pragma once

#include <condition_variable>
#include <mutex>
#include <thread>
#include <vector>

#include "common/wakeup.hpp"
#include "orchestrator/scheduler/timers.hpp"

namespace skald::supervisor {

class Supervisor final : public scheduler::Timers {
 public:
  // `wakeup` rings when timers have expired.
  explicit Supervisor(const Wakeup& wakeup);
  Supervisor(const Supervisor&) = delete;
  Supervisor& operator=(const Supervisor&) = delete;
  ~Supervisor() = default;

  void follow(std::span<const scheduler::TimerOrder> orders) override;
  // A slice, so that a million timers with one due time do not make one long turn.
  std::vector<scheduler::Timer> take_expired();

 private:
  void watch(const std::stop_token& stop);

  const Wakeup& wakeup_;
  std::mutex mutex_;
  std::condition_variable_any roused_;
  bool must_look_ = false;
  Time sleeps_until_ = never;
  std::vector<scheduler::TimerOrder> orders_;
  std::vector<scheduler::Timer> expired_;
  std::jthread thread_;
};

}  // namespace skald::supervisor
