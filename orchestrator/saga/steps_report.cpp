#include "orchestrator/saga/report.hpp"

namespace skald::saga {
namespace {

// A step with items shows the state, among theirs, that stands last here.
enum class StepState : std::uint8_t {
  skipped,
  cancelled,
  compensated,
  failed,
  completed,
  waiting,
  pending,
  running,
  retrying,
  compensating,
  stuck,
};
constexpr auto step_states = names<StepState>("skipped", "cancelled", "compensated", "failed", "completed", "waiting",
                                              "pending", "running", "retrying", "compensating", "stuck");

StepState state_of(const Saga& saga, const Task& task, bool began_the_rollback) {
  const Call& action = task.action;
  if (action.verdict == Verdict::stuck || task.compensation.verdict == Verdict::stuck) return StepState::stuck;
  if (task.compensation.open()) return StepState::compensating;
  if (action.activity == Activity::pending) return StepState::pending;
  if (action.open()) return task.reasons(Phase::action).error ? StepState::retrying : StepState::running;
  if (!action.begun()) return saga.rolling_back() ? StepState::cancelled : StepState::waiting;
  if (action.verdict == Verdict::closed && !saga.rolling_back()) return StepState::skipped;
  if (task.compensation.verdict == Verdict::ok) return StepState::compensated;
  if (action.verdict == Verdict::ok) return StepState::completed;
  return action.refused || began_the_rollback ? StepState::failed : StepState::cancelled;
}

StepState state_of(const Saga& saga, StepIndex step) {
  const StepProgress& progress = saga.progress(step);
  if (progress.stage == StepProgress::Stage::skipped) return StepState::skipped;
  if (progress.stage == StepProgress::Stage::waiting) {
    return saga.rolling_back() ? StepState::cancelled : StepState::waiting;
  }
  const bool began_the_rollback = saga.rolling_back() && saga.rollback_cause()->step == step;
  StepState shown = progress.task_count == 0 ? StepState::completed : StepState::skipped;
  for (const Task& task : saga.tasks(step)) shown = std::max(shown, state_of(saga, task, began_the_rollback));
  return shown;
}

// What of the task's action has not been undone.
Effect remaining_effect(const Task& task) {
  if (task.action.open()) return std::max(task.effect, task.action.sent ? Effect::unknown : Effect::none);
  return task.compensable && !task.owes_compensation() ? Effect::none : task.effect;
}

}  // namespace

void write_steps(Writer out, const Saga& saga) {
  const auto count = static_cast<StepIndex>(saga.definition().steps.size());
  out.list(count);
  for (StepIndex step = 0; step < count; ++step) {
    std::uint32_t attempts = 0;
    Effect effect = Effect::none;
    for (const Task& task : saga.tasks(step)) {
      attempts = std::max(attempts, task.action.attempt.number);
      effect = std::max(effect, remaining_effect(task));
    }
    MapWriter fields{out};
    fields.field("name", saga.definition().steps[step].name)
        .field("state", step_states.of(state_of(saga, step)))
        .field("attempts", attempts);
    const definition::Step& defined = saga.definition().steps[step];
    if (effect != Effect::none && defined.kind == definition::StepKind::action && !defined.read_only) {
      fields.field("in_effect", effect == Effect::done ? "certainly" : "perhaps");
    }
    if (const StepProgress& progress = saga.progress(step); progress.expanded) {
      MapWriter{fields.key("items")}
          .field("total", progress.task_count)
          .field("finished", progress.task_count - progress.tally.unfinished);
    }
  }
}

}  // namespace skald::saga
