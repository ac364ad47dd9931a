// One saga on the real scheduler, with its store in memory and a clock that moves only when it is told to.
#pragma once

#include <deque>

#include "cli/drill/messages.hpp"
#include "common/random.hpp"
#include "orchestrator/fleet/host.hpp"
#include "orchestrator/scheduler/agenda.hpp"
#include "orchestrator/scheduler/memory_store.hpp"

namespace skald::cli::drill {

// Each that the definition names, once.
std::vector<std::string> handlers_of(const definition::Definition& definition);

// Its owner is both the saga's client and its only worker.
class Engine final : private scheduler::Timers {
 public:
  explicit Engine(const std::shared_ptr<const definition::Definition>& definition);
  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;
  ~Engine() = default;

  // Any request of the protocol that has a reply.
  Result<Payload> ask(const Payload& request);
  void report(const Order& order, const Answer& answer);
  std::optional<Order> next_order();
  // Moves the clock to the next timeout, backoff, sleep or deadline. False if there is none.
  bool skip_ahead();

 private:
  class Inbox;

  void follow(std::span<const scheduler::TimerOrder> orders) override;
  void turn(const std::function<void()>& inputs);

  Time now_ = wall_clock();
  scheduler::Agenda agenda_;
  scheduler::MemoryStore store_;
  std::shared_ptr<Inbox> inbox_;
  fleet::Host host_{*this, {.orchestrator = random_number()}};
  scheduler::Scheduler& scheduler_;
};

}  // namespace skald::cli::drill
