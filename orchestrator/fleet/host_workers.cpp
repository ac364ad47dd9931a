// Between the workers, which are the orchestrator's, and the sagas, whose partition may be here or elsewhere.
#include "orchestrator/fleet/host.hpp"

namespace skald::fleet {

using scheduler::Note;

void Host::receive(const scheduler::op::Hello& hello, Request& request) {
  Caller& caller = request.caller;
  if (!caller.peer()->streams()) return caller.refuse({Code::bad_request, "a worker needs a DEALER socket"});
  std::vector<scheduler::Dispatcher::Claim> claims;
  for (const Value text : hello.holding) {
    const std::optional<scheduler::Token> token = scheduler::read_token(*text.text(), commons_.settings.secret);
    if (!token) continue;
    Scheduler* scheduler = serving(partitioning_.of(token->flight.serial));
    claims.push_back({token->flight, scheduler != nullptr ? scheduler->claim(token->flight) : nullptr});
    if (scheduler == nullptr) tell_owner(Note::Kind::claim, token->flight);
  }
  dispatcher_.greet(caller.peer(), hello, claims);

  // Told this, a worker takes its claims and outcomes to another orchestrator.
  if (leaving_) return caller.refuse({Code::unavailable, "the orchestrator is stopping"});
  if (orchestrators_.size() > 1 && any(Service::lapsed) && !any(Service::leased)) {
    return caller.refuse({Code::unavailable, "the orchestrator cannot reach Redis"});
  }
  std::string reply;
  Writer list = caller.begin_reply(reply).field("endpoint", commons_.settings.endpoint).key("orchestrators");
  list.list(orchestrators_.size());
  for (const std::string& endpoint : orchestrators_) list.write(endpoint);
  caller.send(Value::trusted(reply));
}

void Host::receive(scheduler::op::Report& report, Request& request) {
  using Kind = scheduler::op::Report::Kind;
  const std::optional<scheduler::Token> token = scheduler::read_token(report.token, commons_.settings.secret);
  if (!token) return request.caller.refuse({Code::not_found, "the token is not one that this namespace gave out"});
  report.flight = token->flight;
  report.id = token->id;
  const std::shared_ptr<scheduler::Peer>& peer = request.caller.peer();
  const bool held_it = report.kind != Kind::extend && dispatcher_.free_slot(*peer, token->flight);
  if (held_it && report.kind == Kind::release) recall(token->flight);

  const Partition partition = partitioning_.of(token->flight.serial);
  // A lone scheduler keeps its receipts in order by itself, and another orchestrator asks for each.
  const bool all_go_one_way = !partitioning_.several() && serving(partition) != nullptr && anteroom_.empty() &&
                              (receipts_.empty() || !receipts_.contains(peer.get()));
  if (all_go_one_way && !request.caller.expects_receipt()) unconfirmed_.add(peer);
  if (all_go_one_way || request.passage) return route(partition, std::move(request));
  std::shared_ptr<Receipts>& receipts = receipts_[peer.get()];
  if (!receipts) receipts = std::make_shared<Receipts>(peer);
  route(partition, request.on_behalf_of(receipts->stand_in_for(std::move(request.caller))));
}

void Host::tell_owner(Note::Kind kind, const Flight& flight) {
  post(Note{kind, flight.serial, {}, stub_of(flight)}.message());
}

std::optional<Flight> Host::send(const Place& place, Draft& command) {
  Scheduler* scheduler = scheduler_of(place.serial);
  return scheduler != nullptr ? scheduler->send(place, command) : std::nullopt;
}

void Host::recall(const Flight& flight) {
  Scheduler* scheduler = serving(partitioning_.of(flight.serial));
  scheduler != nullptr ? scheduler->recall(flight) : tell_owner(Note::Kind::recall, flight);
}

void Host::lose(const Flight& flight) {
  Scheduler* scheduler = serving(partitioning_.of(flight.serial));
  scheduler != nullptr ? scheduler->lose(flight) : tell_owner(Note::Kind::lose, flight);
}

void Host::shed(const Place& place) {
  if (Scheduler* scheduler = scheduler_of(place.serial)) scheduler->shed(place);
}

bool Host::redeemable(const Place& place) {
  Scheduler* scheduler = scheduler_of(place.serial);
  return scheduler != nullptr && scheduler->redeemable(place);
}

bool Host::in_flight(const Flight& flight) {
  Scheduler* scheduler = scheduler_of(flight.serial);
  if (scheduler != nullptr) return scheduler->in_flight(flight);
  // A `hello` may have crossed the command, which must go on counting against the worker's and the handler's limits.
  return now_ < dropped_at_[partitioning_.of(flight.serial)] + saga::claim_window;
}

}  // namespace skald::fleet
