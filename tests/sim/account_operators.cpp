// What operators may and may not do, and what that does to the facts.
#include <algorithm>

#include "tests/sim/account.hpp"

namespace skald::sim {
namespace {

Value last_resolution_in(Value history) {
  Value last;
  for (const Value event : history.elements()) {
    if (event["event"].text() == "resolve") last = event;
  }
  return last;
}

}  // namespace

void Account::cancelled(std::string_view refusal) {
  if (refusal.empty()) {
    check(ending_ != State::completed, "a completed saga cannot be cancelled");
    const auto irreversible = [&](const Task& task) { return step_of(task).irreversible() && surely_sent(task); };
    check(perhaps_rolling_back() ? rolling_back_ || way_back_is_open() : std::ranges::none_of(tasks_, irreversible),
          "rule 5: cancel is refused past the point of no return");
    cancelled_ = true;
    if (state_ == State::stuck) rolling_back_ = true;  // Otherwise a change follows.
    return;
  }
  check(refusal == "too_late" && !rolling_back_ && (ending_ || perhaps_past_no_return()),
        "rule 5: cancel is accepted before the point of no return, and during a rollback");
  moment_.sights.add(Sight::cancel_refused);
}

void Account::signalled(Value request, std::string_view refusal) {
  const std::size_t name = signal_names.find(text_of(request["name"])).value();
  const Course so_far = course();
  bool known = false, surely_wanted = false;
  for (std::size_t index = 0; const Step& step : plan_.steps) {
    const bool waits_for_it = step.kind == Step::Kind::signal && step.handler == name;
    known = known || waits_for_it;
    surely_wanted = surely_wanted || (waits_for_it && so_far.finished.at(index) == never);
    ++index;
  }
  check(known == (refusal != "bad_request"), "a signal is a bad request if, and only if, no step has it");
  Signal& signal = signals_.at(name);
  if (!refusal.empty()) {
    return check(!known || (signal.at == never && (perhaps_rolling_back() || !surely_wanted)),
                 "a signal is accepted while a step can use it, and so is its repeat");
  }
  if (signal.at != never) return;
  check(!rolling_back_ && !ending_, "a signal that can no longer be used is too late");
  signal = {moment_.now, std::string{request["data"].bytes()}};
}

void Account::retried(Value summary) {
  const bool stuck = state_ == State::stuck;
  if (stuck) moment_.sights.add(Sight::retried);
  check(summary["state"].text() != "stuck" || summary["cause"]["code"].text() != "attempts_exhausted",
        "rule 6: retry gives stuck steps fresh attempts");
  const auto retry = [&](Call& call, bool may_be_stuck) {
    if (may_be_stuck) call.barred = false;
    if (call.sendings.empty()) return;
    call.retried_at = moment_.now;
    if (call.sendings.back()->spent && !call.disturbed) call.hurried = true;
    if (may_be_stuck) call.forgiven = call.sendings.back()->attempt;
  };
  for (Task& task : tasks_) {
    retry(task.action, stuck);
    retry(task.compensation, stuck);
  }
  for (Notice& notice : notices_) retry(notice.call, false);
}

// Which call was open can hang on a timer, so the history is asked.
void Account::resolved(Value request, std::string_view refusal, Value history) {
  if (!refusal.empty()) {
    const Task* task = find_task(request);
    const auto open = [&](const Call& call) { return !call.done && !call.barred && surely_awaited(call); };
    return check(refusal != "conflict" || task == nullptr || !(open(task->action) || open(task->compensation)),
                 "an operator may resolve what is open");
  }
  const Value event = last_resolution_in(history);
  Task* task = find_task(event);
  check(task != nullptr && event["step"].text() == request["step"].text() &&
            event["message"].text() == request["reason"].text(),
        "the history records a resolve, with its reason");
  moment_.sights.add(Sight::resolved);
  const bool ok = request["status"].text() == "ok";
  const bool is_action = event["phase"].text() == "action";
  if (is_action && step_of(*task).irreversible() && perhaps_rolling_back()) {
    contradicted_ = false;
    if (rolling_back_) return;
  }
  check(!is_action || !task->surely_counts, "an operator cannot resolve what is settled");
  if (!is_action && task->compensation.done) begin_round(*task);

  Call& call = is_action ? task->action : task->compensation;
  stop_waiting(call, true);
  call.done = ok;
  call.barred = !ok;
  call.refused = call.refused || !ok;
  task->resolved = task->resolved || is_action;
  if (ok && is_action) {
    task->outputs.emplace(task->outputs.begin(), request["output"].bytes());
    task->took_effect = task->result_known = task->surely_counts = true;
    task->done_at = moment_.now;
  } else if (ok) {
    task->undone = true;
    task->reruns_owed.clear();
  }
}

void Account::subscribed(Value reply) {
  if (!is_final(state_) && reply["existing"].is_nil()) ++subscribers_;
}

}  // namespace skald::sim
