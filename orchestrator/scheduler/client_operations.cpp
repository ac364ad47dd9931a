// How requests find their saga, and the operations of clients and operators.
#include "common/invariant.hpp"
#include "common/limits.hpp"
#include "common/log.hpp"
#include "common/text.hpp"
#include "orchestrator/scheduler/scheduler.hpp"

namespace skald::scheduler {
namespace {

class NoSteps final : public definition::StepOutputs {
  [[nodiscard]] std::optional<Value> output_of(saga::StepIndex /*step*/) const override { return std::nullopt; }
};

Result<std::optional<std::string>> lock_for(const saga::Definition& definition, std::string_view id, Value input) {
  if (!definition.lock) return std::nullopt;
  std::string storage;
  const Result<Value> value = definition.lock->evaluate({id, input, NoSteps{}}, storage);
  if (!value) return refuse(value.error().code, "cannot evaluate lock: {}", value.error().message);
  std::string name{value->text().value_or("")};
  if (value->integer()) {
    name = std::to_string(*value->integer());
  } else if (value->natural()) {
    name = std::to_string(*value->natural());
  } else if (!value->text()) {
    return refuse(Code::bad_request, "cannot evaluate lock: {} is {}, not text or a whole number",
                  definition.lock->text(), describe(value->type()));
  }
  if (name.size() <= limits::name_bytes) return name;
  return refuse(Code::too_large, "the lock's name is {} bytes; the limit is {}", name.size(), limits::name_bytes);
}

}  // namespace

void Scheduler::handle(Request&& request) {
  // What workers say is kept through an outage, so that no work is done twice.
  if (service_ != Service::leased && (!carries_work_on(request.operation) || saturated())) {
    return request.caller.refuse({Code::unavailable, "the orchestrator cannot reach Redis; send it again"});
  }
  const auto receive_or_route = [&](auto& operation) {
    if constexpr (requires { this->receive(operation, request); }) {
      receive(operation, request);
    } else if constexpr (requires { operation.id; }) {
      route(operation.id, std::move(request));
    } else {
      broken_invariant("the host answers what is not about a partition");
    }
  };
  std::visit(receive_or_route, request.operation);
}

void Scheduler::route(std::string_view id, Request&& request) {
  Resident* resident = residents_.find(id);
  const bool may_skip_lobby = lobby_.empty() && room_.known(turn_.now);  // Nobody overtakes those who wait there.
  if (resident != nullptr || (may_skip_lobby && certainly_unknown(id))) return serve(resident, id, std::move(request));
  lobby_.add(id, std::move(request));
}

// When Redis is nearly full, every `start` asks it.
bool Scheduler::certainly_unknown(std::string_view id) const { return room_.ample() && !store_.may_hold(id); }

void Scheduler::fetch_if_due() {
  if (fetching_ || (lobby_.empty() && !room_.worth_asking(turn_.now))) return;
  fetching_ = true;
  store_.fetch(lobby_.ids_to_fetch([this](std::string_view id) { return !certainly_unknown(id); }));
}

void Scheduler::fetched(Fetched fetched) {
  fetching_ = false;
  room_.told(fetched.room - static_cast<std::int64_t>(outbox_.bytes()), turn_.now);
  for (std::string& journal : fetched.journals) admit(lobby_.admit(), std::move(journal));
  while (!lobby_.empty() && certainly_unknown(lobby_.next_id())) admit(lobby_.admit(), {});
}

// A finished saga is in memory just for its requests, unless one of them reopens it.
void Scheduler::admit(Lobby::Party party, std::string journal) {
  Resident* finished = nullptr;
  if (!journal.empty()) {
    finished = &residents_.add(catalog_.load(std::move(journal)));
    finished->archived_before = true;
    apply(*finished, [](saga::Rules& rules) { rules.resume(); });
  }
  for (Request& request : party.requests) serve(residents_.find(party.id), party.id, std::move(request));
  for (Lobby::Receipt& receipt : party.receipts) give(std::move(receipt));
  if (finished != nullptr) residents_.evict_if_archived(*finished, committed_);
}

void Scheduler::serve(Resident* resident, std::string_view id, Request&& request) {
  if (resident == nullptr) {
    if (const auto* first = std::get_if<op::Start>(&request.operation)) {
      return start(id, *first, std::move(request.caller));
    }
    return outbox_.refuse(std::move(request.caller),
                          {Code::not_found, fmt::format("no saga has the id {}", quote(id))});
  }
  const auto act_on_it = [&](const auto& operation) {
    if constexpr (requires { this->act(*resident, operation, std::move(request.caller)); }) {
      act(*resident, operation, std::move(request.caller));
    } else {
      broken_invariant("only requests about one saga are routed to it");
    }
  };
  std::visit(act_on_it, request.operation);
}

void Scheduler::receive(const op::Ping& /*ping*/, Request& request) {
  std::string reply;
  request.caller.begin_reply(reply).field("protocol", 1);
  request.caller.send(Value::trusted(reply));
}

void Scheduler::receive(const op::Define& define, Request& request) {
  const saga::Definition& definition = *define.compiled;
  if (!define.version && catalog_.footprint() > settings_.memory / 4 && catalog_.is_new(definition)) {
    return request.caller.refuse(
        {Code::overloaded, "definitions fill their quarter of the orchestrator's --max-memory"});
  }
  const Catalog::Added added = catalog_.add(define.compiled, define.version);
  if (added.is_new) batch_.definitions.push_back({definition.name, added.version, definition.source});
  if (added.is_new && !define.version) log::info("defined version {} of saga {}", added.version, definition.name);
  outbox_.reply(std::move(request.caller),
                [&](MapWriter& fields) { fields.field("saga", definition.name).field("version", added.version); });
}

void Scheduler::receive(op::Start& start, Request& request) {
  const Result<std::uint32_t> version = catalog_.latest(start.saga);
  if (!version) return request.caller.refuse(version.error());
  start.version = *version;
  route(start.id, std::move(request));
}

Result<> Scheduler::make_room_for(const op::Start& start) {
  constexpr std::size_t guess_at_the_rest = 512;
  const std::size_t size = start.input.bytes().size() + start.meta.bytes().size() + guess_at_the_rest;
  if (commons_.footprint + size > settings_.memory) {
    return refuse(Code::overloaded, "unfinished sagas fill the orchestrator's --max-memory; try again later");
  }
  if (!room_.take(size, turn_.now)) return refuse(Code::overloaded, "Redis is near its maxmemory; try again later");
  return {};
}

void Scheduler::start(std::string_view id, const op::Start& start, Caller&& caller) {
  const saga::Definition& definition = *catalog_.at(start.saga, start.version);
  const auto lock = make_room_for(start).and_then([&] { return lock_for(definition, id, start.input); });
  if (!lock) return caller.refuse(lock.error());

  const Serial serial = std::exchange(next_serial_, next_serial_ + settings_.partitioning.count);
  const saga::record::Started started{origin_, serial, id, start.saga, start.version, start.input, start.meta, *lock};
  Resident& resident = residents_.add(saga::Saga{definition, turn_.now, started, turn_.record});
  residents_.mark_changed(resident);
  ++resident.counts->started;
  log::saga(log::Level::debug, id, "saga {} has started", definition.name);
  subscriptions_.announce(resident.saga, {});
  timer_orders_.set({resident.saga.deadline(), serial, 0, Timer::Kind::deadline});
  if (!*lock) {
    apply(resident, [](saga::Rules& rules) { rules.start(); });
  } else if (line_up(resident)) {
    apply(resident, [](saga::Rules& rules) { rules.grant_lock(); });
  }
  show_when_settled(resident, std::move(caller), View::summary, start.wait);
}

void Scheduler::act(Resident& resident, const op::Start& start, Caller&& caller) {
  const saga::Saga& saga = resident.saga;
  const bool same_saga = saga.definition().name == start.saga;
  if (same_saga && equivalent(saga.input(), start.input)) {
    return show_when_settled(resident, std::move(caller), View::repeat, start.wait);
  }
  outbox_.refuse(std::move(caller),
                 {Code::conflict, fmt::format("the id {} is taken by a saga {}{}", quote(saga.id()),
                                              quote(saga.definition().name), same_saga ? " with another input" : "")});
}

void Scheduler::act(Resident& resident, const op::Status& status, Caller&& caller) {
  show_when_settled(resident, std::move(caller), status.history ? View::status_with_history : View::status,
                    status.wait);
}

void Scheduler::intervene(Resident& resident, std::string_view deed, Caller&& caller, auto&& input) {
  const std::size_t size_before = resident.saga.journal().size();
  const Result<> result = apply(resident, input);
  if (!result) return outbox_.refuse(std::move(caller), result.error());
  if (resident.saga.journal().size() != size_before)
    log::saga(log::Level::info, resident.saga.id(), "accepted a {}", deed);
  show(resident, std::move(caller), View::summary);
}

void Scheduler::act(Resident& resident, const op::Cancel& cancel, Caller&& caller) {
  intervene(resident, "cancel", std::move(caller), [&](saga::Rules& rules) { return rules.cancel(cancel.reason); });
}

void Scheduler::act(Resident& resident, const op::Signal& signal, Caller&& caller) {
  intervene(resident, "signal", std::move(caller),
            [&](saga::Rules& rules) { return rules.signal(signal.name, signal.data, signal.reason); });
}

void Scheduler::act(Resident& resident, const op::Retry& retry, Caller&& caller) {
  intervene(resident, "retry", std::move(caller), [&](saga::Rules& rules) {
    rules.retry(retry.reason);
    return Result<>{};
  });
}

void Scheduler::act(Resident& resident, const op::Resolve& resolve, Caller&& caller) {
  intervene(resident, "resolve", std::move(caller),
            [&](saga::Rules& rules) { return rules.resolve(resolve.resolution); });
}

void Scheduler::receive(const op::List& list, Request& request) {
  if (!list.saga.empty()) {
    if (const auto known = catalog_.latest(list.saga); !known) return request.caller.refuse(known.error());
  }
  lister_.add(std::move(request));
}

void Scheduler::receive(const op::Subscribe& subscribe, Request& request) {
  if (!subscribe.id.empty()) return route(subscribe.id, std::move(request));
  const bool existing = subscriptions_.add(subscribe.subscriber, std::nullopt);
  outbox_.reply(std::move(request.caller), [&](MapWriter& fields) {
    if (existing) fields.field("existing", true);
  });
}

void Scheduler::act(Resident& resident, const op::Subscribe& subscribe, Caller&& caller) {
  const saga::Saga& saga = resident.saga;
  const bool existing = !is_final(saga.state()) && subscriptions_.add(subscribe.subscriber, saga.serial());
  show(resident, std::move(caller), existing ? View::repeat : View::summary);
}

void Scheduler::show_when_settled(const Resident& resident, Caller&& caller, View view, Duration wait) {
  if (!must_ask_keeper(resident, view)) return show_or_wait(resident, std::move(caller), view, wait);
  ask_keeper(resident).askers.push_back({std::move(caller), view, wait});
}

void Scheduler::show_or_wait(const Resident& resident, Caller&& caller, View view, Duration wait) {
  const saga::State state = resident.saga.state();
  if (wait == no_wait || is_final(state) || state == saga::State::stuck) return show(resident, std::move(caller), view);
  waiters_.add(resident.saga.serial(), {std::move(caller), view, wait == wait_for_ever ? never : turn_.now + wait});
}

void Scheduler::show(const Resident& resident, Caller&& caller, View view) {
  const saga::Saga& saga = resident.saga;
  outbox_.reply(std::move(caller), [&](MapWriter& fields) {
    write_summary(fields, saga, obstacle_);
    if (view == View::repeat) fields.field("existing", true);
    if (!shows_status(view)) return;
    fields.field("input", saga.input());
    if (!saga.meta().is_nil()) fields.field("meta", saga.meta());
    if (const auto lock = saga.lock()) {
      MapWriter line{fields.key("lock")};
      line.field("name", *lock);
      if (const std::string_view holder = holder_for(resident); !holder.empty()) line.field("holder", holder);
    }
    write_steps(fields.key("steps"), saga);
    if (view == View::status_with_history) write_history(fields.key("history"), saga);
  });
}

}  // namespace skald::scheduler
