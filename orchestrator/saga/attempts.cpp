// The life of an attempt: sending, claiming, timing out, and whether another follows.
#include <random>

#include "orchestrator/saga/rules.hpp"

namespace skald::saga {
namespace {

using definition::RetryPolicy;
using definition::StepKind;

constexpr std::uint32_t default_attempts = 10;

// Doubles up to the ceiling, then moves by up to a quarter either way, so that retries do not come in waves.
Duration backoff_after(std::uint32_t attempts, const RetryPolicy& policy, std::uint64_t seed) {
  Duration backoff = policy.backoff;
  for (; attempts > 1 && backoff > Duration{} && backoff < policy.max_backoff; --attempts) backoff *= 2;
  backoff = std::min(backoff, policy.max_backoff);
  const Duration::rep quarter = backoff.count() / 4;
  std::minstd_rand random{static_cast<std::uint32_t>(seed * 0x9e3779b97f4a7c15 >> 32)};
  return backoff + Duration{std::uniform_int_distribution{-quarter, quarter}(random)};
}

}  // namespace

// Sendings are not stored, so after a load whatever could have been sent counts as perhaps sent.
void Rules::resume() {
  for (const Address address : open_calls()) {
    const Time due = call_of(address).due;
    if (due != never) turn_.timers.push_back({address, never, due});
    change(address, [&](Call& call) {
      if (call.activity == Activity::pending) return;
      call.repeated = call.sent;
      const bool still_backing_off = call.activity == Activity::backoff && due > turn_.now && due != never;
      if (call.verdict == Verdict::stuck || (still_backing_off && call.under_way())) return;
      call.sent = true;
      call.become(Activity::unclaimed, turn_.now + claim_window);
    });
  }
  visit_all();
  proceed();
}

bool redeemable(const Saga& saga, Ticket ticket) {
  const Task* task = saga.find(ticket.address);
  if (task == nullptr) return false;
  const Call& call = task->call(ticket.address.phase);
  return call.activity == Activity::ready && call.ticket == ticket.number;
}

std::optional<Sending> Rules::send(Ticket ticket) {
  if (ticket.address.phase == Phase::action) pass_deadline();  // Its timer may be a moment behind.
  if (!redeemable(saga_, ticket)) return std::nullopt;
  Sending sending{ticket.address};
  change(ticket.address, [&](Call& call) {
    call.repeated = std::exchange(call.sent, true);
    call.attempt = {turn_.epoch, call.attempt.number + 1};
    call.ticket_in_flight = ticket.number;
    call.become(Activity::in_flight, turn_.now + saga_.timeout(ticket.address));
    sending = {ticket.address, call.attempt, call.round, !call.repeated, ticket.number};
  });
  return sending;
}

// Whether the call waits for this very sending. One from before a restart becomes the current attempt here,
// unless another has been sent in its place.
bool Rules::awaited(const Sending& sending) {
  if (saga_.find(sending.address) == nullptr) return false;
  const Call& call = call_of(sending.address);
  const bool vacant =
      call.activity == Activity::unclaimed || call.activity == Activity::ready || call.activity == Activity::backoff;
  if (vacant && sending.attempt.epoch < turn_.epoch && sending.round == call.round &&
      sending.attempt.number == call.attempt.number + 1) {
    change(sending.address, [&](Call& adopter) {
      // An epoch in between may have sent it too.
      if (!sending.first || sending.attempt.epoch + 1 != turn_.epoch) adopter.repeated = true;
      adopter.sent = true;
      adopter.attempt = sending.attempt;
      adopter.ticket_in_flight = sending.ticket;
      adopter.become(Activity::in_flight, turn_.now + saga_.timeout(sending.address));
    });
  }
  return call.awaits(sending);
}

void Rules::claim(const Sending& sending) { (void)awaited(sending); }

void Rules::recall(const Sending& sending) {
  if (!awaited(sending) || !call_of(sending.address).flying()) return;
  change(sending.address, [&](Call& call) {
    // Before a restart, it may have been handed back already and sent again.
    call.sent = call.repeated || sending.attempt.epoch != turn_.epoch;
    --call.attempt.number;
    call.become(Activity::ready);
  });
  finish_without_another_attempt(sending.address);
  proceed();
}

void Rules::lose(const Sending& sending) {
  if (!awaited(sending) || !call_of(sending.address).flying()) return;
  end_in_doubt(sending.address, Fault::lost, "its worker's connection closed");
  proceed();
}

Result<> Rules::extend(const Sending& sending) {
  const Address address = sending.address;
  if (!awaited(sending) || !call_of(address).under_way()) {
    return refuse(Code::too_late, "the attempt has timed out, or its step is settled");
  }
  if (address.phase == Phase::action && saga_.rolling_back()) return refuse(Code::too_late, "the saga is rolling back");
  if (call_of(address).activity == Activity::pending) {
    defer(address);
  } else {
    change(address, [&](Call& call) { call.due = turn_.now + saga_.timeout(address); });
  }
  return {};
}

void Rules::defer(Address address) {
  const Call& call = call_of(address);
  const Duration patience = address.phase == Phase::notify ? Step{}.pending_timeout : step_of(address).pending_timeout;
  write(record::Deferred{address, call.attempt, call.repeated, turn_.now + patience});
}

void Rules::shed(Ticket ticket) {
  if (!redeemable(saga_, ticket) || saga_.past_no_return()) return;
  fail(ticket.address,
       {CauseCode::breaker_open, fmt::format("the breaker of {} is open", saga_.handler(ticket.address))});
  proceed();
}

void Rules::expire(Address address) {
  if (saga_.find(address) == nullptr || call_of(address).due > turn_.now) return;
  const Activity activity = call_of(address).activity;
  if (activity == Activity::idle) {  // An item that was put off.
    change(address, [](Call& call) { call.due = never; });
    visit(address.step);
  } else if (activity == Activity::backoff || activity == Activity::unclaimed) {
    change(address, [](Call& call) { call.become(Activity::ready); });
    finish_without_another_attempt(address);
  } else {
    time_out(address);
  }
  proceed();
}

void Rules::time_out(Address address) {
  const StepKind kind = address.phase == Phase::action ? step_of(address).kind : StepKind::action;
  const std::string length = format_duration(saga_.timeout(address));
  if (kind == StepKind::sleep) {
    write(record::Succeeded{address});
    settle(address);
  } else if (kind == StepKind::signal) {
    fail(address,
         {CauseCode::timeout, fmt::format("the signal {} did not come in {}", step_of(address).signal, length)});
  } else if (call_of(address).activity == Activity::pending) {
    end_in_doubt(address, Fault::timeout, "still pending after its pending_timeout");
  } else {
    end_in_doubt(address, Fault::timeout, fmt::format("no answer in {}", length));
  }
}

void Rules::end_in_doubt(Address address, Fault fault, std::string_view message) {
  const Call& call = call_of(address);
  const std::string kept = kept_of(message);
  const bool wanted = !call.refused && !(address.phase == Phase::action && saga_.rolling_back());
  const std::optional<Time> next = wanted ? next_attempt_at(address) : std::nullopt;
  if (call.under_way()) write(record::Erred{address, call.attempt, fault, kept, next.value_or(never)});
  if (finish_without_another_attempt(address) || next) return;
  const std::uint32_t attempts = call.attempt.number - call.forgiven;
  fail(address,
       {CauseCode::attempts_exhausted, fmt::format("{} did not succeed in {} attempt{}: {}", saga_.handler(address),
                                                   attempts, attempts == 1 ? "" : "s", kept)});
}

// No attempt is in flight any more. Acts on whatever was waiting for that, and says whether anything was.
bool Rules::finish_without_another_attempt(Address address) {
  const Call& call = call_of(address);
  if (call.verdict == Verdict::ok || call.verdict == Verdict::closed) {
    write(record::Drained{address});
    settle(address);
  } else if (call.refused) {
    const auto refusal = saga_.record_at<record::Refused>(task_of(address).reasons(address.phase).refusal);
    fail(address, {CauseCode::failed, fmt::format("{} failed{}{}", saga_.handler(address),
                                                  refusal.message.empty() ? "" : ": ", refusal.message)});
  } else if (address.phase == Phase::action && saga_.rolling_back()) {
    close(address);
  } else {
    return false;
  }
  return true;
}

std::optional<Time> Rules::next_attempt_at(Address address) const {
  const Step& step = step_of(address);
  const RetryPolicy policy = address.phase == Phase::action         ? step.retry
                             : address.phase == Phase::compensation ? step.compensation_retry
                                                                    : RetryPolicy{};
  const bool may_give_up = address.phase == Phase::action && (step.optional || !saga_.past_no_return());
  const Call& call = call_of(address);
  const std::uint32_t spent = call.attempt.number - call.forgiven;
  if (policy.attempts ? spent >= *policy.attempts : may_give_up && spent >= default_attempts) return std::nullopt;
  const std::uint64_t seed = ((saga_.origin() + saga_.serial()) * 31 + address.packed()) * 31 + call.attempt.number;
  return turn_.now + backoff_after(spent, policy, seed);
}

}  // namespace skald::saga
