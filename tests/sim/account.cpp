// What follows from the facts of one saga.
#include "tests/sim/account.hpp"

#include <algorithm>

namespace skald::sim {
namespace {

using Kind = Step::Kind;

Value element_at(Value list, std::size_t index) {
  auto element = list.elements().begin();
  while (index-- > 0) ++element;
  return *element;
}

Fate fate_of(Value truth, Fate if_false) {
  if (!truth.boolean()) return Fate::garble;
  return *truth.boolean() ? Fate::run : if_false;
}

}  // namespace

Account::Account(const Plan& plan, Value start, Value summary, const Moment& moment,
                 const scheduler::Policies& policies)
    : plan_{plan},
      moment_{moment},
      policies_{policies},
      start_{start},
      input_{start["input"]},
      id_{text_of(summary["id"])},
      started_at_{moment.now},
      admitted_at_{plan.locks ? never : moment.now},
      state_since_{moment.now} {
  for (std::size_t step = 0; step < plan.steps.size(); ++step) add_tasks(step);
}

// `when` is asked before `require`, and a condition that does not read the item is asked of the whole step.
void Account::add_tasks(std::size_t step) {
  const Step& planned = plan_.steps[step];
  const auto ask = [&](Condition condition, std::string_view key, Value item, Fate if_false) {
    if (condition == Condition::none) return Fate::run;
    if (condition == Condition::branch) return input_["branch"].natural() == planned.branch ? Fate::run : if_false;
    return fate_of(condition == Condition::item ? item[key] : element_at(input_[key], step), if_false);
  };
  const auto add = [&](Fate fate, std::uint32_t index, Value item) {
    if (fate == Fate::run && planned.own_input) fate = ask(Condition::flag, "sound", item, Fate::run);
    tasks_.push_back({step, index, fate, item});
  };
  const bool asks_items = planned.when == Condition::item;
  Fate whole = asks_items ? Fate::run : ask(planned.when, "when", {}, Fate::skip);
  if (whole == Fate::run && !asks_items && planned.require != Condition::item) {
    whole = ask(planned.require, "require", {}, Fate::refuse);
  }
  const Value items = input_["items"];
  if (whole == Fate::run && planned.each && items.type() != Type::list) whole = Fate::garble;
  if (whole != Fate::run || !planned.each) return add(whole, 0, {});

  expanded_.set(step);
  for (std::uint32_t index = 0; const Value item : items.elements()) {
    const Fate wanted = ask(planned.when, "when", item, Fate::skip);
    add(wanted == Fate::run ? ask(planned.require, "require", item, Fate::refuse) : wanted, index++, item);
  }
}

Task* Account::find_task(Value message) {
  const auto step = step_names.find(text_of(message["step"]));
  const std::uint64_t item = message["index"].natural().value_or(0);
  const auto found = std::ranges::find_if(tasks_, [&](const Task& it) { return it.step == step && it.item == item; });
  return found == tasks_.end() ? nullptr : &*found;
}

Time Account::retired_at() const {
  const bool all_told = std::ranges::all_of(notices_, [](const Notice& notice) { return notice.call.done; });
  return is_final(state_) && all_told ? std::max(state_since_, notified_at_) : never;
}

bool Account::perhaps_past_no_return() const {
  return std::ranges::any_of(tasks_, [&](const Task& task) {
    return step_of(task).irreversible() && (task.perhaps_sent || task.resolved || !task.action.sendings.empty());
  });
}

bool Account::surely_sent(const Task& task) {
  return task.took_effect || !std::ranges::all_of(task.action.sendings, &Sending::released);
}

// Nothing that cannot be undone has surely been sent, except one pivot that has said `failed`.
bool Account::way_back_is_open() const {
  std::size_t sent = 0, refused = 0;
  for (const Task& task : tasks_) {
    if (!step_of(task).irreversible() || !surely_sent(task)) continue;
    ++sent;
    if (step_of(task).pivot && task.action.refused && !task.surely_counts) ++refused;
  }
  return sent == 0 || (sent == 1 && refused == 1);
}

// A rollback waits only for attempts in flight that it will have to compensate.
bool Account::surely_awaited(const Sending& sending) const {
  if (moment_.now >= sending.ends_from) return false;
  if (sending.phase != Phase::action || !perhaps_rolling_back()) return true;
  return !sending.perhaps_pending && step_of(*sending.task).compensation;
}

bool Account::surely_awaited(const Call& call) const {
  return std::ranges::any_of(call.sendings, [&](const Sending* sending) { return surely_awaited(*sending); });
}

bool Account::surely_in_flight(const Call& call) const {
  return std::ranges::any_of(call.sendings, [&](const Sending* sending) { return surely_in_flight(*sending); });
}

bool Account::may_stand(const Task& task) {
  if (task.undone) return false;
  std::size_t sent = 0, refused = 0;
  for (const Sending* sending : task.action.sendings) {
    sent += sending->released ? 0 : 1;
    refused += sending->said_failed ? 1 : 0;
  }
  return task.took_effect || sent > 1 || sent > refused;
}

// Whether the action can have failed for this reason.
bool Account::has_grounds(const Task& task, CauseCode code) const {
  const Step& step = step_of(task);
  switch (code) {
    case CauseCode::failed: return task.fate == Fate::refuse || (task.action.refused && !surely_in_flight(task.action));
    case CauseCode::expression: return task.fate == Fate::garble;
    case CauseCode::too_large: return task.oversize;
    case CauseCode::attempts_exhausted:
      return task.action.has_reached(step.retry.attempts.value_or(default_attempts)) && !surely_awaited(task.action);
    case CauseCode::breaker_open: {
      const auto policy = policies_.find(handlers.of(step.handler));
      return step.fail_fast && policy != policies_.end() && policy->second.breaker && !surely_awaited(task.action);
    }
    case CauseCode::timeout: {
      if (step.kind != Kind::signal || !step.timeout) return false;
      const Time begun = course().begun.at(task.step);
      return begun != never && begun + *step.timeout <= std::min(moment_.now, signals_.at(step.handler).at);
    }
    default: return false;
  }
}

// A signal's timeout is left to the caller.
bool Account::perhaps_given_up(const Task& task) const {
  using enum CauseCode;
  return step_of(task).optional && !task.surely_counts &&
         std::ranges::any_of(std::array{failed, expression, attempts_exhausted, breaker_open},
                             [&](CauseCode code) { return has_grounds(task, code); });
}

Account::Course Account::course() const {
  Course course{};
  auto task = tasks_.begin();
  for (std::size_t step = 0; step < plan_.steps.size(); ++step) {
    Time begun = admitted_at_;
    for (std::size_t earlier = 0; earlier < step; ++earlier) {
      if (plan_.steps[step].after[earlier]) begun = std::max(begun, course.finished.at(earlier));
    }
    Time finished = begun;
    for (; task != tasks_.end() && task->step == step; ++task) {
      if (begun != never) finished = std::max(finished, earliest_finish(*task, begun));
    }
    course.begun.at(step) = begun;
    course.finished.at(step) = finished <= moment_.now ? finished : never;
  }
  return course;
}

Time Account::earliest_finish(const Task& task, Time begun) const {
  const Step& step = step_of(task);
  if (task.fate == Fate::skip || (perhaps_given_up(task) && !surely_needs_undoing(task))) return begun;
  if (task.fate != Fate::run || step.kind == Kind::action) return task.done_at;
  const bool ends_by_itself = step.timeout && (step.kind == Kind::sleep || step.optional);
  return std::min({task.done_at, ends_by_itself ? begun + *step.timeout : never,
                   step.kind == Kind::signal ? signals_.at(step.handler).at : never});
}

bool Account::may_be_output(std::size_t step, Value output) const {
  const auto tasks = std::ranges::count(tasks_, step, &Task::step);
  if (expanded_[step] && (output.type() != Type::list || output.elements().size() != tasks)) return false;
  return std::ranges::all_of(tasks_, [&](const Task& task) {
    return task.step != step || may_be_output(task, expanded_[step] ? element_at(output, task.item) : output);
  });
}

bool Account::may_be_output(const Task& task, Value output) const {
  const Step& step = step_of(task);
  if (output.is_nil()) {
    if (task.fate == Fate::skip || (step.kind == Kind::sleep && !task.surely_counts)) return true;
    const bool timed_out = step.optional && !task.surely_counts && has_grounds(task, CauseCode::timeout);
    return timed_out || (perhaps_given_up(task) && !surely_needs_undoing(task));
  }
  if (!task.outputs.empty()) return output.bytes() == task.outputs.front();
  return step.kind == Kind::signal && task.fate == Fate::run && output.bytes() == signals_.at(step.handler).data;
}

}  // namespace skald::sim
