// The way forward: which steps begin, and when the saga ends.
#include "common/limits.hpp"
#include "orchestrator/saga/report.hpp"
#include "orchestrator/saga/rules.hpp"

namespace skald::saga {
namespace {

using definition::StepKind;
using Stage = StepProgress::Stage;

Result<bool> as_condition(const Result<Value>& value) {
  if (!value) return pass_on(value);
  if (const auto truth = value->boolean()) return *truth;
  return refuse(Code::bad_request, "it is {}, not true or false", describe(value->type()));
}

Result<Value> as_items(const Result<Value>& value, std::size_t items_so_far) {
  if (!value) return value;
  if (value->type() != Type::list) return refuse(Code::bad_request, "it is {}, not a list", describe(value->type()));
  const std::size_t count = value->elements().size();
  if (count > limits::each_items) {
    return refuse(Code::too_large, "it has {} items; the limit is {}", count, limits::each_items);
  }
  if (items_so_far + count > limits::saga_items) {
    return refuse(Code::too_large, "the limit of items in one saga is {}", limits::saga_items);
  }
  return value;
}

CauseCode cause_code_for(const Error& error) {
  return error.code == Code::too_large ? CauseCode::too_large : CauseCode::expression;
}

}  // namespace

void Rules::start() {
  for (const StepIndex step : saga_.definition().order) {
    if (saga_.definition().steps[step].after.empty()) visit(step);
  }
  proceed();
}

void Rules::grant_lock() {
  if (saga_.admitted()) return;
  write(record::Locked{});
  start();
}

void Rules::go_on() {
  if (saga_.rolling_back()) return;
  for (const StepIndex step : saga_.definition().order) {
    if (saga_.progress(step).stage == Stage::waiting) visit(step);
  }
  proceed();
}

void Rules::pass_deadline() {
  if (saga_.deadline() > turn_.now) return;
  const std::string message = fmt::format("the deadline of {} passed", format_duration(*saga_.definition().deadline));
  roll_back({CauseCode::deadline, message});
  proceed();
}

// Every input ends here: it follows the consequences through the graph.
void Rules::proceed() {
  const Tally& tally = saga_.tally_;
  if (tally.stuck == 0) was_stuck_ = false;  // The steps that were freed may get it stuck anew.
  std::vector<StepIndex>& steps = turn_.steps_to_visit;
  for (std::size_t next = 0; next < steps.size(); ++next) {  // NOLINT(modernize-loop-convert): visits add more.
    saga_.rolling_back() ? unwind(steps[next]) : advance(steps[next]);
  }
  steps.clear();

  const bool all_done = saga_.rolling_back() ? tally.unclear == 0 : saga_.steps_waiting_ + tally.unfinished == 0;
  if (all_done && !saga_.ended_) end();
  if (tally.stuck == 0 || std::exchange(was_stuck_, true)) return;
  turn_.got_stuck = true;
  notify();
}

void Rules::visit_all() {
  const std::vector<StepIndex>& order = saga_.definition().order;
  for (StepProgress& step : saga_.steps_) step.next_task = 0;
  if (saga_.rolling_back()) {
    std::ranges::reverse_copy(order, std::back_inserter(turn_.steps_to_visit));
  } else {
    std::ranges::copy(order, std::back_inserter(turn_.steps_to_visit));
  }
}

void Rules::advance(StepIndex step) {
  const Step& defined = saga_.definition().steps[step];
  StepProgress& progress = saga_.steps_[step];
  if (progress.stage == Stage::waiting) {
    const auto finished = [&](StepIndex earlier) { return saga_.progress(earlier).finished(); };
    if (!saga_.admitted() || !std::ranges::all_of(defined.after, finished)) return;
    if (needs_a_break()) {
      turn_.steps_put_off = true;
      return;
    }
    begin_step(step);
  }
  if (progress.expanded) begin_items(step);
  if (!progress.finished()) return;
  if (progress.expanded) saga_.forget_memo(step);
  for (const StepIndex follower : defined.followers) {
    if (saga_.progress(follower).stage == Stage::waiting) visit(follower);
  }
}

void Rules::begin_items(StepIndex step) {
  StepProgress& progress = saga_.steps_[step];
  while (progress.next_task < progress.task_count && !saga_.rolling_back() && has_room(step)) {
    const Address address{step, Phase::action, progress.next_task};
    const bool begun = call_of(address).begun();
    if (!begun && put_off(address)) return;
    ++progress.next_task;
    if (!begun && passes_conditions(address, true)) begin_task(address);
  }
}

// An expression may be costly for every step or item. So that other sagas go on, the next then waits for a later turn.
bool Rules::needs_a_break() const { return turn_.workspace.work >= limits::work_bytes_per_input; }

bool Rules::put_off(Address item) {
  if (needs_a_break()) change(item, [&](Call& call) { call.due = std::min(call.due, turn_.now); });
  return call_of(item).due != never;
}

void Rules::begin_step(StepIndex step) {
  if (!passes_conditions({step}, false)) return;
  step_of({step}).each ? expand(step) : begin_task({step});
}

// A condition that reads the item is asked of each item; any other, of the step as a whole.
bool Rules::passes_conditions(Address address, bool per_item) {
  const Step& step = step_of(address);
  const auto holds = [&](const definition::Expression& condition, std::string_view key) {
    Result<bool> truth = as_condition(saga_.evaluate(condition, address, turn_.workspace));
    if (!truth) fail_to_evaluate(address, key, truth.error());
    return truth;
  };
  const bool when_per_item = step.when && step.when->depends_on_item();
  if (step.when && when_per_item == per_item) {
    const Result<bool> wanted = holds(*step.when, "when");
    if (wanted == false) per_item ? write(record::Closed{address}) : write(record::Skipped{address.step});
    if (wanted != true) return false;
  }
  if (step.require && (when_per_item || step.require->depends_on_item()) == per_item) {
    const Result<bool> allowed = holds(*step.require, "require");
    if (allowed == false) fail(address, {CauseCode::failed, fmt::format("require is false: {}", step.require->text())});
    if (allowed != true) return false;
  }
  return true;
}

void Rules::fail_to_evaluate(Address address, std::string_view key, const Error& error) {
  fail(address, {cause_code_for(error), fmt::format("cannot evaluate {}: {}", key, error.message)});
}

void Rules::expand(StepIndex step) {
  const auto items = as_items(saga_.evaluate(*step_of({step}).each, {}, turn_.workspace), saga_.tasks_.size());
  const auto fits = items.and_then([&](Value list) { return check_room_for(list); });
  if (!fits) return fail_to_evaluate({step}, "each", fits.error());
  write(record::Expanded{step, *items});
}

void Rules::begin_task(Address address) {
  if (step_of(address).kind != StepKind::action) return await(address);
  // Tried now, so that a step that can never be sent does not count as perhaps sent after a restart.
  const Result<Value> input = saga_.input_of(address, turn_.workspace);
  if (!input) return fail_to_evaluate(address, "input", input.error());
  write(record::Readied{address});
}

void Rules::await(Address address) {
  const Step& step = step_of(address);
  if (step.kind == StepKind::signal && saga_.signal_for(address.step)) return write(record::Succeeded{address});
  write(record::Waiting{address, step.timeout ? turn_.now + *step.timeout : never});
}

void Rules::end() {
  if (saga_.troubled_before_) {  // Only then can an overtaken attempt be left in flight.
    for (const Address address : open_calls()) {
      if (address.phase == Phase::action) write(record::Drained{address});
    }
  }
  Result<Value> output;
  if (const auto& expression = saga_.definition().output; !saga_.rolling_back()) {
    output = expression ? saga_.evaluate(*expression, {}, turn_.workspace)
                        : check_default_output(saga_).transform([] { return Value{}; });
  }
  const State state = saga_.rolling_back() ? State::compensated : State::completed;
  if (output) {
    write(record::Ended{state, *output});
  } else {
    const std::string message = fmt::format("cannot evaluate output: {}", output.error().message);
    write(record::Ended{state, {}, Cause{cause_code_for(output.error()), message}});
  }
  notify();
}

void Rules::notify() {
  if (saga_.definition().notify.empty()) return;
  std::string summary;
  MapWriter fields{summary};
  write_summary(fields, saga_, {});
  write(record::Notified{{0, Phase::notify, saga_.notices_made_}, Value::trusted(summary)});
}

}  // namespace skald::saga
