// Every state that a client is told must have its grounds, and must come when it is due.
#include <algorithm>
#include <utility>

#include "tests/sim/account.hpp"

namespace skald::sim {
namespace {

CauseCode code_of(Value cause) {
  const auto code = saga::cause_codes.find(text_of(cause["code"]));
  check(code.has_value(), "a saga that rolls back or is stuck says why");
  return *code;
}

}  // namespace

void Account::changed(Value summary) {
  const State state = saga::states.find(text_of(summary["state"])).value();
  if (!std::exchange(announced_, true)) return check(state == State::running, "a saga begins by running");
  // Once freed, a saga may be stuck on its next step at once.
  check((state != state_ || state == State::stuck) && untold_subscribers_ == 0,
        "subscribers hear of each change of state once");
  check(!is_final(state) || state == ending_.value_or(state), "a saga that is reopened ends as it did before");
  check(state != State::running || !(rolling_back_ || ending_ || cancelled_), "a rollback is never called off");

  const Value cause = summary["cause"];
  const bool backward = state == State::compensated || (state == State::compensating && ending_ != State::completed);
  if (backward && !rolling_back_) {
    check_rollback(cause);
    rolling_back_ = true;
    moment_.sights.add(*sight_names.find(text_of(cause["code"])));
  }
  if (state == State::stuck) check_stuck(cause);
  if (state == State::completed) check_completion(summary);
  if (state == State::compensated) check_compensated();
  if (is_final(state_)) moment_.sights.add(Sight::reopened);
  if (const auto sight = sight_names.find(saga::states.of(state))) moment_.sights.add(*sight);

  state_ = state;
  state_since_ = moment_.now;
  stuck_at_ = state == State::stuck ? step_names.find(text_of(cause["step"])) : std::nullopt;
  if (plan_.notify && (is_final(state) || state == State::stuck)) notices_.push_back({state, moment_.now});
  untold_subscribers_ = subscribers_;
  if (!is_final(state)) return;
  check_reruns();
  ending_ = state;
  subscribers_ = 0;
  for (Task& task : tasks_) stop_waiting(task.action, true);
}

void Account::check_rollback(Value cause) const {
  check(way_back_is_open(), "rule 5: past the point of no return, only the pivot's own `failed` starts a rollback");
  const CauseCode code = code_of(cause);
  if (code == CauseCode::cancelled) return check(cancelled_, "rule 3: a saga is cancelled only on request");
  if (code == CauseCode::deadline) {
    return check(plan_.deadline && moment_.now >= started_at_ + *plan_.deadline, "rule 3: a deadline is not cut short");
  }
  const auto step = step_names.find(text_of(cause["step"]));
  const auto is_to_blame = [&](const Task& task) {
    return task.step == step && !task.surely_counts && (!step_of(task).optional || task.oversize) &&
           has_grounds(task, code);
  };
  check(std::ranges::any_of(tasks_, is_to_blame), "rule 3: a rollback begins only for the cause that it gives");
  check(course().begun.at(*step) != never, "a step cannot fail before it has begun");
}

void Account::check_stuck(Value cause) const {
  const CauseCode code = code_of(cause);
  const auto step = step_names.find(text_of(cause["step"]));
  const auto is_to_blame = [&](const Task& task) {
    if (task.step != step) return false;
    const Step& planned = step_of(task);
    if (code == CauseCode::contradiction) return contradicted_;
    const Call& undo = task.compensation;
    const bool ran_out = undo.has_reached(planned.compensation_retry.attempts);
    if (!surely_in_flight(undo) && (code == CauseCode::failed ? undo.refused : ran_out)) return true;
    const bool unlimited = code == CauseCode::attempts_exhausted && !planned.retry.attempts && !planned.optional;
    return perhaps_past_no_return() && !rolling_back_ && !unlimited && code != CauseCode::breaker_open &&
           (!planned.optional || task.oversize) && !task.surely_counts && has_grounds(task, code);
  };
  check(std::ranges::any_of(tasks_, is_to_blame), "rule 6: a saga is stuck only for the cause that it gives");
  if (code == CauseCode::contradiction) moment_.sights.add(Sight::contradiction);
}

void Account::check_completion(Value summary) const {
  check(!rolling_back_ && !cancelled_, "rule 3: a saga that has begun to roll back does not complete");
  check(admitted_at_ != never, "rule 13: a saga does nothing until it holds its lock");
  const Course so_far = course();
  const Value output = summary["output"];
  const bool broken = plan_.output == Plan::Output::broken;
  check(output.is_nil() == broken && summary["cause"].is_nil() != broken, "a completed saga has an output or a cause");
  for (std::size_t step = 0; step < plan_.steps.size(); ++step) {
    check(so_far.finished.at(step) != never, "a saga completes only when every step has finished");
    check(broken || may_be_output(step, output[step_names.of(step)]), "rule 12: outputs arrive as they were sent");
  }
}

void Account::check_compensated() const {
  check(!contradicted_, "rule 7: a pivot's ok after its `failed` leaves the saga stuck until it is resolved");
  for (const Task& task : tasks_) {
    check(!surely_needs_undoing(task), "rule 4: a step is compensated unless it certainly had no effect");
    check(task.compensation.sendings.empty() || task.compensation.done, "rule 6: a compensation must succeed");
  }
}

void Account::check_reruns() const {
  check(std::ranges::all_of(tasks_, [](const Task& task) { return task.reruns_owed.empty(); }),
        "rule 7: a late ok makes the compensation run once more");
}

void Account::told_subscriber() {
  check(untold_subscribers_-- > 0, "subscribers hear of each change of state once");
  moment_.sights.add(Sight::subscribed);
}

void Account::shown(Value summary) {
  check(time_of(summary["started_at"]) == started_at_, "rule 10: an id names one saga");
  check(summary["state"].text() == saga::states.of(state_), "rule 1: a saga is in the state that was last announced");
  if (state_ == State::completed) check_completion(summary);
  if (state_ == State::stuck) stuck_at_ = step_names.find(text_of(summary["cause"]["step"]));
  if (const auto input = summary.find("input")) {
    check_steps(summary["steps"]);
    check(input->bytes() == input_.bytes(), "rule 12: an input arrives as it was sent");
  }
}

void Account::check_steps(Value steps) const {
  for (const Value shown : steps.elements()) {
    const std::size_t step = step_names.find(text_of(shown["name"])).value();
    const auto stands = [&](const Task& task) { return task.step == step && may_stand(task); };
    const bool has_effects = plan_.steps[step].kind == Step::Kind::action && !plan_.steps[step].read_only;
    check(!shown["in_effect"].is_nil() || !has_effects || std::ranges::none_of(tasks_, stands),
          "status shows each step that may be in effect");
  }
}

// Its refusal stands, and no attempt is left to wait for.
bool Account::surely_failed(const Task& task) const {
  const Call& action = task.action;
  const auto over = [&](const Sending* sending) { return sending->ends_by + slack < moment_.now; };
  const bool just_answered = task.cleanly_refused && action.sendings.size() == 1;
  return !step_of(task).optional && action.barred && !action.done &&
         (just_answered ||
          (std::ranges::all_of(action.sendings, over) && moment_.now > moment_.resumed_at + claim_window + slack));
}

void Account::audit() const {
  if (!moment_.complete) return;
  check(untold_subscribers_ == 0, "subscribers hear of each change of state once");
  check(!contradicted_ || state_ == State::stuck, "rule 7: a pivot's ok after its `failed` leaves the saga stuck");
  if (state_ == State::compensated) check_compensated();
  if (is_final(state_)) check_reruns();
  if (state_ != State::running) return;
  check(!cancelled_, "rule 3: cancel begins a rollback");
  check(std::ranges::none_of(tasks_, [&](const Task& task) { return surely_failed(task); }),
        "rules 3 and 6: a step's failure begins a rollback, or leaves the saga stuck");
  const bool overdue =
      plan_.deadline && moment_.now > std::max(started_at_ + *plan_.deadline, moment_.resumed_at) + slack;
  check(!overdue || perhaps_past_no_return(), "rule 3: the deadline begins a rollback");
}

}  // namespace skald::sim
