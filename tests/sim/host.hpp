// Stands in for skald-orchestrator around the real Scheduler: its turns, timers, lease, death and restart.
#pragma once

#include <memory>
#include <optional>
#include <set>

#include "orchestrator/fleet/host.hpp"
#include "orchestrator/scheduler/agenda.hpp"
#include "tests/sim/connection.hpp"
#include "tests/sim/slow_store.hpp"

namespace skald::sim {

class Host final : private scheduler::Timers {
 public:
  explicit Host(World& world);
  Host(const Host&) = delete;
  Host& operator=(const Host&) = delete;
  ~Host();

  [[nodiscard]] bool up() const { return host_.has_value(); }
  std::shared_ptr<Connection> connect(Connection::Receiver receiver);
  void disconnect(Connection& connection);
  void receive(const std::shared_ptr<Connection>& from, Request& request);

  // It comes back by itself.
  void crash();
  // The next commit that is under way ends in a crash.
  void crash_in_a_commit() { doomed_ = true; }
  // The store stalls and the lease lapses; then service resumes, or another orchestrator takes over.
  void suffer_outage();
  void fill_store(bool full) { store_.fill(full); }
  // At the next quiet moment, checks that a reload from the store would give the same status.
  void compare_with_reload() { comparison_wanted_ = true; }

  // Call once every saga has settled. Checks, after everybody has left, that nothing is left behind.
  void close_down();

 private:
  void follow(std::span<const scheduler::TimerOrder> orders) override { agenda_.follow(orders); }

  void restart();
  void post(SlowStore::Input input);
  void wake(Duration delay);
  void turn();
  void hand_in(const std::shared_ptr<Connection>& from, Request& request);
  std::shared_ptr<const void> watch(Tap::ReportNumber report, std::string_view id);
  // Does it after `delay`, unless there has been a crash by then.
  void in_this_life(Duration delay, std::function<void()> event);

  World& world_;
  SlowStore store_;
  scheduler::Agenda agenda_;
  Request& subscription_;
  std::vector<std::shared_ptr<Connection>> connections_;
  std::vector<SlowStore::Input> inputs_;
  std::set<std::string_view> awaiting_fetch_;  // The ids of reports that have not been applied.
  std::optional<fleet::Host> host_;
  scheduler::Scheduler* scheduler_ = nullptr;

  Time next_turn_ = never;
  Time last_turn_;
  ConnectionId connections_made_ = 0;
  std::uint32_t life_ = 0;
  bool leased_ = true;
  bool in_outage_ = false;
  bool doomed_ = false;
  bool comparison_wanted_ = false;
};

}  // namespace skald::sim
