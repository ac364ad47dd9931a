// The workers, and the participants behind their handlers.
#pragma once

#include <deque>
#include <unordered_map>

#include "tests/sim/network.hpp"

namespace skald::sim {

class Workers {
 public:
  Workers(World& world, Host& host, Network& network);

  // Adds one that offers every handler.
  void heal() { add(std::bitset<handler_count>{}.set()); }
  void dismiss();

 private:
  struct Job {
    std::string token;
    std::string id;
    Status status;
    std::string output;
    Duration timeout;
    bool released = false;
  };
  struct Worker {
    Party party;
    std::bitset<handler_count> offers;
    std::uint32_t capacity;
    std::vector<const Job*> holding;
  };

  void add(std::bitset<handler_count> offers);
  void greet(Worker& worker);
  void suffer_mishap();

  void receive(Worker& worker, Value command);
  [[nodiscard]] Job decide(Value command);
  void hold(Worker& worker, const Job& job, Duration length, std::function<void()> then);
  void keep_extending(Worker& worker, const Job& job, Time until);
  void finish(Worker& worker, const Job& job);
  void report(Party& from, const Job& job, Status status);
  Request& about(const Job& job, std::string_view op, std::optional<Status> status = {});

  World& world_;
  Host& host_;
  Network& network_;
  std::deque<Worker> workers_;
  Party webhook_;  // Sends deferred answers.
  std::deque<Job> jobs_;
  std::unordered_map<std::string_view, const Job*> first_jobs_;  // By token.
  std::array<Time, handler_count> sick_until_{};
};

}  // namespace skald::sim
