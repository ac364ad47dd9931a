// One orchestrator, without its I/O: the schedulers of the partitions that it owns, the workers that they share, and
// the way of each request to the partitions that can answer it. One thread uses it, in turns: begin_turn(), any inputs
// to it or to its schedulers, end_turn().
#pragma once

#include <deque>
#include <span>
#include <unordered_map>

#include "orchestrator/fleet/anteroom.hpp"
#include "orchestrator/fleet/gather.hpp"
#include "orchestrator/fleet/herald.hpp"
#include "orchestrator/fleet/permits.hpp"
#include "orchestrator/fleet/receipts.hpp"
#include "orchestrator/fleet/subscribers.hpp"
#include "orchestrator/fleet/warden.hpp"
#include "orchestrator/scheduler/scheduler.hpp"

namespace skald::fleet {

using scheduler::Flight;
using scheduler::Place;
using scheduler::Scheduler;

// What a host needs in order to work with other orchestrators.
class Courier {
 public:
  // Takes the request to the partition's owner, or says that none can be reached now.
  virtual bool forward(Partition partition, Request& request) = 0;
  // Compiles a relayed definition, and hands the request in again.
  virtual void compile(Request&& define) = 0;

 protected:
  ~Courier() = default;
};

class Host final : private scheduler::Dispatcher::Sagas {
 public:
  Host(scheduler::Timers& timers, scheduler::Settings settings, Courier* courier = nullptr);
  Host(const Host&) = delete;
  Host& operator=(const Host&) = delete;
  ~Host() = default;

  // Within a turn. Throws if what was recovered cannot be read.
  Scheduler& adopt(Partition partition, scheduler::Store& store, scheduler::Recovered recovered);
  void drop(Partition partition);
  // The endpoints of all that are not leaving, for workers.
  void set_orchestrators(std::vector<std::string> endpoints) { orchestrators_ = std::move(endpoints); }
  // From now on workers are told to turn to the others.
  void leave() { leaving_ = true; }

  void begin_turn(Time now);
  // Call it once the turn has brought any news of partitions' owners and leases, and before any request.
  void admit_waiting();
  // Sends the commands that are ready. end_turn() does so too.
  void dispatch();
  void handle(Request&& request);
  void expired(std::span<const scheduler::Timer> timers);
  void end_turn();

  // The next turn should begin without waiting for an input.
  [[nodiscard]] bool has_work() const;
  // The transport should hold requests back until a store catches up.
  [[nodiscard]] bool saturated() const;
  [[nodiscard]] std::size_t sagas_in_memory() const;
  // It holds nothing that is on its way to another orchestrator.
  [[nodiscard]] bool quiet() const { return anteroom_.empty() && receipts_.empty() && errands_.empty(); }

 private:
  using Service = scheduler::Service;

  // host.cpp
  [[nodiscard]] Scheduler* scheduler_of(saga::Serial serial) const {
    return schedulers_[partitioning_.of(serial)].get();
  }
  // Null unless the partition's requests are served here.
  [[nodiscard]] Scheduler* serving(Partition partition) const;
  [[nodiscard]] bool any(Service service) const;
  void post(std::string note);
  void patrol();
  void confirm_outcomes(Scheduler& scheduler);

  // host_routing.cpp
  void route(Partition partition, Request&& request);
  bool deliver(Partition partition, Request& request);
  void serve(Scheduler& scheduler, Request&& request);
  void scatter(Request&& request, bool local, Merge merge);
  void receive(const scheduler::op::Relay& relay, Request& request);
  void receive(const scheduler::op::Ping& ping, Request& request);
  void receive(scheduler::op::Start& start, Request& request);
  void receive(const scheduler::op::List& list, Request& request);
  void receive(scheduler::op::Subscribe& subscribe, Request& request);
  void receive(const scheduler::op::Unsubscribe& unsubscribe, Request& request);
  void receive(scheduler::op::Stats& stats, Request& request);
  void receive(const scheduler::op::Troubles& troubles, Request& request);
  static void receive(const scheduler::op::Health& health, Request& request);

  // host_workers.cpp
  void receive(const scheduler::op::Hello& hello, Request& request);
  void receive(scheduler::op::Report& report, Request& request);
  void tell_owner(scheduler::Note::Kind kind, const Flight& flight);
  std::optional<Flight> send(const Place& place, Draft& command) override;
  void recall(const Flight& flight) override;
  void lose(const Flight& flight) override;
  void shed(const Place& place) override;
  bool redeemable(const Place& place) override;
  bool in_flight(const Flight& flight) override;

  Courier* courier_;
  Time now_;
  scheduler::TimerOrders timer_orders_;
  scheduler::Dispatcher dispatcher_{*this, timer_orders_, now_};
  scheduler::Commons commons_;
  const scheduler::Partitioning partitioning_ = commons_.settings.partitioning;
  const std::shared_ptr<scheduler::Peer> nobody_ = std::make_shared<scheduler::Listener>([](Value) {});

  std::vector<std::string> orchestrators_{commons_.settings.endpoint};
  std::uint64_t ids_made_ = 0;
  bool leaving_ = false;
  bool patrolling_ = false;

  // Whatever holds a request comes after these two, which its refusal may call back.
  Herald herald_{partitioning_.count, errands_};
  std::optional<Permits> permits_;
  std::optional<Warden> warden_;
  Subscribers subscribers_;
  std::unordered_map<const scheduler::Peer*, std::shared_ptr<Receipts>> receipts_;
  Unconfirmed unconfirmed_;
  std::deque<Request> errands_;  // Our own requests, made where it was not safe to route them.
  Anteroom anteroom_{timer_orders_};
  std::vector<std::unique_ptr<Scheduler>> schedulers_;  // By partition.
  std::vector<Scheduler*> owned_;
  std::vector<Time> dropped_at_;  // By partition.
};

}  // namespace skald::fleet
