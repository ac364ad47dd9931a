#include "orchestrator/scheduler/subscriptions.hpp"

#include <set>

#include "common/limits.hpp"

namespace skald::scheduler {

Result<bool> Subscriptions::add(const Caller& caller, std::optional<Serial> serial) {
  const std::string_view ref = caller.ref().bytes();
  if (!caller.peer()->streams()) return refuse(Code::bad_request, "subscribe needs a DEALER socket");
  if (ref.size() > limits::name_bytes) {
    return refuse(Code::too_large, "a subscription's ref is over the limit of {} bytes", limits::name_bytes);
  }
  Name name{caller.peer().get(), ref};
  if (const auto found = by_name_.find(name); found != by_name_.end()) {
    if (found->second->first == serial) return true;
    erase(found->second);
  }
  if (by_name_.size() >= limits::subscriptions) {
    return refuse(Code::overloaded, "the limit of {} subscriptions is reached", limits::subscriptions);
  }
  by_name_[std::move(name)] = by_saga_.emplace(serial, Subscription{caller.peer(), std::string{ref}});
  return false;
}

bool Subscriptions::remove(const Caller& caller) {
  const auto found = by_name_.find({caller.peer().get(), std::string{caller.ref().bytes()}});
  if (found == by_name_.end()) return false;
  erase(found->second);
  return true;
}

Subscriptions::Table::iterator Subscriptions::erase(Table::iterator subscription) {
  by_name_.erase({subscription->second.peer.get(), subscription->second.ref});
  return by_saga_.erase(subscription);
}

void Subscriptions::announce(const saga::Saga& saga, const saga::Obstacle& obstacle) {
  if (empty()) return;
  announce_to(std::nullopt, saga, obstacle);
  announce_to(saga.serial(), saga, obstacle);
}

void Subscriptions::announce_to(std::optional<Serial> audience, const saga::Saga& saga,
                                const saga::Obstacle& obstacle) {
  for (auto [next, end] = by_saga_.equal_range(audience); next != end;) {
    const Subscription& subscription = next->second;
    const Value ref = Value::trusted(subscription.ref);
    const bool behind = subscription.peer->congested();
    if (behind) {
      outbox_.refuse({subscription.peer, 0, ref}, {Code::overloaded, "the subscription ended: changes went unread"});
    } else {
      std::string change;
      MapWriter fields{change};
      fields.field("op", "change");
      if (!ref.is_nil()) fields.field("ref", ref);
      write_summary(fields, saga, obstacle);
      outbox_.tell(subscription.peer, Value::trusted(change));
    }
    const bool over = behind || subscription.peer->closed() || (audience && is_final(saga.state()));
    next = over ? erase(next) : std::next(next);
  }
}

void Subscriptions::probe(Value message) {
  std::set<const Peer*> probed;
  for (auto next = by_saga_.begin(); next != by_saga_.end();) {
    Peer& peer = *next->second.peer;
    if (probed.insert(&peer).second) {
      peer.send(message, 0);
      peer.flush();
    }
    next = peer.closed() ? erase(next) : std::next(next);
  }
}

}  // namespace skald::scheduler
