#include "orchestrator/scheduler/requests.hpp"

#include "common/invariant.hpp"
#include "common/limits.hpp"
#include "orchestrator/scheduler/fields.hpp"

namespace skald::scheduler {
namespace {

using saga::Status;

// clang-format off
enum class Op : std::uint8_t {
  outcome, start, hello, status, extend, release, ping, define, list, cancel, signal, retry, resolve, subscribe,
  unsubscribe, definitions, definition, stats, troubles, health,
};
constexpr auto ops = names<Op>(
  "outcome", "start", "hello", "status", "extend", "release", "ping", "define", "list", "cancel", "signal", "retry",
  "resolve", "subscribe", "unsubscribe", "definitions", "definition", "stats", "troubles", "health");
// clang-format on

constexpr auto verdicts = names<Status>("ok", "failed");
constexpr std::uint32_t default_page = 100;

std::string_view id(Fields& fields) { return fields.name(Key::id, Need::required); }
std::string_view token(Fields& fields) { return fields.text(Key::token, Need::required); }
std::string_view reason(Fields& fields) { return fields.text(Key::reason, Need::optional); }
bool is_local(Fields& fields) { return fields.flag(Key::local).value_or(false); }

// A handler that says `ok` has had its effect, so a bad output cannot simply be refused.
op::Report read_outcome(Fields& fields) {
  op::Report read{op::Report::Kind::outcome, token(fields)};
  saga::Outcome& outcome = read.outcome;
  outcome.status = fields.choice(Key::status, Need::required, saga::statuses).value_or(Status::error);
  outcome.message = fields.text(Key::message, Need::optional);
  if (outcome.status != Status::ok) return read;
  const Result<> checked = check_payload(fields[Key::output], "its output");
  if (checked) {
    outcome.output = fields[Key::output];
    return read;
  }
  read.flaw = checked.error();
  if (checked.error().code == Code::too_large) {
    outcome.oversize = checked.error();
  } else {
    outcome = {Status::error, {}, "its output holds text that is not UTF-8"};
  }
  return read;
}

op::Hello read_hello(Fields& fields) {
  const op::Hello hello{fields.name(Key::name, Need::optional), fields.list_of_texts(Key::handlers, Need::required),
                        fields.count(Key::capacity).value_or(1),
                        fields.list_of_texts(Key::holding, Need::optional).elements()};
  fields.payload(Key::handlers);  // Operators are shown these names.
  for (const Value handler : hello.handlers.elements()) {
    if (handler.text().value_or("").size() <= limits::name_bytes) continue;
    fields.complain(
        {Code::too_large, fmt::format("a handler's name is over the limit of {} bytes", limits::name_bytes)});
  }
  return hello;
}

op::List read_list(Fields& fields) {
  const std::size_t limit = fields.count(Key::limit).value_or(default_page);
  if (limit == 0) fields.complain({Code::bad_request, "'limit' must be 1 or more"});
  return {fields.name(Key::saga, Need::optional),
          fields.choice(Key::state, Need::optional, saga::states),
          fields.flag(Key::troubled),
          std::min(limit, limits::page_sagas),
          fields.text(Key::cursor, Need::optional),
          fields.text(Key::group, Need::optional),
          fields.name(Key::search, Need::optional)};
}

op::Resolve read_resolve(Fields& fields) {
  return {id(fields),
          {fields.name(Key::step, Need::required), fields.count(Key::index),
           fields.choice(Key::status, Need::required, verdicts).value_or(Status::ok), fields.payload(Key::output),
           reason(fields), fields.choice(Key::phase, Need::optional, saga::phases)}};
}

Result<Operation> read_operation(Op op, Fields& fields) {
  switch (op) {
    case Op::outcome: return read_outcome(fields);
    case Op::start:
      return op::Start{fields.name(Key::saga, Need::required), fields.name(Key::id, Need::optional),
                       fields.payload(Key::input), fields.map_of_texts(Key::meta), fields.wait()};
    case Op::hello: return read_hello(fields);
    case Op::status: return op::Status{id(fields), fields.wait(), fields.flag(Key::history).value_or(false)};
    case Op::extend: return op::Report{op::Report::Kind::extend, token(fields)};
    case Op::release: return op::Report{op::Report::Kind::release, token(fields)};
    case Op::ping: return op::Ping{};
    case Op::define: return op::Define{fields.text(Key::source, Need::required)};
    case Op::list: return read_list(fields);
    case Op::cancel: return op::Cancel{id(fields), reason(fields)};
    case Op::signal:
      return op::Signal{id(fields), fields.name(Key::name, Need::required), fields.payload(Key::data), reason(fields)};
    case Op::retry: return op::Retry{id(fields), reason(fields)};
    case Op::resolve: return read_resolve(fields);
    case Op::subscribe: return op::Subscribe{fields.name(Key::id, Need::optional), is_local(fields)};
    case Op::unsubscribe: return op::Unsubscribe{};
    case Op::definitions: return op::Definitions{};
    case Op::definition: return op::Definition{fields.name(Key::saga, Need::required), fields.count(Key::version)};
    case Op::stats: return op::Stats{is_local(fields)};
    case Op::troubles: return op::Troubles{};
    case Op::health: return op::Health{};
  }
  broken_invariant("every op has a reader");
}

}  // namespace

Message read_message(Value message) {
  std::string_view bytes = message.bytes();
  return take_message(bytes);
}

Message take_message(std::string_view& messages) {
  Fields fields{messages};
  const Value ref = fields.payload(Key::ref);
  const bool is_relay = fields[Key::op].text() == "relay";
  Message message{fields.message(), ref,
                  is_relay ? Result<Operation>{op::Relay{}}
                           : read_operation(fields.choice(Key::op, Need::required, ops).value_or(Op::ping), fields)};
  if (fields.fault() && !is_relay) message.operation = std::unexpected{*fields.fault()};
  return message;
}

}  // namespace skald::scheduler
