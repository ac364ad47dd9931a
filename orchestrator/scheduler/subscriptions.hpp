// Connections that are told of each change of state, of one saga or of all.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>

#include "orchestrator/saga/report.hpp"
#include "orchestrator/scheduler/outbox.hpp"

namespace skald::scheduler {

class Subscriptions {
 public:
  explicit Subscriptions(Outbox& outbox) : outbox_{outbox} {}

  // A connection and a `ref` name a subscription. Says whether this very one was there already.
  Result<bool> add(const Caller& caller, std::optional<Serial> serial);
  // Says whether there was one.
  bool remove(const Caller& caller);

  void announce(const saga::Saga& saga, const saga::Obstacle& obstacle);
  // Finds, and forgets, the subscribers that have gone.
  void probe(Value message);
  [[nodiscard]] bool empty() const { return by_name_.empty(); }

 private:
  using Name = std::pair<const Peer*, std::string>;
  struct Subscription {
    std::shared_ptr<Peer> peer;
    std::string ref;
  };
  using Table = std::multimap<std::optional<Serial>, Subscription>;

  void announce_to(std::optional<Serial> audience, const saga::Saga& saga, const saga::Obstacle& obstacle);
  Table::iterator erase(Table::iterator subscription);

  Outbox& outbox_;
  Table by_saga_;
  std::map<Name, Table::iterator> by_name_;
};

}  // namespace skald::scheduler
