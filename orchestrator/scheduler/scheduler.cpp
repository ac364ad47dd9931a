#include "orchestrator/scheduler/scheduler.hpp"

#include "common/invariant.hpp"
#include "common/limits.hpp"
#include "common/log.hpp"

namespace skald::scheduler {
namespace {

using saga::State;

// Of requests that wait for the store, and of batches and replies that wait for a commit.
constexpr std::size_t bytes_in_the_pipeline = 8 * limits::mib;

Timer deadline_timer(const saga::Saga& saga, Time due) { return {due, saga.serial(), 0, Timer::Kind::deadline}; }

std::size_t bytes_of(const Batch& batch) {
  std::size_t bytes = batch.log.size();
  for (const auto& [serial, place] : batch.lock_places) bytes += sizeof serial + place.size();
  for (const StoredDefinition& definition : batch.definitions) bytes += definition.source.size();
  for (const auto& [shelf, sagas] : batch.archived) {
    for (const Archived& saga : sagas) bytes += saga.journal.size();
  }
  return bytes;
}

// A cause's message may hold a handler's words, and so a payload; its code and step cannot.
void log_state(const saga::Saga& saga) {
  const log::Level level = saga.state() == State::stuck ? log::Level::warning : log::Level::debug;
  if (!log::enabled(level)) return;
  std::string why;
  if (const auto cause = cause_of(saga)) {
    const std::string step = cause->step ? " at step " + saga.definition().steps[*cause->step].name : "";
    why = fmt::format(" ({}{})", saga::cause_codes.of(cause->code), step);
  }
  log::saga(level, saga.id(), "saga {} is {}{}", saga.definition().name, saga::states.of(saga.state()), why);
}

}  // namespace

Scheduler::Scheduler(Commons& commons, Partition partition, Store& store, Recovered recovered)
    : commons_{commons},
      partition_{partition},
      store_{store},
      origin_{recovered.origin},
      next_serial_{std::max(recovered.next_serial, settings_.partitioning.first_serial(partition))},
      turn_{.epoch = recovered.epoch},
      committed_log_end_{recovered.log_end},
      catalog_{std::move(recovered.definitions), commons.definitions},
      residents_{commons.census, commons.footprint, settings_.secret, settings_.partitioning.count, recovered.log_end} {
  while (!recovered.sagas.empty()) {
    Recovered::Unfinished logged = std::move(recovered.sagas.extract(recovered.sagas.begin()).mapped());
    residents_.restore(residents_.add(catalog_.load(std::move(logged.journal))), logged);
  }
  if (settings_.partitioning.several()) {
    keeper_.emplace(recovered.lock_places, batch_.lock_places, [this](const Note& note) { post(note); });
  }
}

Scheduler::~Scheduler() {
  const TimerOrder order{{.partition = partition_}, TimerOrder::Deed::cancel_all_of_its_partition};
  commons_.timers.follow({&order, 1});
}

void Scheduler::resume() {
  for (const auto& [serial, shown] : residents_.all()) {
    const saga::Saga& saga = shown.saga;
    if (saga.lock() && line_up(shown)) locks_to_grant_.push_back(serial);
    timer_orders_.set(deadline_timer(saga, saga.deadline()));
    apply(*residents_.find(serial), [](saga::Rules& rules) { rules.resume(); });
  }
  if (keeper_) keeper_->grant_all_again();
}

void Scheduler::begin_turn(Time now) {
  turn_.now = now;
  if (!std::exchange(resumed_, true)) resume();
}

void Scheduler::set_service(Service service) {
  service_ = service;
  if (service_ != Service::leased) return;
  for (const Place& place : std::exchange(parked_, {})) {
    if (redeemable(place))
      dispatcher_.enqueue(residents_.find(place.serial)->saga.handler(place.ticket.address), place);
  }
}

void Scheduler::end_turn() {
  pass_locks_on();
  if (lister_.has_work() || survey_.has_work()) {
    // Behind an obstacle, even a saga that has met no error is troubled.
    const Among troubled = dispatcher_.any_obstacle() ? Among::all : Among::unusual;
    lister_.work(committed_log_end_, next_serial_, troubled);
    survey_.work(troubled);
  }
  fetch_if_due();
  seal();
  release();
  commons_.timers.follow(timer_orders_.all());
  timer_orders_.clear();
}

bool Scheduler::has_work() const {
  return lister_.has_work() || survey_.has_work() || residents_.any_changed() || outbox_.any_unsealed();
}

bool Scheduler::saturated() const { return lobby_.bytes() + outbox_.bytes() > bytes_in_the_pipeline; }

void Scheduler::follow_up(Resident& resident, const Before& before) {
  const saga::Saga& saga = resident.saga;
  for (const saga::Ticket& ticket : turn_.tickets) {
    const saga::Address address = ticket.address;
    const bool fail_fast = address.phase == saga::Phase::action && saga.definition().steps[address.step].fail_fast;
    outbox_.enqueue({&saga.handler(address), {saga.serial(), ticket, fail_fast}});
  }
  turn_.tickets.clear();
  for (const saga::TimerChange& change : turn_.timers) {
    timer_orders_.cancel({change.from, saga.serial(), change.address.packed(), Timer::Kind::call});
    timer_orders_.set({change.to, saga.serial(), change.address.packed(), Timer::Kind::call});
  }
  turn_.timers.clear();
  if (std::exchange(turn_.steps_put_off, false)) timer_orders_.set({turn_.now, saga.serial(), 0, Timer::Kind::go_on});
  if (saga.deadline() != before.deadline) {
    timer_orders_.cancel(deadline_timer(saga, before.deadline));
    timer_orders_.set(deadline_timer(saga, saga.deadline()));
  }
  if (saga.journal().size() != before.journal_size) residents_.mark_changed(resident);
  if (std::exchange(turn_.got_stuck, false) || saga.state() != before.state) on_new_state(resident, before);
}

void Scheduler::on_new_state(Resident& resident, const Before& before) {
  const saga::Saga& saga = resident.saga;
  const State state = saga.state();
  log_state(saga);
  resident.counts->move(saga, before.state);
  subscriptions_.announce(saga, obstacle_);
  if (before.in_line && !saga.lock()) leave_line(resident);
  if (!is_final(state) && state != State::stuck) return;
  while (auto waiter = waiters_.take_next(saga.serial())) show(resident, std::move(waiter->caller), waiter->view);
}

void Scheduler::expire(const Timer& timer) {
  turn_.now = std::max(turn_.now, timer.due);  // The supervisor may have read the clock after we did.
  Resident* resident = residents_.find(timer.serial);
  if (resident == nullptr) return;
  if (timer.kind == Timer::Kind::deadline) return apply(*resident, [](saga::Rules& rules) { rules.pass_deadline(); });
  if (timer.kind == Timer::Kind::go_on) return apply(*resident, [](saga::Rules& rules) { rules.go_on(); });
  if (timer.kind == Timer::Kind::waiter) {
    if (auto waiter = waiters_.take_expired(timer)) show(*resident, std::move(waiter->caller), waiter->view);
    return;
  }
  const saga::Address address = saga::Address::unpacked(timer.subject);
  const saga::Task* task = resident->saga.find(address);
  if (task == nullptr || task->call(address.phase).due != timer.due) return;
  if (task->call(address.phase).activity == saga::Activity::in_flight)
    observe(*resident, address, AttemptEnding::timeout);
  apply(*resident, [&](saga::Rules& rules) { rules.expire(address); });
}

void Scheduler::patrol() {
  subscriptions_.forget_the_closed();
  if (!keeper_ || service_ != Service::leased) return;
  keeper_->grant_some_again(settings_.partitioning.count);
  ask_keepers_again();
}

void Scheduler::seal() {
  batch_.number = sealed_ + 1;
  residents_.write_changes(batch_, outbox_.archived());
  if (!batch_.log.empty() || settled()) residents_.checkpoint(batch_);
  residents_.finish(batch_);
  const std::size_t bytes = bytes_of(batch_);
  if (bytes > 0) ++sealed_;
  // With nothing to write, the turn's effects still wait for the batch before.
  outbox_.seal(sealed_, bytes, batch_.log_end);
  if (bytes == 0) return;
  batch_.time = turn_.now;
  batch_.next_serial = next_serial_;
  store_.commit(std::exchange(batch_, {}));
}

void Scheduler::committed(std::uint64_t batch) {
  invariant(batch > committed_ && batch <= sealed_, "batches are committed in order");
  committed_ = batch;
  release();
}

void Scheduler::release() {
  while (const std::optional<Outbox::Released> released = outbox_.release(committed_)) {
    committed_log_end_ = released->log_end;
    for (const Outbox::Ready& ready : released->ready) dispatcher_.enqueue(*ready.handler, ready.place);
    for (const Serial serial : released->archived) {
      residents_.look_ahead(serial);
      if (Resident* resident = residents_.find(serial)) residents_.evict_if_archived(*resident, committed_);
    }
  }
}

}  // namespace skald::scheduler
