// Every command must be one that the rules allow at that moment.
#include <algorithm>

#include "tests/sim/account.hpp"

namespace skald::sim {
namespace {

Duration backoff_after(std::uint32_t attempts, const Retry& retry) {
  return std::min(retry.backoff * (1 << (std::clamp(attempts, 1U, 16U) - 1)), retry.max_backoff);
}

bool certainly_had_no_effect(const Task& task) {
  if (task.perhaps_sent || task.resolved) return false;
  const auto sent = std::ranges::count(task.action.sendings, false, &Sending::surely_released);
  return sent == 0 || (sent == 1 && task.cleanly_refused);
}

}  // namespace

Sending& Account::sent(Value command, ConnectionId to, Time unhindered_since) {
  const Phase phase = saga::phases.find(text_of(command["phase"])).value();
  Task* task = phase == Phase::notify ? nullptr : find_task(command);
  check(phase == Phase::notify || task != nullptr, "rule 11: a command is for a step of the saga's own definition");
  Call& call = task == nullptr ? notice_for(command) : phase == Phase::action ? task->action : task->compensation;
  std::optional<std::size_t> handler = plan_.notify;
  Duration timeout = 30s;
  if (task != nullptr) {
    handler = phase == Phase::action ? step_of(*task).handler : step_of(*task).compensation;
    timeout = step_of(*task).timeout.value_or(timeout);
    phase == Phase::action ? check_action(*task) : check_compensation(*task, command);
    check_input(*task, command["input"]);
    check_max_parallel(*task, phase);
    latest_step_ = task->step;
  }
  check(handler && handlers.of(*handler) == command["handler"].text() &&
            command["timeout_ms"].integer() == timeout.count() && command["saga"].text() == plan_.name,
        "rule 11: a saga keeps the definition that it started with");
  check(command["meta"].bytes() == start_["meta"].bytes(), "every command carries the saga's meta");
  if (call.key.empty()) call.key = text_of(command["key"]);
  check(call.key == command["key"].text(), "rule 2: every attempt carries the same key");
  check(!call.done, "rule 7: nothing is sent again once it has answered ok");
  check(!call.barred, "rule 7: nothing is sent again after `failed` or an oversize output");
  check(!surely_awaited(call), "rule 8: nothing is sent again while an attempt is in flight or pending");

  const auto attempt = static_cast<std::uint32_t>(command["attempt"].natural().value_or(0));
  Sending& sending = sendings_.emplace_back(
      Sending{this, task, &call, phase, *handler, attempt, call.round, moment_.epoch, to, moment_.now, timeout});
  if (const Value result = command["result"]; !result.is_nil()) sending.result = result.bytes();
  check_attempt(sending, unhindered_since);
  for (Sending* earlier : call.sendings) earlier->claimable = false;
  call.sendings.push_back(&sending);
  call.disturbed = call.hurried = false;
  call.retried_at.reset();
  audit();
  return sending;
}

void Account::check_action(const Task& task) const {
  check(!rolling_back_ && !ending_, "rule 3: no action is sent once a rollback has begun");
  check(step_of(task).kind == Step::Kind::action && task.fate == Fate::run,
        "an action is sent only if its `when` and `require` hold and its input can be evaluated");
  check(admitted_at_ != never, "rule 13: a saga does nothing until it holds its lock");
  check(course().begun.at(task.step) != never, "an action waits for every step before it");
  check(task.compensation.sendings.empty(), "rule 4: no action follows its compensation");
  check(!plan_.deadline || moment_.now < started_at_ + *plan_.deadline || perhaps_past_no_return(),
        "rule 3: no action is sent after the deadline");
}

void Account::check_compensation(Task& task, Value command) {
  check(task.fate == Fate::run || task.resolved, "rule 4: a step that could not be sent is not compensated");
  check(!certainly_had_no_effect(task), "rule 4: a step that certainly had no effect is not compensated");
  if (!perhaps_given_up(task)) {
    check(perhaps_rolling_back(), "rule 3: only a rollback or an optional step's failure leads to a compensation");
    check(way_back_is_open(), "rule 5: nothing is compensated past the point of no return");
  } else if (!perhaps_rolling_back()) {
    moment_.sights.add(Sight::optional_undone);
  }
  check(!surely_in_flight(task.action), "rule 3: a compensation waits for the attempt that is in flight");
  for (const Task& later : tasks_) {
    if (!step_of(later).ancestors[task.step] || task.undone) continue;
    check(!surely_needs_undoing(later), "rule 4: a step is compensated only after every step that came after it");
  }
  if (task.compensation.done) begin_round(task);

  if (task.action.key.empty()) task.action.key = text_of(command["action_key"]);
  check(task.action.key == command["action_key"].text(), "rule 2: a compensation names its action's key");
  check(!command["cause"].is_nil(), "a compensation says why it runs");
  const Value result = command["result"];
  const bool excused = !task.result_known || (task.oversize && task.undone);
  check(result.is_nil() ? excused : std::ranges::contains(task.outputs, result.bytes()),
        "a compensation carries its action's output, if that is known");
}

void Account::begin_round(Task& task) {
  check(task.reruns_allowed > 0, "rule 7: a compensation runs once more only for a late ok");
  --task.reruns_allowed;
  task.compensation = {.key = task.compensation.key, .round = task.compensation.round + 1};
  moment_.sights.add(Sight::second_compensation);
}

void Account::check_input(const Task& task, Value input) const {
  const Step& step = step_of(task);
  const bool intact = step.own_input ? input["value"].bytes() == input_["value"].bytes() &&
                                           input["item"].bytes() == task.element.bytes()
                                     : input.bytes() == (step.each ? task.element : input_).bytes();
  // An operator may answer for a step whose input cannot be made.
  if (task.fate != Fate::run) return;
  check(intact, "rule 12: an input arrives as it was sent");
  check(!step.reads || may_be_output(*step.reads, input["read"]),
        "rule 12: a step reads the output that settled another");
}

// A compensation's later rounds are not held back.
void Account::check_max_parallel(const Task& task, Phase phase) const {
  const std::optional<std::uint32_t> cap = step_of(task).max_parallel;
  if (!cap || (phase == Phase::compensation && task.undone)) return;
  const auto others = std::ranges::count_if(tasks_, [&](const Task& other) {
    if (other.step != task.step || other.item == task.item || other.undone) return false;
    return surely_awaited(other.compensation) || (!other.took_effect && surely_awaited(other.action));
  });
  check(others < *cap, "no more than max_parallel items are under way");
}

Call& Account::notice_for(Value command) {
  const Value summary = command["input"];
  const auto same_key = [&](const Notice& notice) { return notice.call.key == command["key"].text(); };
  const bool known = std::ranges::any_of(notices_, same_key);
  const auto found = std::ranges::find_if(notices_, [&](const Notice& notice) {
    return (known ? same_key(notice) : notice.call.key.empty()) && notice.at == time_of(summary["updated_at"]) &&
           saga::states.of(notice.state) == summary["state"].text();
  });
  check(found != notices_.end(), "a notification tells of one ending, or of one time that the saga got stuck");
  return found->call;
}

// Its number, and the time since the attempt before.
void Account::check_attempt(const Sending& sending, Time unhindered_since) const {
  const Call& call = *sending.call;
  if (call.sendings.empty()) return check(sending.attempt == 1, "rule 8: waiting spends no attempts");
  const Sending& last = *call.sendings.back();
  const bool same_epoch = last.epoch == sending.epoch;
  const bool surely_spent = last.spent || (same_epoch && !last.released);
  const bool surely_free = !call.disturbed && (last.surely_released || last.claimable);
  check(sending.attempt >= last.attempt + (surely_spent ? 1 : 0), "an attempt that ends in doubt is counted");
  check(sending.attempt <= last.attempt + (surely_free ? 0 : 1), "rule 9: a restart or a release spends no attempt");

  const Step& step = sending.task == nullptr ? Step{} : step_of(*sending.task);
  const Retry& retry = sending.phase == Phase::action ? step.retry : step.compensation_retry;
  const bool limited = sending.phase == Phase::action && (step.optional || !perhaps_past_no_return());
  check(sending.attempt <=
            std::uint64_t{call.forgiven} + retry.attempts.value_or(limited ? default_attempts : UINT32_MAX),
        "rule 6: retries stop at their limit");

  if (sending.attempt > last.attempt && !call.retried_at && !call.disturbed && !last.released) {
    const Duration backoff = backoff_after(last.attempt - std::min(last.attempt, call.forgiven), retry);
    check(moment_.now >= last.ends_from + backoff * 3 / 4, "a retry waits for its backoff");
  }
  Time due =
      std::ranges::max(call.sendings, {}, &Sending::ends_by)->ends_by + backoff_after(last.attempt, retry) * 5 / 4;
  due = call.hurried && !call.disturbed ? *call.retried_at : std::max(due, call.retried_at.value_or(due));
  due = std::max({due, moment_.resumed_at + claim_window, unhindered_since});
  check(moment_.now - slack <= due, "rules 8 and 9: a retry goes as soon as it is due and a worker has room");
}

}  // namespace skald::sim
