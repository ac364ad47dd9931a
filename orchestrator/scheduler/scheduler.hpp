// The commit loop of one partition. It does no I/O: inputs come in through the methods here, and what they lead to
// goes out through Store, Timers and Peer. One thread uses it, in turns: begin_turn(), any inputs, end_turn().
#pragma once

#include <deque>
#include <span>
#include <string>
#include <vector>

#include "orchestrator/scheduler/catalog.hpp"
#include "orchestrator/scheduler/commons.hpp"
#include "orchestrator/scheduler/lister.hpp"
#include "orchestrator/scheduler/lobby.hpp"
#include "orchestrator/scheduler/lock_keeper.hpp"
#include "orchestrator/scheduler/outbox.hpp"
#include "orchestrator/scheduler/requests.hpp"
#include "orchestrator/scheduler/residents.hpp"
#include "orchestrator/scheduler/room.hpp"
#include "orchestrator/scheduler/subscriptions.hpp"
#include "orchestrator/scheduler/survey.hpp"
#include "orchestrator/scheduler/waiters.hpp"

namespace skald::scheduler {

enum class Service : std::uint8_t {
  leased,
  lapsed,   // Another orchestrator may have the lease by now: no command leaves, and clients are turned away.
  leaving,  // It is being handed over: no command leaves, and it is given no more requests.
};

class Scheduler final : public Dispatcher::Sagas {
 public:
  // Throws if what was recovered cannot be read.
  Scheduler(Commons& commons, Partition partition, Store& store, Recovered recovered);
  Scheduler(const Scheduler&) = delete;
  Scheduler& operator=(const Scheduler&) = delete;
  ~Scheduler();

  // The first turn resumes the recovered sagas.
  void begin_turn(Time now);
  void end_turn();

  void set_service(Service service);
  void handle(Request&& request);
  void committed(std::uint64_t batch);
  void fetched(Fetched fetched);
  void browsed(Browsed browsed) { lister_.browsed(std::move(browsed)); }
  void expire(const Timer& timer);
  // About once a second, while there are subscribers or other partitions.
  void patrol();

  // A worker says that it is working on this. Returns its handler, if the saga is in memory.
  const std::string* claim(const Flight& flight);
  std::optional<Flight> send(const Place& place, Draft& command) override;
  void recall(const Flight& flight) override;
  void lose(const Flight& flight) override;
  void shed(const Place& place) override;
  bool redeemable(const Place& place) override;
  bool in_flight(const Flight& flight) override;

  [[nodiscard]] Service service() const { return service_; }
  [[nodiscard]] Catalog& catalog() { return catalog_; }
  // The next turn should begin without waiting for an input.
  [[nodiscard]] bool has_work() const;
  // The transport should hold requests back until the store catches up.
  [[nodiscard]] bool saturated() const;
  // Every batch so far is committed.
  [[nodiscard]] bool settled() const { return committed_ == sealed_; }
  // No request waits for the store.
  [[nodiscard]] bool drained() const { return settled() && lobby_.empty() && !has_work(); }
  [[nodiscard]] std::size_t sagas_in_memory() const { return residents_.all().size(); }

 private:
  // What is compared, after an input, to find what it changed.
  struct Before {
    saga::State state;
    Time deadline;
    std::size_t journal_size;
    bool in_line;
  };

  // A `join` that the lock's keeper has not answered yet, and the requests whose replies depend on that.
  struct Inquiry {
    struct Asker {
      Caller caller;
      View view;
      Duration wait;
    };
    Time asked_at;
    std::vector<Asker> askers;
  };

  // Every input to a saga goes through here.
  auto apply(Resident& resident, auto&& input) {
    const saga::Saga& saga = resident.saga;
    const Before before{saga.state(), saga.deadline(), saga.journal().size(), saga.lock().has_value()};
    saga::Rules rules{resident.saga, turn_};
    if constexpr (std::is_void_v<decltype(input(rules))>) {
      input(rules);
      follow_up(resident, before);
    } else {
      auto result = input(rules);
      follow_up(resident, before);
      return result;
    }
  }

  // scheduler.cpp: the loop.
  void resume();
  void follow_up(Resident& resident, const Before& before);
  void on_new_state(Resident& resident, const Before& before);
  void post(const Note& note) { outbox_.tell(commons_.post, Value::trusted(note.message())); }
  void seal();
  void release();

