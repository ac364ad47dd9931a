#include "tests/sim/tap.hpp"

#include <algorithm>
#include <cstdio>

#include "common/json.hpp"
#include "common/text.hpp"

namespace skald::sim {
namespace {

// A token is shown by its first characters and its last part, which is the saga's id.
std::string shown(std::string_view key, Value value) {
  constexpr std::size_t longest = 600;
  const std::string_view text = text_of(value);
  if (key == "token") return fmt::format("{}@{}", text.substr(0, 4), text.substr(text.rfind('.') + 1));
  if (key == "source") return fmt::format("\n{}", text);
  if (key == "holding") {
    std::string tokens;
    for (const Value token : value.elements()) tokens += shown("token", token) + ' ';
    return fmt::format("[ {}]", tokens);
  }
  return value.text() ? std::string{text} : shortened(to_json(value).value_or("(too deep)"), longest);
}

std::string described(Value message) {
  constexpr auto dull = names<int>("op", "ref", "ok", "meta", "history", "steps", "sagas", "started_at", "updated_at",
                                   "key", "problem", "action_key", "timeout_ms");
  const std::string_view op = text_of(message["op"]);
  std::string words{op.empty() ? "reply" : op};
  for (const auto& [key, value] : message.entries()) {
    const std::string_view name = text_of(key);
    if (dull.find(name) || (op != "start" && (name == "input" || name == "saga"))) continue;
    words += fmt::format(" {}={}", name, shown(name, value));
  }
  return words;
}

}  // namespace

Tap::Entry& Tap::add(Kind kind, ConnectionId connection) {
  return entries_.emplace_back(Entry{kind, timeline_.now(), input_, connection});
}

void Tap::heard(ConnectionId from, const Request& request) { add(Kind::heard, from).request = &request; }

std::string& Tap::hold(ConnectionId to) { return add(Kind::held, to).bytes; }

void Tap::sent(ConnectionId to, Value command) { add(Kind::command, to).bytes = command.bytes(); }

void Tap::note(std::string words, std::function<void(Ledger&)> entry) {
  Entry& added = add(Kind::note, 0);
  added.bytes = std::move(words);
  added.act = std::move(entry);
}

void Tap::drain(bool crashed) {
  for (; !entries_.empty(); entries_.pop_front()) {
    Entry& entry = entries_.front();
    const bool unsent = entry.kind == Kind::held && entry.bytes.empty();
    if (unsent && !crashed) break;
    const bool same_input = !consequences_.empty() && consequences_.back().input == entry.input;
    if (!same_input || entry.kind != Kind::held || unsent) tell_consequences();
    digest_ = digest_ * 31 + std::hash<std::string>{}(entry.bytes) + entry.at.time_since_epoch().count();
    ledger_.pass_to(entry.at);
    unsent ? ledger_.something_was_lost() : tell(entry);
  }
  tell_consequences();
}

void Tap::tell(Entry& entry) {
  switch (entry.kind) {
    case Kind::held: return tell_held(entry);
    case Kind::heard:
      if (tracing_ && entry.request->message()["op"].text() == "hello") trace(entry, "->", entry.request->message());
      return ledger_.heard(entry.connection, entry.request->message());
    case Kind::command: trace(entry, "<-", entry.message()); return ledger_.sent(entry.connection, entry.message());
    case Kind::note:
      if (tracing_ && !entry.bytes.empty()) fmt::print("{:>7} ms  *** {}\n", (entry.at - dawn).count(), entry.bytes);
      if (entry.act) entry.act(ledger_);
  }
}

void Tap::tell_held(Entry& entry) {
  const Value reply = entry.message();
  entry.request = &requests_.at(reply["ref"].natural().value());
  const Request& request = *entry.request;
  const bool waited = reply["ok"].boolean() == true && !request.message()["wait"].is_nil();
  if (reply["op"].text() == "change" || waited) return consequences_.push_back(std::move(entry));

  trace(entry, "->", request.message());
  // A `resolve` comes in one batch with a request for the history, so their replies leave together.
  const bool resolves = request.message()["op"].text() == "resolve";
  ledger_.replied(entry.connection, request, reply, resolves ? entries_.at(1).message()["history"] : Value{});
  tell_consequences();
  if (reply.entries().size() > 2) trace(entry, "<-", reply);
  ledger_.shown(request, reply);
}

void Tap::tell_consequences() {
  for (const Entry& entry : consequences_) {
    const Value message = entry.message();
    trace(entry, "<-", message);
    message["op"].is_nil() ? ledger_.shown(*entry.request, message)
                           : ledger_.changed(message, message["ref"].natural() == observer_ref);
  }
  consequences_.clear();
}

void Tap::trace(const Entry& entry, std::string_view arrow, Value message) const {
  if (!tracing_) return;
  fmt::print("{:>7} ms  #{:<3} {} {}\n", (entry.at - dawn).count(), entry.connection, arrow, described(message));
}

}  // namespace skald::sim
