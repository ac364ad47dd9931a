#include "orchestrator/scheduler/scheduler.hpp"

#include "common/invariant.hpp"
#include "common/limits.hpp"
#include "common/log.hpp"

namespace skald::scheduler {
namespace {

using saga::State;

// Of requests that wait for the store, and of batches and replies that wait for a commit.
constexpr std::size_t bytes_in_the_pipeline = 8 * limits::mib;
// A silent worker is probed on the second patrol, so a lost one is found within twice this.
constexpr Duration patrol_interval{1'000};

Timer deadline_timer(const saga::Saga& saga, Time due) { return {due, saga.serial(), 0, Timer::Kind::deadline}; }

std::size_t bytes_of(const Batch& batch) {
  std::size_t bytes = batch.log.size();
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

Scheduler::Scheduler(Store& store, Timers& timers, Settings settings, Recovered recovered)
    : store_{store},
      timers_{timers},
      settings_{std::move(settings)},
      secret_{recovered.secret},
      origin_{recovered.origin},
      next_serial_{std::max<Serial>(recovered.next_serial, 1)},
      turn_{.epoch = recovered.epoch},
      committed_log_end_{recovered.log_end},
      catalog_{std::move(recovered.definitions)},
      residents_{census_, recovered.log_end} {
  while (!recovered.sagas.empty()) {
    Recovered::Unfinished logged = std::move(recovered.sagas.extract(recovered.sagas.begin()).mapped());
    residents_.restore(residents_.add(catalog_.load(std::move(logged.journal))), logged);
  }
}

void Scheduler::resume() {
  for (const auto& [serial, shown] : residents_.all()) {
    const saga::Saga& saga = shown.saga;
    if (saga.lock() && locks_.join(*saga.lock(), serial)) locks_to_grant_.push_back(serial);
    timer_orders_.set(deadline_timer(saga, saga.deadline()));
    apply(*residents_.find(serial), [](saga::Rules& rules) { rules.resume(); });
  }
}

void Scheduler::begin_turn(Time now, bool leased) {
  turn_.now = now;
  leased_ = leased;
  if (!std::exchange(resumed_, true)) resume();
}

void Scheduler::end_turn() {
  if (leased_) dispatcher_.dispatch();
  pass_locks_on();
  if (lister_.has_work() || survey_.has_work()) {
    // Behind an obstacle, even a saga that has met no error is troubled.
    const Among troubled = dispatcher_.any_obstacle() ? Among::all : Among::unusual;
    lister_.work(committed_log_end_, next_serial_, troubled);
    survey_.work(troubled);
  }
  if (std::vector<std::string> ids = lobby_.begin_fetch(); !ids.empty()) store_.fetch(std::move(ids));
  seal();
  release();

  if ((dispatcher_.has_workers() || !subscriptions_.empty()) && !std::exchange(patrolling_, true)) {
    timer_orders_.set({turn_.now + patrol_interval, 0, 0, Timer::Kind::patrol});
  }
  timers_.follow(timer_orders_.all());
  timer_orders_.clear();
}

bool Scheduler::has_work() const {
  return (leased_ && dispatcher_.stirred()) || lister_.has_work() || survey_.has_work() || residents_.any_changed() ||
         outbox_.any_unsealed();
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
  if (before.in_line && !saga.lock()) {
    const auto next = locks_.leave(*saga::Saga::opening_of(saga.journal()).lock, saga.serial());
    if (next) locks_to_grant_.push_back(*next);
  }
  if (!is_final(state) && state != State::stuck) return;
  while (auto waiter = waiters_.take_next(saga.serial())) show(resident, std::move(waiter->caller), waiter->view);
}

// In a loop, not by recursion: each saga in a long line may end the moment that it gets the lock.
void Scheduler::pass_locks_on() {
  for (; !locks_to_grant_.empty(); locks_to_grant_.pop_front()) {
    Resident* resident = residents_.find(locks_to_grant_.front());
    if (resident != nullptr && resident->saga.lock()) apply(*resident, [](saga::Rules& rules) { rules.grant_lock(); });
  }
}

void Scheduler::expired(std::span<const Timer> timers) {
  for (const Timer& timer : timers) {
    turn_.now = std::max(turn_.now, timer.due);  // The supervisor may have read the clock after we did.
    expire(timer);
  }
}

void Scheduler::expire(const Timer& timer) {
  if (timer.kind == Timer::Kind::patrol) return patrol();
  if (timer.kind == Timer::Kind::gate) return dispatcher_.wake();
  Resident* resident = residents_.find(timer.serial);
  if (resident == nullptr) return;
  if (timer.kind == Timer::Kind::deadline) return apply(*resident, [](saga::Rules& rules) { rules.pass_deadline(); });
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
  std::string probe;
  MapWriter{probe}.field("op", "probe");
  dispatcher_.probe(Value::trusted(probe));
  subscriptions_.probe(Value::trusted(probe));
  patrolling_ = false;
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
      if (Resident* resident = residents_.find(serial)) residents_.evict_if_archived(*resident, committed_);
    }
  }
}

}  // namespace skald::scheduler
