// One pool's life, from its start to its end, with the batches that are in its lanes.
#pragma once

#include "worker/dispatch/source.hpp"
#include "worker/pool/pool.hpp"

namespace skald::worker {

class Shift {
 public:
  Shift(const PoolPlan& plan, Orchestrators& orchestrators) : pool_{plan}, orchestrators_{orchestrators} {}

  [[nodiscard]] Pool& pool() { return pool_; }
  // Null until the pool is ready.
  [[nodiscard]] const Offer* offer() const { return offer_ ? &*offer_ : nullptr; }
  // For a pool that ended before it was ready.
  [[nodiscard]] std::string why_not_started() const;
  [[nodiscard]] bool idle() const { return busy_.empty(); }

  // Gives a thread up to `most` jobs from the front of `waiting`, and gives up those that have expired.
  void start(std::deque<Job*>& waiting, std::size_t most, Instant now);
  // Does so for all that the queue may begin. Those that take less time than it takes to wake a thread are kept for one
  // that serves several handlers, until start_the_brief().
  void start_all(Queue& queue, std::size_t threads, Instant now);
  void start_the_brief(Instant now);
  // Sends what the pool has answered. Jobs that are stuck behind a slow one go back to their queue.
  void collect(Instant now);
  [[nodiscard]] Instant next_due() const;
  void ask_to_stop(const Job& job) const;

  struct Interrupted {
    Job* job;
    bool crashed;  // On its own thread.
  };
  // After the pool's end: sends what it answered, puts back what it did not begin, and returns the rest.
  std::vector<Interrupted> clear_up(Instant now);

 private:
  // One handler's part of a batch.
  struct Run {
    Queue* queue;  // Null once it is over.
    std::size_t begin;
    std::size_t end;
    std::size_t bytes = 0;
    Clock::duration took{};
  };

  struct Batch {
    DispatcherEnd lane;
    std::size_t lane_index;
    std::vector<Run> runs;
    std::vector<Job*> jobs;
    std::size_t answered = 0;  // The jobs before this place are gone.
    Instant overdue;
  };

  void read(Report report, Instant now);
  Batch& take_spare_batch();
  static void add_run(Batch& batch, std::deque<Job*>& waiting, std::size_t most, Instant now);
  void launch(Batch& batch, Instant now);
  // Returns whether the batch is over.
  bool collect(Batch& batch, Instant now);
  // Sends the answers so far, and puts back the jobs that have not begun.
  void cut_short(Batch& batch, Instant now);
  void send_answers(Batch& batch, Run& run, Instant now);
  static void end(Run& run);

  Pool pool_;
  Orchestrators& orchestrators_;
  std::optional<Offer> offer_;
  std::string loading_;
  std::string refusal_;
  std::deque<Batch> batches_;
  std::vector<Batch*> busy_;
  std::vector<Batch*> spare_;  // The last is the warmest.
  Batch* brief_ = nullptr;
  Pace::Seconds brief_time_{};
  std::vector<Answered> outcomes_;
};

}  // namespace skald::worker
