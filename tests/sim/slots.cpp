#include "tests/sim/slots.hpp"

#include <algorithm>

namespace skald::sim {

Slots::Slots(const Moment& moment, const scheduler::Policies& policies) : moment_{moment} {
  for (const auto& [name, policy] : policies) handlers_.at(*handlers.find(name)).policy = &policy;
}

// A command that the hello leaves out may keep its slot, if it is still in flight; or it may not.
void Slots::greeted(ConnectionId connection, Value hello, const std::vector<const Sending*>& holding) {
  Worker& worker = workers_[connection];
  std::vector<const Sending*> known = holding;
  // A claim does not name its handler, which the orchestrator can look up only while the saga is unfinished.
  std::erase_if(known, [&](const Sending* held) {
    if (std::ranges::contains(worker.holds, held)) return !std::ranges::contains(worker.holds_of_known_handler, held);
    return held->account->has_ended() || held->phase == Phase::notify || !moment_.complete;
  });
  worker = {{}, hello["capacity"].natural().value(), holding, std::move(known)};
  for (const Value name : hello["handlers"].elements()) worker.offers.set(*handlers.find(text_of(name)));
  review_hindrances();
}

void Slots::sent(const Sending& sending) {
  Worker& worker = workers_[sending.holder];
  check(worker.offers[sending.handler], "a worker gets only the handlers that it offers");
  worker.holds.push_back(&sending);
  worker.holds_of_known_handler.push_back(&sending);
  check(worker.holds.size() <= worker.capacity, "a worker holds no more commands than its capacity");
  if (worker.holds.size() == worker.capacity) moment_.sights.add(Sight::worker_full);

  Handler& handler = handlers_.at(sending.handler);
  if (handler.policy == nullptr) return;
  if (handler.policy->concurrency) check_concurrency(sending.handler, *handler.policy->concurrency);
  if (handler.policy->rate) check_rate(handler, *handler.policy->rate);
}

void Slots::check_concurrency(std::size_t handler, std::uint32_t limit) const {
  std::size_t held = 0;
  for (const auto& [connection, worker] : workers_) {
    held += std::ranges::count(worker.holds_of_known_handler, handler, &Sending::handler);
  }
  check(held <= limit, "a handler has no more commands out than its concurrency limit");
  if (held == limit) moment_.sights.add(Sight::concurrency_reached);
}

void Slots::check_rate(Handler& handler, const scheduler::Quota& rate) {
  constexpr Duration tolerance{10};
  handler.latest_sendings.push_back(moment_.now);
  if (handler.latest_sendings.size() <= rate.count) return;
  const Duration span = moment_.now - handler.latest_sendings.front();
  handler.latest_sendings.pop_front();
  check(span >= rate.period - tolerance, "a handler gets no more commands in a period than its rate limit");
  if (span <= rate.period + tolerance) moment_.sights.add(Sight::rate_reached);
}

void Slots::freed(ConnectionId connection, const Sending& sending) {
  Worker& worker = workers_[connection];
  std::erase(worker.holds, &sending);
  std::erase(worker.holds_of_known_handler, &sending);
}

void Slots::closed(ConnectionId connection) {
  workers_.erase(connection);
  review_hindrances();
}

void Slots::review_hindrances() {
  std::bitset<handler_count> with_room;
  for (const auto& [connection, worker] : workers_) {
    if (worker.capacity == ample_capacity) with_room |= worker.offers;
  }
  for (std::size_t index = 0; Handler& handler : handlers_) {
    const bool unhindered = with_room[index++] && handler.policy == nullptr;
    handler.unhindered_since = unhindered ? std::min(handler.unhindered_since, moment_.now) : never;
  }
}

}  // namespace skald::sim
