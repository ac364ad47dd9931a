// The workers: what they offer, what they hold, and whether they are still there.
#include <algorithm>
#include <unordered_set>

#include "common/log.hpp"
#include "orchestrator/scheduler/dispatcher.hpp"

namespace skald::scheduler {

Dispatcher::Worker* Dispatcher::find(const Peer& peer) {
  const auto found = by_peer_.find(&peer);
  if (found == by_peer_.end()) return nullptr;
  found->second->heard = true;
  return found->second;
}

void Dispatcher::greet(const std::shared_ptr<Peer>& peer, const op::Hello& hello, std::span<const Claim> claims) {
  Worker* worker = find(*peer);
  if (worker == nullptr) {
    worker = by_peer_[peer.get()] = &workers_.emplace_back(Worker{peer, now_});
    log::info("a worker joined; {} connected", workers_.size());
  }
  worker->name = hello.name;
  worker->capacity = hello.capacity;
  offer(*worker, hello.handlers);

  std::unordered_set<std::uint64_t> holding;
  for (const Claim& claim : claims) {
    holding.insert(claim.flight.signature);
    take_slot(*worker, claim.flight, claim.handler == nullptr ? nullptr : &handlers_[*claim.handler]);
  }
  // A command that timed out has kept its slot until now, in case the worker was still busy with it.
  std::vector<Flight> abandoned;
  for (const auto& [signature, slot] : worker->slots) {
    if (holding.contains(signature) || sagas_.in_flight(slot.flight)) continue;
    vacate(slot);
    abandoned.push_back(slot.flight);
  }
  for (const Flight& flight : abandoned) worker->slots.erase(flight.signature);
  stirred_ = true;
}

void Dispatcher::offer(Worker& worker, Value handlers) {
  if (handlers.bytes() == worker.offer) return;
  worker.offer = handlers.bytes();

  for (Handler* handler : std::exchange(worker.handlers, {})) std::erase(handler->workers, &worker);
  for (const Value name : handlers.elements()) {
    Handler& handler = handlers_[std::string{*name.text()}];
    if (!handler.workers.empty() && handler.workers.back() == &worker) continue;
    handler.workers.push_back(&worker);
    worker.handlers.push_back(&handler);
  }
  latest_ = nullptr;
  std::erase_if(handlers_, [](const auto& entry) {
    const Handler& handler = entry.second;
    return handler.workers.empty() && handler.held == 0 && !handler.listed && !handler.gate && handler.sent == 0;
  });
}

void Dispatcher::take_slot(Worker& worker, const Flight& flight, Handler* handler) {
  Slot& slot = worker.slots.try_emplace(flight.signature, Slot{flight, nullptr, now_}).first.value();
  if (slot.handler != nullptr || handler == nullptr) return;
  slot.handler = handler;
  ++handler->held;
}

void Dispatcher::vacate(const Slot& slot) {
  if (!backlog_.empty()) stirred_ = true;
  if (slot.handler == nullptr) return;
  --slot.handler->held;
  if (slot.handler->gate) slot.handler->gate->landed(slot.flight.signature);
}

bool Dispatcher::free_slot(const Peer& peer, const Flight& flight) {
  Worker* worker = find(peer);
  if (worker == nullptr) return false;
  const auto found = worker->slots.find(flight.signature);
  if (found == worker->slots.end()) return false;
  const Slot& slot = found->second;
  if (slot.handler != nullptr) slot.handler->latency.add(now_ - slot.taken_at);
  vacate(slot);
  worker->slots.erase(flight.signature);  // By iterator, it would search the table for the next entry.
  return true;
}

bool Dispatcher::is_held(const Flight& flight) const {
  return std::ranges::any_of(workers_, [&](const Worker& worker) { return worker.slots.contains(flight.signature); });
}

std::vector<Flight> Dispatcher::held() const {
  std::vector<Flight> flights;
  for (const Worker& worker : workers_) {
    for (const auto& [signature, slot] : worker.slots) flights.push_back(slot.flight);
  }
  return flights;
}

// A command that met a closed connection was never sent, and must not cost an attempt.
void Dispatcher::flush(Worker& worker) {
  const std::size_t unsent = std::min(worker.peer->flush(), worker.unflushed.size());
  for (const Flight& flight : std::span{worker.unflushed}.last(unsent)) {
    free_slot(*worker.peer, flight);
    sagas_.recall(flight);
  }
  worker.unflushed.clear();
}

void Dispatcher::probe(Value message) {
  for (Worker& worker : workers_) {
    if (std::exchange(worker.heard, false)) continue;
    worker.peer->send(message, 0);
    worker.peer->flush();
  }
  drop_closed_workers();
  if (!backlog_.empty()) stirred_ = true;  // A congested worker may have caught up.
}

void Dispatcher::drop_closed_workers() {
  for (auto worker = workers_.begin(); worker != workers_.end();) {
    if (!worker->peer->closed()) {
      ++worker;
      continue;
    }
    const auto slots = std::exchange(worker->slots, {});
    for (const auto& entry : slots) {
      vacate(entry.second);
      // The same worker may have come back, on a new connection, and claimed it.
      if (!is_held(entry.second.flight)) sagas_.lose(entry.second.flight);
    }
    offer(*worker, {});
    by_peer_.erase(worker->peer.get());
    worker = workers_.erase(worker);
    log::info("a worker left, holding {} commands; {} connected", slots.size(), workers_.size());
  }
}

}  // namespace skald::scheduler
