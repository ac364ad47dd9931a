// A worker's one loop. It holds the connections and decides everything, and never runs a handler: so no handler can
// block it or, when pools are processes, take it down. docs/workers.md has the design.
#pragma once

#include <skald/worker.hpp>

#include "common/spinner.hpp"
#include "common/wakeup.hpp"
#include "worker/events/subscribers.hpp"

namespace skald::worker {

class Dispatcher {
 public:
  static constexpr std::size_t most_threads = 1024;

  // For `in_process`, see PoolPlan. Throws std::invalid_argument for a wrong option.
  Dispatcher(const WorkerOptions& options, Registration in_process);

  // Returns when drained. Throws std::runtime_error if the handlers cannot be loaded, or a subscriber is refused.
  void run();
  // Begins the drain; a call half a second later cuts it short. Safe on any thread, and in a signal handler.
  void stop();

 private:
  void connect();
  void open(const Offer& offer);
  [[nodiscard]] bool settled() const;
  void turn(Instant now);
  // Keeps waiting commands from timing out, and hands back those that will not begin soon.
  void review(Instant now);
  void keep_alive(std::deque<Job*>& waiting, Instant now);
  void drain(Instant now);
  void wait(Instant now);

  WorkerOptions options_;
  Duration drain_timeout_;
  Backlog backlog_;
  Orchestrators orchestrators_;
  std::optional<Switchboard>& switchboard_ = orchestrators_.switchboard;
  Subscribers subscribers_;
  Crew crew_;
  Switchboard::Listener listener_;
  std::vector<int> descriptors_;
  Instant next_review_;

  Wakeup stopping_;
  std::atomic<bool> stop_asked_{false};
  std::optional<Instant> drain_began_;
  Instant impatient_from_ = Instant::max();
  Instant leave_by_ = Instant::max();
  Spinner spinner_{!options_.no_spin};
};

}  // namespace skald::worker
