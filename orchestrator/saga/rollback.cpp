// The way back: what a failure leads to, and which compensations are due.
#include "orchestrator/saga/rules.hpp"

namespace skald::saga {

// The call will not be tried again.
void Rules::fail(Address address, const Failure& failure) {
  const Cause cause{failure.code, failure.message, address.step};
  if (address.phase == Phase::notify) return write(record::Closed{address});
  if (address.phase == Phase::compensation) return get_stuck(address, cause);
  if (saga_.rolling_back()) return close(address);

  const Step& step = step_of(address);
  const Task* task = saga_.find(address);
  const bool took_effect = task != nullptr && task->effect == Effect::done;
  if (step.optional && !took_effect) return close(address, cause);

  // A pivot is never guessed: only its own refusal, with nothing irreversible before it, reopens the way back.
  const bool pivot_refused = step.pivot && failure.code == CauseCode::failed && task != nullptr && task->action.sent &&
                             saga_.irreversible_sent_ == 1;
  if (saga_.past_no_return() && !pivot_refused) return get_stuck(address, cause);
  close(address);
  roll_back(cause);
}

void Rules::get_stuck(Address address, const Cause& cause) {
  const Call call = saga_.find(address) == nullptr ? Call{} : call_of(address);
  write(record::Stuck{address, cause, call.attempt, call.sent});
}

void Rules::close(Address address, std::optional<Cause> cause) {
  record::Closed closed{address, Effect::none, false, cause};
  if (const Task* task = saga_.find(address)) {
    const Call& action = task->action;
    const bool certainly_no_effect = !action.sent || (action.refused && !action.repeated);
    closed.effect = std::max(task->effect, certainly_no_effect ? Effect::none : Effect::unknown);
    closed.overtook = task->compensable && action.flying();
  }
  write(closed);
  settle(address);
}

void Rules::roll_back(const Cause& cause) {
  write(record::RolledBack{cause});
  for (StepIndex step = 0; saga_.tally_.active > 0 && step < saga_.steps_.size(); ++step) {
    for (std::uint32_t item = 0; item < saga_.progress(step).task_count; ++item) {
      const Task& task = task_of({step, Phase::action, item});
      const bool must_answer_first = task.compensable && task.action.flying();
      if (task.action.open() && !must_answer_first) close({step, Phase::action, item});
    }
  }
  visit_all();
}

void Rules::unwind(StepIndex step) {
  if (saga_.contradicted_) return;
  const Step& defined = saga_.definition().steps[step];
  StepProgress& progress = saga_.steps_[step];
  const auto unwound = [&](StepIndex later) { return saga_.progress(later).unwound(); };
  if (!progress.unwinding && !std::ranges::all_of(defined.followers, unwound)) return;
  progress.unwinding = true;

  while (progress.next_task < progress.task_count && has_room(step)) {
    compensate_if_owed({step, Phase::compensation, progress.next_task++});
  }
  if (!progress.unwound()) return;
  for (const StepIndex earlier : defined.after) {
    if (!saga_.progress(earlier).unwinding) visit(earlier);
  }
}

// Something of this task has ended, which may free its compensation or other steps.
void Rules::settle(Address address) {
  if (address.phase == Phase::notify) return;
  const StepProgress& step = saga_.progress(address.step);
  const Task& task = task_of(address);
  const bool its_turn_has_come =
      saga_.rolling_back() ? step.unwinding && address.item < step.next_task : task.action.verdict == Verdict::closed;
  const bool once_more = task.compensation.verdict == Verdict::ok;
  if (once_more || (its_turn_has_come && !saga_.contradicted_)) compensate_if_owed(address.in(Phase::compensation));
  visit(address.step);
}

void Rules::compensate_if_owed(Address address) {
  const Task& task = task_of(address);
  if (task.owes_compensation() && !task.active() && !task.action.flying()) write(record::Readied{address});
}

}  // namespace skald::saga
