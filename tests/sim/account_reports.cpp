// What workers' reports, lost connections and restarts do to the facts.
#include <algorithm>
#include <utility>

#include "tests/sim/account.hpp"

namespace skald::sim {
namespace {

void end(Sending& sending, Time now) {
  sending.ends_from = std::min(sending.ends_from, now);
  sending.ends_by = std::min(sending.ends_by, now);
  sending.claimable = false;
}

}  // namespace

// Any word of a sending from before a restart may start its timeout afresh.
void Account::heard_of(Sending& sending) {
  if (sending.epoch == moment_.epoch || surely_awaited(sending)) return;
  const Time now = moment_.now;
  sending.ends_by = std::max(sending.ends_by, now + sending.timeout);
  if (sending.claimable && !sending.call->disturbed && now < moment_.resumed_at + claim_window) {
    sending.ends_from = now + sending.timeout;
    moment_.sights.add(Sight::claimed);
  }
  sending.claimable = false;
  sending.call->disturbed = true;
}

void Account::claimed(Sending& sending, ConnectionId by) {
  heard_of(sending);
  if (std::exchange(sending.holder, by) != by)
    sending.ends_by = std::max(sending.ends_by, moment_.now + sending.timeout);
}

void Account::answered(Sending& sending, Value outcome, bool oversize) {
  const Status status = saga::statuses.find(text_of(outcome["status"])).value();
  heard_of(sending);
  if (status == Status::pending) return deferred(sending);

  Call& call = *sending.call;
  const bool in_time = surely_awaited(sending);
  const bool counts = sending.round == call.round && !call.done;
  if (status == Status::error && in_time) sending.spent = true;
  if (status == Status::failed && !std::exchange(sending.said_failed, true) && counts) {
    call.refused = true;
    call.barred = call.barred || sending.phase != Phase::action || !sending.task->oversize;
    if (sending.phase == Phase::action && in_time) sending.task->cleanly_refused = true;
    if (!surely_in_flight(call) || in_time) stop_waiting(call, false);
  }
  if (status == Status::ok && sending.phase == Phase::action) action_succeeded(sending, outcome["output"], oversize);
  if (status == Status::ok && sending.phase == Phase::compensation && counts) compensation_succeeded(sending);
  if (status != Status::error && sending.phase == Phase::notify && counts) {
    call.done = true;
    stop_waiting(call, true);
    notified_at_ = moment_.now;
    moment_.sights.add(Sight::notified);
  }
  sending.answered = true;
  end(sending, moment_.now);
}

void Account::deferred(Sending& sending) {
  if (sending.pending) return;
  const Time due = moment_.now + pending_timeout(sending);
  if (surely_awaited(sending) && !sending.perhaps_pending) {
    sending.pending = true;
    sending.ends_from = sending.ends_by = due;
    moment_.sights.add(Sight::pending);
  } else {
    sending.ends_from = std::min(sending.ends_from, moment_.now);
    sending.ends_by = std::max(sending.ends_by, due);
  }
  sending.perhaps_pending = true;
  if (sending.call->done || sending.call->refused) stop_waiting(*sending.call, false);
}

void Account::action_succeeded(Sending& sending, Value output, bool oversize) {
  if (std::exchange(sending.said_ok, true)) return;
  Task& task = *sending.task;
  const Step& step = step_of(task);
  if (ending_) revisited_ = true;
  if (step.irreversible() && rolling_back_) contradicted_ = true;
  // A restart makes a compensation that was ready count as sent.
  if (!task.compensation.sendings.empty() || task.undone || sending.epoch != moment_.epoch) ++task.reruns_allowed;
  const bool compensation_left = task.undone || !std::ranges::all_of(task.compensation.sendings, &Sending::released);
  if (compensation_left && !sending.answered && !task.compensation.key.empty()) {
    task.reruns_owed.emplace_back(oversize ? "" : output.bytes());
  }

  if (oversize) {
    task.oversize = task.action.barred = true;
  } else {
    task.outputs.emplace_back(output.bytes());
    task.result_known = task.result_known || !sending.answered;
    if (!std::exchange(task.action.done, true)) {
      task.surely_counts = !perhaps_rolling_back() && !perhaps_given_up(task);
      task.done_at = moment_.now;
    }
  }
  task.took_effect = true;
  stop_waiting(task.action, oversize || !step.compensation);
}

void Account::compensation_succeeded(const Sending& sending) {
  Task& task = *sending.task;
  task.undone = task.compensation.done = true;
  stop_waiting(task.compensation, true);
  auto owed = std::ranges::find(task.reruns_owed, sending.result);
  if (owed == task.reruns_owed.end()) owed = std::ranges::find(task.reruns_owed, "");
  if (sending.round > 0 && owed != task.reruns_owed.end()) task.reruns_owed.erase(owed);
}

void Account::stop_waiting(Call& call, bool also_for_flights) const {
  for (Sending* sending : call.sendings) {
    if (!also_for_flights && !sending->perhaps_pending) continue;
    sending->ends_from = std::min(sending->ends_from, moment_.now);
    sending->claimable = false;
  }
}

Duration Account::pending_timeout(const Sending& sending) const {
  return sending.task == nullptr ? Step{}.pending_timeout : step_of(*sending.task).pending_timeout;
}

void Account::extended(Sending& sending, bool granted) {
  heard_of(sending);
  const bool action_in_vain = sending.phase == Phase::action && (perhaps_rolling_back() || sending.call->done);
  if (!granted) return check(!surely_awaited(sending) || action_in_vain, "an attempt in flight may be extended");
  check(sending.phase != Phase::action || !rolling_back_, "an action cannot be extended during a rollback");
  check(moment_.now <= sending.ends_by + slack, "an attempt that has timed out cannot be extended");
  const Duration if_flying = sending.pending ? pending_timeout(sending) : sending.timeout;
  const Duration if_pending = sending.perhaps_pending ? pending_timeout(sending) : sending.timeout;
  if (surely_awaited(sending)) sending.ends_from = moment_.now + std::min(if_flying, if_pending);
  sending.ends_by = moment_.now + std::max(if_flying, if_pending);
  moment_.sights.add(Sight::extended);
}

void Account::released(Sending& sending, ConnectionId by) {
  sending.released = true;
  if (sending.holder == by && sending.epoch == moment_.epoch && surely_in_flight(sending)) {
    sending.surely_released = true;
    moment_.sights.add(Sight::released);
  }
  sending.ends_from = std::min(sending.ends_from, moment_.now);
  sending.claimable = false;
}

void Account::closed(ConnectionId connection) {
  for (Sending& sending : sendings_) {
    if (sending.holder != connection || sending.pending) continue;
    if (surely_in_flight(sending)) moment_.sights.add(Sight::worker_lost);
    sending.ends_from = std::min(sending.ends_from, moment_.now);
    if (!sending.perhaps_pending) sending.ends_by = std::min(sending.ends_by, moment_.now + lost_worker_notice);
  }
}

void Account::crashed() {
  for (Sending& sending : sendings_) {
    const bool flying = surely_in_flight(sending);
    if (!sending.perhaps_pending) end(sending, moment_.now);
    sending.claimable = flying;
    sending.holder = 0;
  }
  subscribers_ = 0;
}

void Account::restarted() {
  if (ending_) return;
  const Course so_far = course();
  for (Task& task : tasks_) {
    if (task.fate == Fate::run && so_far.begun.at(task.step) != never && !task.cleanly_refused)
      task.perhaps_sent = true;
  }
}

}  // namespace skald::sim
