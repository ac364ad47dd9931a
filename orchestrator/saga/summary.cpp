#include "common/limits.hpp"
#include "orchestrator/saga/report.hpp"

namespace skald::saga {
namespace {

// The first answer that `ask` gives for an open call, in the order of the steps.
template <typename Ask>
auto first_of_open_calls(const Saga& saga, Ask ask) -> decltype(ask(Address{}, Task{})) {
  for (const StepIndex step : saga.definition().order) {
    if (saga.progress(step).tally.active == 0) continue;
    for (std::uint32_t item = 0; const Task& task : saga.tasks(step)) {
      const Address address{step, task.action.open() ? Phase::action : Phase::compensation, item++};
      if (!task.active()) continue;
      if (auto answer = ask(address, task)) return answer;
    }
  }
  for (const auto& [number, notice] : saga.notices()) {
    if (auto answer = ask({0, Phase::notify, number}, notice)) return answer;
  }
  return std::nullopt;
}

std::optional<std::string_view> progress_of(const Saga& saga) {
  return first_of_open_calls(saga, [&](Address address, const Task&) -> std::optional<std::string_view> {
    const definition::Step& step = saga.definition().steps[address.step];
    const std::string& label = address.phase == Phase::action ? step.label : step.compensation_label;
    if (address.phase == Phase::notify || label.empty()) return std::nullopt;
    return label;
  });
}

std::optional<record::Stuck> why_stuck(const Saga& saga) {
  return first_of_open_calls(saga, [&](Address address, const Task& task) -> std::optional<record::Stuck> {
    if (task.call(address.phase).verdict != Verdict::stuck) return std::nullopt;
    return saga.record_at<record::Stuck>(task.reasons(address.phase).verdict);
  });
}

record::Erred last_error_of(const Saga& saga, Address address) {
  return saga.record_at<record::Erred>(saga.find(address)->reasons(address.phase).error);
}

void write_default_output(Writer out, const Saga& saga) {
  out.map(saga.definition().steps.size());
  for (StepIndex index = 0; const definition::Step& step : saga.definition().steps) {
    out.write(step.name);
    out.write(saga.output_of(index++).value_or(Value{}));
  }
}

}  // namespace

std::optional<Cause> cause_of(const Saga& saga) {
  if (saga.state() == State::stuck) return why_stuck(saga)->cause;
  return saga.state() == State::completed ? saga.ending()->cause : saga.rollback_cause();
}

std::optional<Problem> trouble_of(const Saga& saga, const Obstacle& obstacle) {
  return first_of_open_calls(saga, [&](Address address, const Task& task) -> std::optional<Problem> {
    const Call& call = task.call(address.phase);
    if (!call.under_way()) return std::nullopt;
    const auto blockage = call.activity == Activity::ready && obstacle ? obstacle(saga.handler(address)) : std::nullopt;
    if (blockage) return Problem{address, "blocked", blockage == Blockage::no_worker ? "no_worker" : "breaker_open"};
    if (!task.reasons(address.phase).error) return std::nullopt;
    return Problem{address, "retrying", faults.of(last_error_of(saga, address).fault)};
  });
}

std::optional<Problem> problem_of(const Saga& saga, const Obstacle& obstacle) {
  if (saga.state() != State::stuck) return trouble_of(saga, obstacle);
  const record::Stuck stuck = *why_stuck(saga);
  return Problem{stuck.call, "stuck", cause_codes.of(stuck.cause.code)};
}

std::string message_of(const Saga& saga, const Problem& problem) {
  const std::string& handler = saga.handler(problem.address);
  if (problem.kind == "stuck") return std::string{why_stuck(saga)->cause.message};
  if (problem.code == "no_worker") return "no worker offers " + handler;
  if (problem.code == "breaker_open") return fmt::format("the breaker of {} is open", handler);
  const record::Erred erred = last_error_of(saga, problem.address);
  return fmt::format("{}, attempt {}: {}", handler, erred.attempt.number,
                     erred.message.empty() ? "error" : erred.message);
}

std::string group_of(const Saga& saga, const Problem& problem) {
  const Address call = problem.address;
  const std::string_view step =
      call.phase == Phase::notify ? std::string_view{} : saga.definition().steps[call.step].name;
  return fmt::format("{}/{}/{}/{}/{}", problem.kind, problem.code, saga.definition().name, step, phases.of(call.phase));
}

void write_problem(MapWriter& fields, const Saga& saga, const Problem& problem) {
  const Address call = problem.address;
  fields.field("group", group_of(saga, problem)).field("kind", problem.kind).field("code", problem.code);
  fields.field("phase", phases.of(call.phase)).field("handler", saga.handler(call));
  if (call.phase == Phase::notify) return;
  fields.field("step", saga.definition().steps[call.step].name);
  if (saga.progress(call.step).expanded) fields.field("index", call.item);
}

Result<> check_default_output(const Saga& saga) {
  const std::size_t most_for_names = saga.definition().steps.size() * (limits::name_bytes + 8);
  if (saga.journal().size() + most_for_names <= limits::payload_bytes) return {};
  std::string output;
  write_default_output(Writer{output}, saga);
  if (output.size() <= limits::payload_bytes) return {};
  return refuse(Code::too_large, "the steps' outputs come to {} bytes; the limit of an output is {} MiB", output.size(),
                limits::payload_bytes / limits::mib);
}

void write_summary(MapWriter& fields, const Saga& saga, const Obstacle& obstacle) {
  const State state = saga.state();
  fields.field("id", saga.id())
      .field("saga", saga.definition().name)
      .field("version", saga.version())
      .field("state", states.of(state))
      .field("started_at", saga.started_at().time_since_epoch().count())
      .field("updated_at", saga.updated_at().time_since_epoch().count());

  if (const std::optional<Cause> cause = cause_of(saga)) {
    write_cause(fields.key("cause"), saga, *cause);
  } else if (state == State::completed && saga.definition().output) {
    fields.field("output", saga.ending()->output);
  } else if (state == State::completed) {
    write_default_output(fields.key("output"), saga);
  }
  if (saga.retired()) return;
  if (const auto progress = progress_of(saga)) fields.field("progress", *progress);
  const std::optional<Problem> trouble = trouble_of(saga, obstacle);
  if (trouble) fields.field("trouble", message_of(saga, *trouble));
  if (const auto problem = state == State::stuck ? problem_of(saga, obstacle) : trouble) {
    MapWriter details{fields.key("problem")};
    write_problem(details, saga, *problem);
  }
}

}  // namespace skald::saga
