// The commands and events that a worker holds, from their arrival until they are answered or released.
#pragma once

#include <deque>
#include <unordered_map>

#include "common/value.hpp"
#include "worker/dispatch/pace.hpp"

namespace skald::events {
struct Delivery;
}

namespace skald::worker {

class Link;
class Source;
struct Queue;

// One held command or event.
struct Job {
  Heading heading;
  std::string bytes;
  Link* link = nullptr;  // On which a command came. Null for an event, and while this object is spare.
  const events::Delivery* delivery = nullptr;  // An event's, until it is answered or times out.
  Queue* queue = nullptr;
  Instant arrived;
  int interruptions = 0;  // Crashes of its pool while it ran.

  [[nodiscard]] std::string_view part(Part which) const { return heading.part(which, bytes.data()); }
  [[nodiscard]] Clock::duration timeout() const { return heading.timeout; }
  [[nodiscard]] Clock::duration timeout_spent(Instant now) const { return now - (heading.deadline - timeout()); }
};

// One handler's share.
struct Queue {
  std::string handler;
  std::uint32_t index;
  Pace pace;
  Source* source;
  std::deque<Job*> waiting;
  std::size_t held = 0;
  std::size_t threads_busy = 0;
  bool held_up = false;  // Its last commands were taken back from a thread before they began.

  // See Switchboard.
  std::size_t line = 0;
  Pace* shared_pace = nullptr;  // Of all the quick handlers on its line, while it shares one.
  int periods_stalled = 0;

  // A thread has finished a run of its commands. Returns whether the window of its line has changed.
  bool record(std::size_t commands, std::size_t bytes, Clock::duration took) {
    periods_stalled = 0;
    held_up = false;
    const bool changed = pace.record(commands, bytes, took);
    return shared_pace == nullptr ? changed : !pace.slow() && shared_pace->record(commands, bytes, took);
  }
};

// A message from an orchestrator, read in one pass. The heading means something only if it is a command.
struct Message {
  // Takes the one that begins `bytes`.
  explicit Message(std::string_view& bytes);

  [[nodiscard]] std::string_view part(Part which) const { return heading.part(which, value->bytes().data()); }

  std::optional<Value> value;  // Empty if the bytes do not begin with a whole one.
  std::string_view op;
  Heading heading{};
  bool known_phase = true;
};

class Backlog {
 public:
  void open(const std::vector<std::string>& handlers, std::size_t threads, Source& source);
  // After open(), in the order of the subscriptions' indexes.
  Queue& add_event_queue(std::string name, std::size_t threads, Source& source);

  // Those for commands.
  [[nodiscard]] std::deque<Queue>& queues() { return queues_; }
  template <typename Visit>
  void for_each_queue(Visit visit) {
    for (Queue& queue : queues_) visit(queue);
    for (Queue& queue : event_queues_) visit(queue);
  }
  [[nodiscard]] Queue* queue_of(std::string_view handler);
  // Commands that wait to be run alone in a process, because they may crash it.
  [[nodiscard]] std::deque<Job*>& suspects() { return suspects_; }

  // The caller puts the job in a queue. Jobs are used again, with their buffers, so this seldom allocates.
  Job& add(const Message& command, Queue& queue, Link& link);
  Job& add(Queue& queue);
  void remove(Job& job);

  [[nodiscard]] std::size_t size() const { return jobs_.size() - spare_.size(); }
  [[nodiscard]] bool empty() const { return spare_.size() == jobs_.size(); }
  template <typename Visit>
  void for_each_event(Visit visit) {
    if (empty()) return;
    for (Job& job : jobs_) {
      if (job.delivery != nullptr) visit(job);
    }
  }
  // Commands only.
  template <typename Visit>
  void for_each(Visit visit) {
    if (empty()) return;
    for (Job& job : jobs_) {
      if (job.link != nullptr) visit(job);
    }
  }

 private:
  std::deque<Queue> queues_;
  std::deque<Queue> event_queues_;
  std::unordered_map<std::string_view, Queue*> by_handler_;
  Queue* latest_ = nullptr;  // Commands come in runs.
  std::deque<Job*> suspects_;
  std::deque<Job> jobs_;
  std::vector<Job*> spare_;
};

}  // namespace skald::worker
