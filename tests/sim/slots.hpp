// Checks workers' capacity and the handlers' concurrency and rate limits. A restart begins them afresh.
#pragma once

#include <deque>
#include <map>

#include "tests/sim/account.hpp"

namespace skald::sim {

class Slots {
 public:
  Slots(const Moment& moment, const scheduler::Policies& policies);

  void greeted(ConnectionId connection, Value hello, const std::vector<const Sending*>& holding);
  void sent(const Sending& sending);
  void freed(ConnectionId connection, const Sending& sending);
  void closed(ConnectionId connection);

  // Since when nothing has been in the way of the handler's commands; `never` if something may be now.
  [[nodiscard]] Time unhindered_since(std::size_t handler) const { return handlers_.at(handler).unhindered_since; }

 private:
  struct Worker {
    std::bitset<handler_count> offers;
    std::uint64_t capacity = 0;
    std::vector<const Sending*> holds;
    std::vector<const Sending*> holds_of_known_handler;
  };
  struct Handler {
    const scheduler::Policy* policy = nullptr;
    std::deque<Time> latest_sendings;
    Time unhindered_since = never;
  };

  void check_concurrency(std::size_t handler, std::uint32_t limit) const;
  void check_rate(Handler& handler, const scheduler::Quota& rate);
  void review_hindrances();

  const Moment& moment_;
  std::map<ConnectionId, Worker> workers_;
  std::array<Handler, handler_count> handlers_;
};

}  // namespace skald::sim
