// The queues, and who goes next.
#include "orchestrator/scheduler/dispatcher.hpp"

#include <algorithm>
#include <queue>
#include <tuple>

#include "common/limits.hpp"

namespace skald::scheduler {
namespace {

constexpr std::size_t commands_per_turn = 4096;
constexpr std::size_t command_bytes_per_turn = 16 * limits::mib;
// Compensations go first, but a handler's action gets through after this many, so that none is starved.
constexpr std::uint64_t longest_run_of_compensations = 64;
constexpr std::size_t runs_per_queue = 8;
constexpr std::size_t runs_per_capacity = 32;

}  // namespace

Dispatcher::Demand Dispatcher::demand_of(const std::string& guarded_handler) const {
  const Handler& handler = handlers_.at(guarded_handler);
  std::size_t free = 0;
  for (const Worker* worker : handler.workers)
    free += worker->available() ? worker->capacity - worker->slots.size() : 0;
  return {handler.held, static_cast<std::uint32_t>(std::min({handler.waiting(), free, commands_per_turn}))};
}

Dispatcher::Handler& Dispatcher::handler_named(const std::string& name) {
  if (latest_ == nullptr || latest_->first != name) latest_ = &*handlers_.try_emplace(name).first;
  return latest_->second;
}

void Dispatcher::enqueue(const std::string& handler, const Place& place) {
  Handler& queue = handler_named(handler);
  if (place.fail_fast && breaker_of(queue).broken()) sagas_.shed(place);
  (place.ticket.address.phase == saga::Phase::compensation ? queue.compensations : queue.actions).push_back(place);
  if (queue.waiting() >= queue.purge_at) purge(queue);
  if (!std::exchange(queue.listed, true)) {
    backlog_.push_back(&queue);
    queue.compensations_when_served = compensations_sent_;
  }
  stirred_ = true;
}

void Dispatcher::purge() {
  for (Handler* handler : backlog_) purge(*handler);
}

// Without this, a queue that no worker serves would keep the tickets of sagas that are long gone.
void Dispatcher::purge(Handler& handler) {
  constexpr std::size_t least_worth_it = 4096;
  const auto is_void = [&](const Place& place) { return !sagas_.redeemable(place); };
  std::erase_if(handler.compensations, is_void);
  std::erase_if(handler.actions, is_void);
  handler.purge_at = std::max(2 * handler.waiting(), least_worth_it);
}

void Dispatcher::observe(const std::string& handler, Serial serial, AttemptEnding ending) {
  Handler& observed = handler_named(handler);
  ++observed.endings[static_cast<std::size_t>(ending)];
  // A lost worker says nothing about the service behind the handler.
  if (!observed.gate || ending == AttemptEnding::lost) return;
  observed.gate->observe(now_, serial, ending == AttemptEnding::error || ending == AttemptEnding::timeout);
  stirred_ = true;
}

void Dispatcher::shed(Handler& handler) {
  const Breaker breaker = breaker_of(handler);
  if (std::exchange(handler.openings_seen, breaker.openings) == breaker.openings || !breaker.broken()) return;
  for (const Place& place : handler.actions) {
    if (place.fail_fast) sagas_.shed(place);
  }
}

std::optional<saga::Blockage> Dispatcher::obstacle(const std::string& handler) const {
  const auto found = handlers_.find(handler);
  if (found == handlers_.end() || found->second.workers.empty()) return saga::Blockage::no_worker;
  if (breaker_of(found->second).tripped()) return saga::Blockage::breaker_open;
  return std::nullopt;
}

// Least goes first. Favouring the handler that holds the fewest slots keeps a slow one from taking them all.
auto Dispatcher::urgency_of(const Handler& handler) const {
  const bool passed_over = compensations_sent_ - handler.compensations_when_served >= longest_run_of_compensations;
  return std::tuple{handler.compensations.empty() && !passed_over, handler.held, handler.served_at};
}

void Dispatcher::dispatch() {
  if (!std::exchange(stirred_, false)) return;
  using Contender = std::pair<decltype(urgency_of(Handler{})), std::size_t>;
  std::priority_queue<Contender, std::vector<Contender>, std::greater<>> contenders;
  for (std::size_t index = 0; index < backlog_.size(); ++index) {
    Handler& handler = *backlog_[index];
    shed(handler);
    handler.longest_run = handler.waiting() / runs_per_queue;
    if (!handler.workers.empty()) contenders.emplace(urgency_of(handler), index);
  }
  spent_ = 0;
  for (std::size_t tried = 0; !contenders.empty() && tried < commands_per_turn && spent_ < command_bytes_per_turn;) {
    const std::size_t index = contenders.top().second;
    contenders.pop();
    if (!send_one(*backlog_[index])) continue;
    ++tried;
    spend(command_.size());
    contenders.emplace(urgency_of(*backlog_[index]), index);
  }
  if (!contenders.empty()) stirred_ = true;
  std::erase_if(backlog_, [](Handler* handler) { return !(handler->listed = handler->waiting() > 0); });

  for (Worker& worker : workers_) {
    worker.reserved = 0;
    if (!worker.unflushed.empty()) flush(worker);
  }
  drop_closed_workers();
}

bool Dispatcher::gate_is_open(Handler& handler) {
  const Time opens = handler.gate->opens_at(handler.held);
  if (opens <= now_) return true;
  if (opens != never && std::exchange(handler.wake_at, opens) != opens) timers_.wake_at(opens);
  return false;
}

// Workers take turns. A frame costs one far more than a quick command does, so if there are plenty, a turn is a run of
// them: a small part of both the queue and the worker's capacity.
Dispatcher::Worker* Dispatcher::choose_worker(Handler& handler) {
  for (std::size_t asked = 0; asked <= handler.workers.size(); ++asked) {
    if (handler.next_worker >= handler.workers.size()) handler.next_worker = 0;
    Worker* worker = handler.workers[handler.next_worker];
    const std::size_t run = std::min<std::size_t>(handler.longest_run, worker->capacity / runs_per_capacity);
    if (handler.run < std::max<std::size_t>(run, 1) && worker->available()) {
      ++handler.run;
      return worker;
    }
    ++handler.next_worker;
    handler.run = 0;
  }
  return nullptr;
}

// Says whether it took a ticket, even a void one, from the queue.
bool Dispatcher::send_one(Handler& handler) {
  if (handler.waiting() == 0) return false;
  const bool shut = handler.gate && !gate_is_open(handler);
  if (shut && !handler.gate->about_to_open(now_)) return false;
  Worker* worker = choose_worker(handler);
  if (worker == nullptr) return false;
  if (shut) {
    ++worker->reserved;
    return false;
  }

  // A breaker's trials alternate, or one compensation that always errs could keep it open.
  const Breaker breaker = breaker_of(handler);
  const bool actions_turn = breaker.tripped() && breaker.trials % 2 == 1 && !handler.actions.empty();
  const bool compensates = !handler.compensations.empty() && !actions_turn;
  std::deque<Place>& queue = compensates ? handler.compensations : handler.actions;
  const Place place = queue.front();
  queue.pop_front();

  command_.clear();
  const std::optional<Flight> flight = sagas_.send(place, command_);
  if (!flight) return true;
  worker->peer->send(Value::trusted(command_.view()), 0);
  worker->unflushed.push_back(*flight);
  take_slot(*worker, *flight, &handler);
  if (handler.gate) handler.gate->passed(now_, flight->signature);
  ++handler.sent;
  if (flight->sending.attempt.number > 1) ++handler.retries;
  handler.served_at = ++sent_;
  handler.compensations_when_served = compensations_sent_ += compensates ? 1 : 0;
  return true;
}

}  // namespace skald::scheduler
