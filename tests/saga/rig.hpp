// The real scheduler, with a store in memory, a clock that moves when told, and connections that are only lists.
#pragma once

#include <map>
#include <optional>

#include "orchestrator/fleet/host.hpp"
#include "orchestrator/scheduler/agenda.hpp"
#include "orchestrator/scheduler/memory_store.hpp"
#include "tests/common/message.hpp"

namespace skald::test {

class Rig final : private scheduler::Store, private scheduler::Timers {
 public:
  struct Delivery {
    std::string to;
    Message message;
  };

  Rig();
  Rig(const Rig&) = delete;
  Rig& operator=(const Rig&) = delete;
  ~Rig() = default;

  // Each of these returns when all that follows from it at once has happened.
  void send(const std::string& connection, const Message& request);
  void run_until(Time end, bool or_a_delivery = false);
  // A crash: what is not committed is lost, and so is every connection.
  void restart();
  void hold_commits(bool held);
  void hold_fetches(bool held);
  void set_leased(bool leased);

  // A later message under this name comes on a new connection.
  void disconnect(const std::string& connection);
  [[nodiscard]] bool connected(const std::string& connection) const { return connections_.contains(connection); }
  // As if it had left too much unread.
  void congest(const std::string& connection, bool congested);

  // Of the messages that it has been sent.
  [[nodiscard]] std::size_t most_in_one_turn(const std::string& worker) const;

  // Without probes.
  std::vector<Delivery> take_deliveries() { return std::exchange(deliveries_, {}); }

  [[nodiscard]] Time now() const { return now_; }
  [[nodiscard]] scheduler::MemoryStore& store() { return store_; }
  [[nodiscard]] std::size_t sagas_in_memory() const { return scheduler_->sagas_in_memory(); }

  scheduler::Settings settings;  // For the next restart.
  bool filters_ids = false;      // Or else every new id is fetched.

 private:
  class Connection;

  void commit(scheduler::Batch batch) override;
  void fetch(std::vector<std::string> ids) override;
  [[nodiscard]] bool may_hold(std::string_view id) const override { return !filters_ids || store_.may_hold(id); }
  void browse(scheduler::Browse browse) override { store_.browse(std::move(browse)); }
  void follow(std::span<const scheduler::TimerOrder> orders) override { agenda_.follow(orders); }

  void turn(const std::function<void()>& input = {});

  Time now_ = Time{std::chrono::days{20'000}};
  std::uint64_t restarts_ = 0;
  bool leased_ = true;
  bool holding_ = false;
  std::vector<scheduler::Batch> held_;
  bool holding_fetches_ = false;
  std::optional<std::vector<std::string>> held_ids_;
  scheduler::MemoryStore store_;
  scheduler::Agenda agenda_;
  std::vector<Delivery> deliveries_;
  std::map<std::string, std::shared_ptr<Connection>> connections_;
  std::optional<fleet::Host> host_;
  scheduler::Scheduler* scheduler_ = nullptr;
};

}  // namespace skald::test
