// What people and other services may do to a saga: cancel, signal, retry and resolve.
#include "common/text.hpp"
#include "orchestrator/saga/rules.hpp"

namespace skald::saga {
namespace {

using definition::Step;
using definition::StepKind;

// The steps whose `member` is `name`; if there are none, an error that suggests a spelling.
Result<std::vector<StepIndex>> steps_with(const Definition& definition, std::string Step::* member,
                                          std::string_view name, std::string_view noun) {
  std::vector<StepIndex> found;
  std::vector<std::string_view> known;
  for (StepIndex index = 0; const Step& step : definition.steps) {
    if (!name.empty() && step.*member == name) found.push_back(index);
    if (!(step.*member).empty()) known.emplace_back(step.*member);
    ++index;
  }
  if (!found.empty()) return found;
  return refuse(Code::bad_request, "saga {} has no {} {}{}", quote(definition.name), noun, quote(name),
                suggestion(name, known));
}

std::string with_reason(std::string_view deed, std::string_view reason) {
  return reason.empty() ? std::string{deed} : fmt::format("{}: {}", deed, reason);
}

}  // namespace

Result<> Rules::cancel(std::string_view reason) {
  if (saga_.rolling_back()) return {};
  if (saga_.ending_) return refuse(Code::too_late, "the saga has completed");
  if (saga_.past_no_return()) return refuse(Code::too_late, "the saga is past its point of no return");
  roll_back({CauseCode::cancelled, with_reason("cancelled", kept_of(reason))});
  proceed();
  return {};
}

Result<> Rules::signal(std::string_view name, Value data, std::string_view reason) {
  const auto steps = steps_with(saga_.definition(), &Step::signal, name, "signal");
  if (!steps) return pass_on(steps);
  if (saga_.signal_for(steps->front())) return {};

  const auto finished = [&](StepIndex step) { return saga_.progress(step).finished(); };
  if (saga_.rolling_back() || std::ranges::all_of(*steps, finished)) {
    return refuse(Code::too_late, "the saga no longer waits for the signal {}", quote(name));
  }
  if (auto fits = check_room_for(data); !fits) return fits;
  write(record::Signalled{steps->front(), data, kept_of(reason)});
  for (const StepIndex step : *steps) {
    if (saga_.find({step}) == nullptr || !call_of({step}).open()) continue;
    const Span verdict = task_of({step}).reasons(Phase::action).verdict;
    const bool listening =
        call_of({step}).under_way() || saga_.record_at<record::Stuck>(verdict).cause.code == CauseCode::timeout;
    if (!listening) continue;
    write(record::Succeeded{{step}});
    settle({step});
  }
  proceed();
  return {};
}

void Rules::retry(std::string_view reason) {
  for (const Address address : open_calls()) {
    const Call& call = call_of(address);
    if (call.under_way() && call.activity == Activity::backoff) {
      write(record::Retried{address, call.forgiven, kept_of(reason)});
    }
    if (call.verdict != Verdict::stuck) continue;
    const Span verdict = task_of(address).reasons(address.phase).verdict;
    const CauseCode cause = saga_.record_at<record::Stuck>(verdict).cause.code;
    // Neither a contradiction nor a step that its expressions stopped would come out differently.
    const bool never_ready = call.ticket == 0 && cause != CauseCode::timeout;
    if (cause == CauseCode::contradiction || never_ready) continue;
    write(record::Retried{address, call.attempt.number, kept_of(reason)});
    if (step_of(address).kind != StepKind::signal) continue;
    await(address);
    visit(address.step);  // The signal may have come meanwhile.
  }
  proceed();
}

Result<Address> Rules::find_open_call(const Resolution& resolution) const {
  const auto steps = steps_with(saga_.definition(), &Step::name, resolution.step, "step");
  if (!steps) return pass_on(steps);
  const StepIndex step = steps->front();
  std::uint32_t item = resolution.index.value_or(0);
  if (!resolution.index) {
    const std::int32_t open = saga_.progress(step).tally.active;
    if (open > 1)
      return refuse(Code::bad_request, "{} items of step {} are open: give an index", open, quote(resolution.step));
    const std::span<const Task> tasks = saga_.tasks(step);
    item = static_cast<std::uint32_t>(std::ranges::find_if(tasks, &Task::active) - tasks.begin());
  }
  const Task* task = saga_.find({step, Phase::action, item});
  if (task == nullptr || !task->active()) {
    return refuse(Code::conflict, "nothing is open or stuck in step {}{}", quote(resolution.step),
                  resolution.index ? fmt::format(" at index {}", item) : "");
  }
  const Phase phase = task->action.open() ? Phase::action : Phase::compensation;
  if (resolution.phase.value_or(phase) == phase) return Address{step, phase, item};
  return refuse(Code::conflict, "what is open in step {} is its {}", quote(resolution.step), phases.of(phase));
}

Result<> Rules::resolve(const Resolution& resolution) {
  const Result<Address> found = find_open_call(resolution);
  if (!found) return pass_on(found);
  const Address address = *found;
  const bool is_action = address.phase == Phase::action;
  if (auto fits = check_room_for(resolution.output); !fits) return fits;

  const std::string reason = kept_of(resolution.reason);
  write(record::Resolved{address, resolution.status, reason});
  if (is_action && saga_.rolling_back() && call_of(address).verdict == Verdict::stuck) {
    close(address);
    visit_all();
  } else if (resolution.status == Status::ok) {
    write(record::Succeeded{address, {}, false, is_action ? resolution.output : Value{}});
    settle(address);
  } else {
    // The operator's word ends the flight, but only a handler can rule out an effect.
    change(address, [](Call& call) {
      call.repeated = call.sent;
      if (call.flying()) call.become(Activity::backoff);
    });
    fail(address, {CauseCode::failed, with_reason("an operator resolved it as failed", reason)});
  }
  proceed();
  return {};
}

}  // namespace skald::saga
