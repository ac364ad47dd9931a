// Matches calls that are ready with workers that have a free slot, for all the partitions of one orchestrator.
// Queues hold tickets, not commands: the saga is asked at the moment of sending, so nothing leaves after a `cancel`.
#pragma once

#include <deque>
#include <list>
#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include <tsl/robin_map.h>

#include "common/histogram.hpp"
#include "orchestrator/saga/report.hpp"
#include "orchestrator/scheduler/gate.hpp"
#include "orchestrator/scheduler/outbox.hpp"
#include "orchestrator/scheduler/requests.hpp"
#include "orchestrator/scheduler/timers.hpp"
#include "orchestrator/scheduler/token.hpp"

namespace skald::scheduler {

enum class AttemptEnding : std::uint8_t { ok, failed, error, pending, timeout, lost };
inline constexpr auto attempt_endings = names<AttemptEnding>("ok", "failed", "error", "pending", "timeout", "lost");

class Dispatcher {
 public:
  // What the dispatcher asks of sagas. None of these may call back into it, except observe() and spend().
  class Sagas {
   public:
    // Marks the call as sent and writes its command, unless the ticket is void.
    virtual std::optional<Flight> send(const Place& place, Draft& command) = 0;
    virtual void recall(const Flight& flight) = 0;
    virtual void lose(const Flight& flight) = 0;
    virtual void shed(const Place& place) = 0;
    virtual bool redeemable(const Place& place) = 0;
    virtual bool in_flight(const Flight& flight) = 0;

   protected:
    ~Sagas() = default;
  };

  // A command that a worker says it is working on. The handler is unknown if the saga has left memory.
  struct Claim {
    Flight flight;
    const std::string* handler;
  };

  // What a handler takes of the workers, and how many more of its commands they could be sent now.
  struct Demand {
    std::uint32_t held = 0;
    std::uint32_t wanted = 0;
  };

  Dispatcher(Sagas& sagas, TimerOrders& timers, const Time& now) : sagas_{sagas}, timers_{timers}, now_{now} {}

  void guard(const std::string& handler, std::shared_ptr<Gate> gate) { handlers_[handler].gate = std::move(gate); }
  [[nodiscard]] Demand demand_of(const std::string& guarded_handler) const;

  void enqueue(const std::string& handler, const Place& place);
  // Drops the tickets that are void, as all are whose partition has gone.
  void purge();
  // Sends what can be sent, up to a bound that keeps the turn short.
  void dispatch();
  // So many bytes were handled for a command. They count towards that bound.
  void spend(std::size_t bytes) { spent_ += bytes; }
  void wake() { stirred_ = true; }
  [[nodiscard]] bool stirred() const { return stirred_; }

  void greet(const std::shared_ptr<Peer>& peer, const op::Hello& hello, std::span<const Claim> claims);
  // The worker is done with the command. Says whether it held it.
  bool free_slot(const Peer& peer, const Flight& flight);
  // An attempt's flight has ended.
  void observe(const std::string& handler, Serial serial, AttemptEnding ending);
  // Finds the workers whose connections have closed, by writing to those that have been silent.
  void probe(Value message);

  [[nodiscard]] bool is_held(const Flight& flight) const;
  [[nodiscard]] std::vector<Flight> held() const;
  [[nodiscard]] bool has_workers() const { return !workers_.empty(); }
  [[nodiscard]] std::optional<saga::Blockage> obstacle(const std::string& handler) const;
  // Whether anything is queued behind one.
  [[nodiscard]] bool any_obstacle() const;
  void write_workers(Writer out, std::string_view orchestrator) const;
  void write_handlers(Writer out) const;

 private:
  struct Worker;

  struct Handler {
    std::deque<Place> compensations;
    std::deque<Place> actions;  // And notifications.
    std::size_t purge_at = 0;
    std::vector<Worker*> workers;
    std::size_t next_worker = 0;
    std::size_t run = 0;  // Commands that it has had in a row.
    std::size_t longest_run = 0;
    std::uint32_t held = 0;  // Slots that its commands take.
    std::shared_ptr<Gate> gate;
    Time wake_at = never;
    bool listed = false;              // In backlog_.
    std::uint32_t openings_seen = 0;  // Of its breaker. At each, its queue may hold actions that will not wait.
    std::uint64_t served_at = 0;
    std::uint64_t compensations_when_served = 0;

    std::uint64_t sent = 0;
    std::uint64_t retries = 0;
    std::array<std::uint64_t, attempt_endings.words.size()> endings{};
    Histogram latency;

    [[nodiscard]] std::size_t waiting() const { return compensations.size() + actions.size(); }
  };

  struct Slot {
    Flight flight;
    Handler* handler;
    Time taken_at;
  };

  struct Worker {
    std::shared_ptr<Peer> peer;
    Time since;
    std::string name;
    std::string offer;  // Its handlers as it last listed them.
    std::vector<Handler*> handlers;
    std::uint32_t capacity = 0;
    tsl::robin_map<std::uint64_t, Slot> slots;  // By signature.
    std::vector<Flight> unflushed;
    std::uint32_t reserved = 0;  // Slots that this round of dispatch() leaves for gates that are about to open.
    bool heard = true;           // Since the last probe.

    [[nodiscard]] bool available() const {
      return slots.size() + reserved < capacity && !peer->congested() && !peer->closed();
    }
  };

  // dispatcher.cpp
  Handler& handler_named(const std::string& name);
  [[nodiscard]] auto urgency_of(const Handler& handler) const;
  [[nodiscard]] Breaker breaker_of(const Handler& handler) const {
    return handler.gate ? handler.gate->breaker(now_) : Breaker{};
  }
  void purge(Handler& handler);
  void shed(Handler& handler);
  bool gate_is_open(Handler& handler);
  static Worker* choose_worker(Handler& handler);
  bool send_one(Handler& handler);

  // dispatcher_workers.cpp
  Worker* find(const Peer& peer);
  void offer(Worker& worker, Value handlers);
  void take_slot(Worker& worker, const Flight& flight, Handler* handler);
  void vacate(const Slot& slot);
  void flush(Worker& worker);
  void drop_closed_workers();

  Sagas& sagas_;
  TimerOrders& timers_;
  const Time& now_;

  std::unordered_map<std::string, Handler> handlers_;
  decltype(handlers_)::pointer latest_ = nullptr;  // Tickets and outcomes come in runs.
  std::vector<Handler*> backlog_;
  std::list<Worker> workers_;
  std::unordered_map<const Peer*, Worker*> by_peer_;

  Draft command_;
  std::size_t spent_ = 0;
  std::uint64_t sent_ = 0;
  std::uint64_t compensations_sent_ = 0;
  bool stirred_ = false;
};

}  // namespace skald::scheduler
