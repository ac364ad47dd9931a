// A pool, as its dispatcher sees it: threads that run handlers, in a child process or in this one.
#pragma once

#include <thread>

#include "common/process.hpp"
#include "worker/pool/runner.hpp"

namespace skald::worker {

struct PoolPlan {
  Orders orders;
  // If set, the pool runs in this process. If not, this program is run again, and must call run_if_pool().
  Registration in_process;
};

class Pool {
 public:
  explicit Pool(const PoolPlan& plan);
  // Kills a child process; waits for threads of this one.
  ~Pool();

  // Readable when there is a report, a lane has finished, or the pool has ended.
  [[nodiscard]] int descriptor() const { return reports_.get(); }
  // Call it before looking at the lanes.
  std::vector<Report> take_reports();
  // How the pool ended, such as "SIGSEGV", once take_reports() has given its last report.
  [[nodiscard]] const std::optional<std::string>& ending() const { return ending_; }
  // A process that a handler forked can hold the socket open, and so hide the end. This looks for it.
  void look_for_end();
  [[nodiscard]] std::optional<std::size_t> crashed_lane() const;

  // Lanes are numbered from 0, as they are added.
  DispatcherEnd add_lane();
  void ask_all_to_stop() const { board_.header().impatient = true; }
  // The pool ends once its handlers have returned.
  void close() const;
  // From now on, the pool's reports go nowhere and cannot block it.
  void stop_listening() const;

 private:
  Pool(const PoolPlan& plan, std::pair<Descriptor, Descriptor> sockets);
  std::string wait_for_end();

  Board board_;
  std::size_t lanes_ = 0;
  Descriptor reports_;
  std::string unread_;
  std::optional<std::string> ending_;
  std::optional<Process> process_;
  std::optional<Runner> runner_;
  std::jthread thread_;
};

// If this process was started as a pool, serves as one and exits.
void run_if_pool(int count, const char* const* arguments);

}  // namespace skald::worker
