// Between workers and sagas: what workers report, and what the dispatcher asks.
#include "common/log.hpp"
#include "orchestrator/scheduler/scheduler.hpp"

namespace skald::scheduler {
namespace {

using saga::Rules;

AttemptEnding ending_by(saga::Status status) {
  static_assert(std::ranges::equal(saga::statuses.words, std::span{attempt_endings.words}.first<4>()));
  return static_cast<AttemptEnding>(status);
}

bool flies(const saga::Saga& saga, const saga::Sending& sending) {
  const saga::Task* task = saga.find(sending.address);
  return task != nullptr && task->call(sending.address.phase).awaits(sending) &&
         task->call(sending.address.phase).flying();
}

}  // namespace

const std::string* Scheduler::claim(const Flight& flight) {
  Resident* resident = residents_.find(flight.serial);
  if (resident == nullptr || resident->saga.find(flight.sending.address) == nullptr) return nullptr;
  apply(*resident, [&](Rules& rules) { rules.claim(flight.sending); });
  return &resident->saga.handler(flight.sending.address);
}

void Scheduler::receive(const Note& note, Request& request) {
  request.caller.dismiss();
  if (note.kind < Note::Kind::claim) return hear_about_lock(note);
  const std::optional<Token> token = read_stub(note.text);
  if (!token) return;
  claim(token->flight);
  if (dispatcher_.is_held(token->flight)) return;  // The worker has turned to us, and is still at it.
  if (note.kind == Note::Kind::recall) recall(token->flight);
  if (note.kind == Note::Kind::lose) lose(token->flight);
}

void Scheduler::receive(const op::Report& report, Request& request) {
  if (report.kind == op::Report::Kind::release) return acknowledge(std::move(request.caller), {});
  residents_.look_ahead(report.flight.serial);
  Resident* resident = residents_.find(report.flight.serial);
  if (resident == nullptr || resident->saga.id() != report.id) return route(report.id, std::move(request));
  act(*resident, report, std::move(request.caller));
}

void Scheduler::act(Resident& resident, const op::Report& report, Caller&& caller) {
  if (resident.saga.serial() != report.flight.serial) {
    return acknowledge(std::move(caller), refuse(Code::not_found, "the token's saga has expired"));
  }
  const saga::Sending& sending = report.flight.sending;
  if (report.kind == op::Report::Kind::extend) {
    return acknowledge(std::move(caller), apply(resident, [&](Rules& rules) { return rules.extend(sending); }));
  }
  if (flies(resident.saga, sending)) observe(resident, sending.address, ending_by(report.outcome.status));
  apply(resident, [&](Rules& rules) { rules.answer(sending, report.outcome); });
  acknowledge(std::move(caller), report.flaw ? std::unexpected{*report.flaw} : Result<>{});
}

// Workers take a receipt to cover their earlier outcomes too, and one of those may still be in the lobby.
void Scheduler::acknowledge(Caller&& caller, const Result<>& result) {
  if (result && !caller.expects_receipt()) return caller.dismiss();
  lobby_.empty() ? give({std::move(caller), result}) : lobby_.add_behind_all({std::move(caller), result});
}

void Scheduler::give(Lobby::Receipt&& receipt) {
  if (!receipt.result) return outbox_.refuse(std::move(receipt.caller), receipt.result.error());
  outbox_.reply(std::move(receipt.caller), [](MapWriter&) {});
}

void Scheduler::observe(const Resident& resident, saga::Address address, AttemptEnding ending) {
  const std::string& handler = resident.saga.handler(address);
  if (ending == AttemptEnding::error || ending == AttemptEnding::timeout || ending == AttemptEnding::lost) {
    log::saga(log::Level::warning, resident.saga.id(), "attempt {} of {} ended in doubt: {}",
              resident.saga.find(address)->call(address.phase).attempt.number, handler, attempt_endings.of(ending));
  }
  if (ending == AttemptEnding::failed && address.phase == saga::Phase::notify) {
    log::saga(log::Level::warning, resident.saga.id(), "{} refused a notification, which will not be sent again",
              handler);
  }
  dispatcher_.observe(handler, resident.saga.serial(), ending);
}

std::optional<Flight> Scheduler::send(const Place& place, Draft& command) {
  residents_.look_ahead(place.serial);
  Resident* resident = residents_.find(place.serial);
  if (resident == nullptr) return std::nullopt;
  if (service_ != Service::leased) {
    parked_.push_back(place);
    return std::nullopt;
  }
  const auto sending = apply(*resident, [&](Rules& rules) { return rules.send(place.ticket); });
  if (!sending) return std::nullopt;
  const Flight flight = write_token(token_, settings_.secret, place.serial, resident->saga.id(), *sending);
  dispatcher_.spend(commands_.write(command, resident->saga, *sending, token_));
  return flight;
}

void Scheduler::recall(const Flight& flight) {
  if (in_flight(flight)) apply(*residents_.find(flight.serial), [&](Rules& rules) { rules.recall(flight.sending); });
}

void Scheduler::lose(const Flight& flight) {
  if (!in_flight(flight)) return;
  Resident& resident = *residents_.find(flight.serial);
  observe(resident, flight.sending.address, AttemptEnding::lost);
  apply(resident, [&](Rules& rules) { rules.lose(flight.sending); });
}

void Scheduler::shed(const Place& place) {
  if (redeemable(place)) apply(*residents_.find(place.serial), [&](Rules& rules) { rules.shed(place.ticket); });
}

bool Scheduler::redeemable(const Place& place) {
  const Resident* resident = residents_.find(place.serial);
  return resident != nullptr && saga::redeemable(resident->saga, place.ticket);
}

bool Scheduler::in_flight(const Flight& flight) {
  const Resident* resident = residents_.find(flight.serial);
  return resident != nullptr && flies(resident->saga, flight.sending);
}

}  // namespace skald::scheduler
