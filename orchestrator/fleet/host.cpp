// The partitions that come and go, and the turn.
#include "orchestrator/fleet/host.hpp"

#include <algorithm>

namespace skald::fleet {
namespace {

using scheduler::Timer;

// A silent worker is probed on the second patrol, so a lost one is found within twice this.
constexpr Duration patrol_interval{1'000};

}  // namespace

Host::Host(scheduler::Timers& timers, scheduler::Settings settings, Courier* courier)
    : courier_{courier},
      commons_{std::move(settings), timers, dispatcher_,
               std::make_shared<scheduler::Listener>([this](Value note) { post(std::string{note.bytes()}); })},
      schedulers_(partitioning_.count),
      dropped_at_(partitioning_.count) {
  if (partitioning_.several()) {
    permits_.emplace(commons_, timer_orders_, now_);
    return;
  }
  for (const auto& [handler, policy] : commons_.settings.policies) {
    dispatcher_.guard(handler, std::make_shared<scheduler::SoleGate>(handler, policy));
  }
}

Scheduler& Host::adopt(Partition partition, scheduler::Store& store, scheduler::Recovered recovered) {
  schedulers_.at(partition) = std::make_unique<Scheduler>(commons_, partition, store, std::move(recovered));
  if (partition == scheduler::first_partition) herald_.doubt_everything();
  schedulers_[partition]->begin_turn(now_);
  return *owned_.emplace_back(schedulers_[partition].get());
}

void Host::drop(Partition partition) {
  Scheduler& scheduler = *schedulers_.at(partition);
  scheduler.drained() ? void(unconfirmed_ = {}) : confirm_outcomes(scheduler);
  dropped_at_[partition] = now_;
  std::erase(owned_, &scheduler);
  schedulers_[partition].reset();
  if (partition == scheduler::first_partition) warden_.reset();
  dispatcher_.purge();
  // We shall see these commands out, so we vouch for workers that are too busy to claim them in time.
  for (const Flight& flight : leaving_ ? std::vector<Flight>{} : dispatcher_.held()) {
    if (partitioning_.of(flight.serial) == partition) tell_owner(scheduler::Note::Kind::claim, flight);
  }
}

Scheduler* Host::serving(Partition partition) const {
  Scheduler* scheduler = schedulers_[partition].get();
  return scheduler != nullptr && scheduler->service() != Service::leaving ? scheduler : nullptr;
}

bool Host::any(Service service) const { return std::ranges::contains(owned_, service, &Scheduler::service); }

void Host::post(std::string note) {
  Request& errand = errands_.emplace_back(own_request(std::move(note), {nobody_, 0, {}}, std::nullopt));
  errand.passage = {std::get<scheduler::Note>(errand.operation).destination(partitioning_)};
}

void Host::begin_turn(Time now) {
  now_ = now;
  for (Scheduler* scheduler : owned_) scheduler->begin_turn(now);
}

void Host::admit_waiting() {
  if (anteroom_.empty()) return;
  anteroom_.let_out([this](Partition partition, Request& request) { return deliver(partition, request); }, now_);
}

void Host::expired(std::span<const Timer> timers) {
  for (const Timer& timer : timers) {
    if (timer.partition != Timer::no_partition) {
      if (schedulers_[timer.partition]) schedulers_[timer.partition]->expire(timer);
      continue;
    }
    if (timer.due > now_) begin_turn(timer.due);  // The supervisor may have read the clock after we did.
    timer.kind == Timer::Kind::patrol ? patrol() : dispatcher_.wake();
    admit_waiting();
  }
}

void Host::patrol() {
  const std::string probe = message_of("probe");
  dispatcher_.probe(Value::trusted(probe));
  subscribers_.probe(Value::trusted(probe));
  for (Scheduler* scheduler : owned_) scheduler->patrol();
  Scheduler* first = serving(scheduler::first_partition);
  if (first != nullptr) partitioning_.several() ? herald_.catch_up(*first) : confirm_outcomes(*first);
  patrolling_ = false;
}

void Host::confirm_outcomes(Scheduler& scheduler) {
  if (!unconfirmed_.empty()) scheduler.handle(unconfirmed_.request_for_receipt());
}

void Host::dispatch() {
  if (any(Service::leased)) dispatcher_.dispatch();
}

void Host::end_turn() {
  for (; !errands_.empty(); errands_.pop_front()) handle(std::move(errands_.front()));
  dispatch();
  if (auto request = permits_ ? permits_->request_if_due(any(Service::leased), leaving_) : std::nullopt) {
    errands_.push_back(std::move(*request));
  }
  for (Scheduler* scheduler : owned_) scheduler->end_turn();
  std::erase_if(receipts_, [](const auto& entry) { return entry.second->empty(); });

  const bool watchful =
      dispatcher_.has_workers() || !subscribers_.empty() || !unconfirmed_.empty() || partitioning_.several();
  if (watchful && !std::exchange(patrolling_, true))
    timer_orders_.set({now_ + patrol_interval, 0, 0, Timer::Kind::patrol});
  commons_.timers.follow(timer_orders_.all());
  timer_orders_.clear();
}

bool Host::has_work() const {
  return (dispatcher_.stirred() && any(Service::leased)) || !errands_.empty() ||
         std::ranges::any_of(owned_, &Scheduler::has_work);
}

std::size_t Host::sagas_in_memory() const {
  std::size_t count = 0;
  for (const Scheduler* scheduler : owned_) count += scheduler->sagas_in_memory();
  return count;
}

bool Host::saturated() const {
  return std::ranges::any_of(owned_, [](const Scheduler* scheduler) {
    return scheduler->saturated() && scheduler->service() == Service::leased;
  });
}

}  // namespace skald::fleet