  // client_operations.cpp
  void route(std::string_view id, Request&& request);
  [[nodiscard]] bool certainly_unknown(std::string_view id) const;
  void fetch_if_due();
  void serve(Resident* resident, std::string_view id, Request&& request);
  void admit(Lobby::Party party, std::string journal);
  void receive(const op::Ping& ping, Request& request);
  void receive(const op::Define& define, Request& request);
  void receive(op::Start& start, Request& request);
  void receive(const op::List& list, Request& request);
  void receive(const op::Subscribe& subscribe, Request& request);
  void start(std::string_view id, const op::Start& start, Caller&& caller);
  Result<> make_room_for(const op::Start& start);
  void act(Resident& resident, const op::Start& start, Caller&& caller);
  void act(Resident& resident, const op::Status& status, Caller&& caller);
  void act(Resident& resident, const op::Cancel& cancel, Caller&& caller);
  void act(Resident& resident, const op::Signal& signal, Caller&& caller);
  void act(Resident& resident, const op::Retry& retry, Caller&& caller);
  void act(Resident& resident, const op::Resolve& resolve, Caller&& caller);
  void act(Resident& resident, const op::Subscribe& subscribe, Caller&& caller);
  void intervene(Resident& resident, std::string_view deed, Caller&& caller, auto&& input);
  void show_when_settled(const Resident& resident, Caller&& caller, View view, Duration wait);
  void show_or_wait(const Resident& resident, Caller&& caller, View view, Duration wait);
  void show(const Resident& resident, Caller&& caller, View view);

  // lock_operations.cpp
  bool line_up(const Resident& resident);  // Says whether the saga may have its lock at once.
  void leave_line(const Resident& resident);
  void pass_locks_on();
  std::string_view holder_for(const Resident& resident);  // Empty if that is not known.
  [[nodiscard]] bool must_ask_keeper(const Resident& resident, View view) const;
  Inquiry& ask_keeper(const Resident& resident);
  void answer_inquiries(const Resident& resident);
  void ask_keepers_again();
  void hear_about_lock(const Note& note);
  void write_locks(MapWriter& fields);

  // operator_views.cpp
  void receive(const op::Definitions& definitions, Request& request);
  void receive(const op::Definition& wanted, Request& request);
  void receive(const op::Stats& stats, Request& request);
  void receive(const op::Troubles& troubles, Request& request);

  // worker_operations.cpp
  void receive(const Note& note, Request& request);
  void receive(const op::Report& report, Request& request);
  void act(Resident& resident, const op::Report& report, Caller&& caller);
  void acknowledge(Caller&& caller, const Result<>& result);
  void give(Lobby::Receipt&& receipt);
  void observe(const Resident& resident, saga::Address address, AttemptEnding ending);

  Commons& commons_;
  const Settings& settings_ = commons_.settings;
  Dispatcher& dispatcher_ = commons_.dispatcher;
  const Partition partition_;
  Store& store_;
  const std::uint64_t origin_;
  Serial next_serial_;

  saga::Turn turn_;
  TimerOrders timer_orders_{partition_};
  std::string token_;
  saga::CommandWriter commands_;
  bool resumed_ = false;
  Service service_ = Service::leased;
  std::vector<Place> parked_;  // Their turn came while no command could leave.
  Room room_;
  bool fetching_ = false;

  Batch batch_;
  std::uint64_t sealed_ = 0;
  std::uint64_t committed_ = 0;
  Position committed_log_end_;

  Catalog catalog_;
  Residents residents_;
  Lobby lobby_;
  Locks locks_;
  std::deque<Serial> locks_to_grant_;
  std::optional<LockKeeper> keeper_;
  std::map<Serial, Inquiry> inquiries_;
  Serial next_inquiry_ = 0;
  std::unordered_map<Serial, std::string> holders_;  // For each saga that is in line, as its keeper last told.
  Outbox outbox_;
  Waiters waiters_{timer_orders_};
  Subscriptions subscriptions_{outbox_};
  const saga::Obstacle obstacle_ = [this](const std::string& handler) { return dispatcher_.obstacle(handler); };
  Lister lister_{store_, catalog_, residents_, outbox_, obstacle_};
  Survey survey_{residents_, outbox_, obstacle_};
};

}  // namespace skald::scheduler
