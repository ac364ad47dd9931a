// What a handler's answer means: in time, late, or repeated.
#include "orchestrator/saga/rules.hpp"

namespace skald::saga {

void Rules::answer(const Sending& sending, const Outcome& outcome) {
  const Address address = sending.address;
  if (saga_.find(address) == nullptr || call_of(address).round != sending.round) return;
  const bool current = awaited(sending);
  // An action that is stuck during a rollback is a contradiction, which only an operator can answer.
  const bool contradicted =
      address.phase == Phase::action && saga_.rolling_back() && call_of(address).verdict == Verdict::stuck;
  if (call_of(address).open() && !contradicted) {
    answer_open(sending, outcome, current);
  } else if (address.phase == Phase::action && call_of(address).begun()) {
    answer_late(sending, outcome, current);
  }
  proceed();
}

void Rules::answer_open(const Sending& sending, const Outcome& outcome, bool current) {
  const Address address = sending.address;
  const Task& task = task_of(address);
  switch (outcome.status) {
    case Status::ok: return succeed(sending, outcome, current);
    case Status::error:
      if (current) return end_in_doubt(address, Fault::error, outcome.message);
      if (address.phase == Phase::action && task.compensable && !task.has_answered(sending)) {
        write(record::LateError{address, sending.attempt});
      }
      return;
    case Status::pending:
      if (!current || !call_of(address).flying()) return;
      defer(address);
      finish_without_another_attempt(address);
      return;
    case Status::failed:
      if (task.has_answered(sending, Status::failed)) return;
      if (address.phase == Phase::action && task.effect == Effect::done && !current) return;
      write(record::Refused{address, sending.attempt, current, kept_of(outcome.message)});
      if (!call_of(address).flying()) finish_without_another_attempt(address);
  }
}

void Rules::succeed(const Sending& sending, const Outcome& outcome, bool current) {
  const Address address = sending.address;
  if (address.phase != Phase::action) {
    write(record::Succeeded{address, sending.attempt});
    return settle(address);
  }
  const Task& task = task_of(address);
  const Result<> fits = outcome.oversize ? std::unexpected{*outcome.oversize} : check_room_for(outcome.output);
  if (fits) {
    const bool overtook = !current && task.compensable && task.action.flying();
    write(record::Succeeded{address, sending.attempt, overtook, outcome.output});
    return settle(address);
  }
  if (task.has_answered(sending, Status::ok)) return;
  if (current) change(address, [](Call& call) { call.become(Activity::backoff); });
  write(record::Landed{address, sending.attempt});
  fail(address,
       {CauseCode::too_large, fmt::format("{} took effect, but {}", saga_.handler(address), fits.error().message)});
}

// The action's step is settled already.
void Rules::answer_late(const Sending& sending, const Outcome& outcome, bool current) {
  const Address address = sending.address;
  const Task& task = task_of(address);
  if (outcome.status == Status::ok) {
    const bool fits = !outcome.oversize && check_room_for(outcome.output);
    land(sending, fits ? outcome.output : Value{});
  } else if (outcome.status != Status::pending && task.compensable && !saga_.ended_ && !task.compensation_has_left() &&
             !task.has_answered(sending)) {
    write(record::LateError{address, sending.attempt});
  }
  if (current) write(record::Drained{address});
  settle(address);
}

void Rules::land(const Sending& sending, Value output) {
  const Address address = sending.address;
  const Task& task = task_of(address);
  if (step_of(address).irreversible() && saga_.rolling_back()) {
    if (task.has_answered(sending, Status::ok)) return;
    write(record::Landed{address, sending.attempt, false, output});
    const std::string message =
        fmt::format("{} answered ok after the saga had begun to roll back without it", saga_.handler(address));
    return get_stuck(address, {CauseCode::contradiction, message, address.step});
  }
  const bool stands = saga_.ending_ && !saga_.rolling_back() && task.action.verdict == Verdict::ok;
  if (!task.compensable || stands || task.has_answered(sending)) return;
  write(record::Landed{address, sending.attempt, task.compensation_has_left(), output});
  // A waiting compensation now carries this output, so it must wait for this record's commit as well.
  if (task.compensation.activity == Activity::ready) {
    change(address.in(Phase::compensation), [](Call& call) { call.become(Activity::ready); });
  }
}

}  // namespace skald::saga
