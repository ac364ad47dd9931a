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
    if (dull.find(name) || (name == "id" && message.find("token")) ||
        (op != "start" && (name == "input" || name == "saga")))
      continue;
    words += fmt::format(" {}={}", name, shown(name, value));
  }
  return words;
}

}  // namespace

Tap::Entry& Tap::add(Kind kind, ConnectionId connection) {
  return entries_.emplace_back(Entry{kind, timeline_.now(), input_, connection});
}

void Tap::heard(ConnectionId from, const Request& request) { add(Kind::heard, from).request = &request; }

Tap::ReportNumber Tap::number(ConnectionId from, const Request& report) {
  reports_.push_back({&report, from});
  return static_cast<ReportNumber>(reports_.size() - 1);
}

void Tap::applied(ReportNumber report) {
  if (crashing_) return;
  add(Kind::applied, reports_[report].connection).report = report;
  applied_this_turn_.push_back(report);
}

Tap::Entry* Tap::hold(ConnectionId to) { return crashing_ ? nullptr : &add(Kind::held, to); }

void Tap::left(Entry* place, Value message, ReportNumber report) {
  if (report != 0) reports_[report].receipt = message.bytes();
  if (crashing_) return;
  if (place != nullptr) {
    report == 0 ? void(place->bytes = message.bytes()) : void(place->kind = Kind::receipt);
  } else if (message.find("state")) {
    note("a summary leaves at once", [](Ledger&) { check(false, "rule 1: a summary waits for its commit"); });
  }
}

void Tap::sent(ConnectionId to, Value command) { add(Kind::command, to).bytes = command.bytes(); }

void Tap::note(std::string words, std::function<void(Ledger&)> entry) {
  Entry& added = add(Kind::note, 0);
  added.bytes = std::move(words);
  added.act = std::move(entry);
}

void Tap::end_turn(std::uint64_t last_batch) {
  for (const ReportNumber report : applied_this_turn_) reports_[report].batch = last_batch;
  applied_this_turn_.clear();
  drain();
}

void Tap::begin_crash(std::uint64_t stored) {
  crashing_ = true;
  for (Entry& entry : entries_) {
    const bool lost = entry.kind == Kind::applied ? reports_[entry.report].batch > stored : !known(entry);
    if (lost) entry.kind = Kind::lost;
  }
}

void Tap::end_crash() {
  crashing_ = false;
  note("the orchestrator crashes", [](Ledger& ledger) { ledger.crashed(); });
  drain();
  check(entries_.empty(), "every request is answered");
}

bool Tap::known(const Entry& entry) const {
  if (entry.kind == Kind::applied) return !reports_[entry.report].receipt.empty();
  return entry.kind != Kind::held || !entry.bytes.empty();
}

void Tap::drain() {
  for (; !entries_.empty() && known(entries_.front()); entries_.pop_front()) {
    Entry& entry = entries_.front();
    const bool may_be_the_cause =
        entry.kind == Kind::held || entry.kind == Kind::applied || entry.kind == Kind::receipt;
    if (!consequences_.empty() && (consequences_.back().input != entry.input || !may_be_the_cause)) tell_consequences();
    digest_ = digest_ * 31 + std::hash<std::string>{}(entry.bytes) + entry.at.time_since_epoch().count();
    ledger_.pass_to(entry.at);
    tell(entry);
  }
  if (entries_.empty()) tell_consequences();
}

void Tap::tell(Entry& entry) {
  switch (entry.kind) {
    case Kind::held: return tell_held(entry);
    case Kind::applied:
      return tell_reply(entry, *reports_[entry.report].request, Value::trusted(reports_[entry.report].receipt));
    case Kind::receipt: return;
    case Kind::lost: return ledger_.something_was_lost();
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
  const bool waited = reply["ok"].boolean() == true && !entry.request->message()["wait"].is_nil();
  if (reply["op"].text() == "change" || waited) return consequences_.push_back(std::move(entry));
  tell_reply(entry, *entry.request, reply);
}

void Tap::tell_reply(const Entry& entry, const Request& request, Value reply) {
  trace(entry, "->", request.message());
  // A `resolve` comes in one batch with a request for the history, so their replies leave together.
  Value history;
  if (request.message()["op"].text() == "resolve") {
    const auto next = std::ranges::find(entries_.begin() + 1, entries_.end(), Kind::held, &Entry::kind);
    if (next != entries_.end()) history = next->message()["history"];
  }
  ledger_.replied(entry.connection, request, reply, history);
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
