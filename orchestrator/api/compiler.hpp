// Compiles definitions on a thread of its own, since a large one would stall the commit loop.
// A connection's later requests wait until the `define` is answered, so a `start` sent behind it finds its saga.
#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <thread>
#include <unordered_map>

#include "common/mailbox.hpp"
#include "orchestrator/scheduler/requests.hpp"

namespace skald::api {

class Compiler {
 public:
  using Origin = const void*;
  using Next = std::function<void(scheduler::Request&&)>;

  // `wakeup` rings when resume() has something to do. Requests go on to `next`, with any definition compiled.
  Compiler(const Wakeup& wakeup, Next next);

  void pass(Origin origin, scheduler::Request&& request);
  void resume();

 private:
  struct Job {
    Origin origin;
    std::string_view source;
  };
  struct Compiled {
    Origin origin;
    Result<std::shared_ptr<const definition::Definition>> definition;
  };

  void define(const Compiled& compiled);
  void let_the_rest_go(Origin origin);
  void begin_job(Origin origin, const scheduler::op::Define& define);
  void compile_jobs(const std::stop_token& stop);

  Next next_;
  std::unordered_map<Origin, std::deque<scheduler::Request>> waiting_;  // The first of each is the `define`.
  Mailbox<Compiled> compiled_;
  Mailbox<Origin> answered_;
  std::mutex mutex_;
  std::condition_variable_any job_came_;
  std::deque<Job> jobs_;
  std::jthread thread_;
};

}  // namespace skald::api
