#include "worker/outbox/relay.hpp"

#include <unordered_map>

#include "common/json.hpp"

namespace skald::outbox {
namespace {

// What a kind of row becomes on the wire: its operation, and the fields that take its `name` and `payload`.
struct Kind {
  std::string_view op;
  std::string_view name;
  std::string_view payload;
};
constexpr std::array kinds{Kind{"start", "saga", "input"}, Kind{"signal", "name", "data"}};

// Nothing if the row is for a later version of the relay.
const Kind* kind_of(const Row& row) {
  const auto* found = std::ranges::find(kinds, row.kind, &Kind::op);
  return found != kinds.end() && row.format == known_format ? found : nullptr;
}

}  // namespace

Result<bool> Relay::turn() {
  if (!table_.poll()) return false;
  // A lease puts its rows in doubt, so none is taken during an outage.
  if (const auto ready = consult_orchestrator(); !ready) return pass_on(ready);
  const std::optional<Stamp> now = table_.poll();
  const auto [rows, oversize] = now ? table_.lease(*now, lease_) : Batch{};
  tally_.parked += oversize;
  if (rows.empty()) return oversize > 0;

  std::vector<std::int64_t> delivered;
  std::vector<Setback> setbacks;
  Result<bool> verdict = true;
  for (auto row = rows.begin(); const Result<>& answer : deliver(rows, *now)) {
    if (answer) {
      delivered.push_back(row->seq);
    } else {
      setbacks.push_back(set_back(*row, answer.error(), *now));
      const Code code = answer.error().code;
      if (code == Code::overloaded || code == Code::unavailable) verdict = pass_on(answer);
    }
    ++row;
  }
  table_.finish(delivered, setbacks);
  tally_.delivered += delivered.size();
  return verdict;
}

// Before every batch, since a restart may have shortened the retention.
Result<> Relay::consult_orchestrator() {
  if (const auto ready = exchange_.await(exchange_.post({"ping"})); !ready) return pass_on(ready);
  return exchange_.await(exchange_.post({"health"})).transform([this](const std::string& health) {
    retention_ = Duration{Value::trusted(health)["retention_ms"].integer().value_or(0)};
  });
}

std::vector<Result<>> Relay::deliver(const std::vector<Row>& rows, Stamp now) {
  std::vector<Result<>> answers(rows.size());
  std::unordered_map<client::Ref, std::size_t> places;
  for (std::size_t place = 0; place < rows.size(); ++place) {
    const Sending sending = send(rows[place], now);
    if (!sending) answers[place] = pass_on(sending);
    if (sending && *sending) places.emplace(**sending, place);
  }
  while (!places.empty()) {
    const client::Answer answer = exchange_.next(until_settled).value();
    const auto place = places.extract(answer.ref);
    if (place && !answer.message) answers[place.mapped()] = pass_on(answer.message);
  }
  return answers;
}

Relay::Sending Relay::send(const Row& row, Stamp now) {
  const Kind* kind = kind_of(row);
  if (row.kind == "event") return refuse(Code::bad_request, "an event needs a relay that has --redis");
  if (kind == nullptr) {
    return refuse(Code::bad_request, "this relay knows the kinds start and signal in format {}, not {} in format {}",
                  known_format, quote(row.kind), row.format);
  }
  const auto payload = msgpack_of(row.payload, "payload");
  const auto meta = msgpack_of(row.meta, "meta");
  if (!payload || !meta) return pass_on(payload ? meta : payload);

  if (row.sent_at != now && row.sent_at <= now + (lease_ - retention_).count()) {
    const auto status = saga_first_sent_to(row);
    if (!status) return pass_on(status);
    // Not `start` again, since the saga could expire on the way.
    const Value saga = Value::trusted(*status);
    if (kind->op == "start") {
      if (saga["saga"].text() == row.name && equivalent(saga["input"], Value::trusted(*payload))) return std::nullopt;
      return refuse(Code::conflict, "the id {} is taken by another saga", quote(row.id));
    }
  }
  const auto fields = [&](MapWriter& message) {
    message.field("id", row.id).field(kind->name, row.name);
    message.field(kind->payload, Value::trusted(*payload)).field("meta", Value::trusted(*meta));
  };
  return exchange_.post({kind->op, fields});
}

// For a row that was perhaps sent so long ago that its saga may have ended and expired, and its id been used again.
Result<std::string> Relay::saga_first_sent_to(const Row& row) {
  auto status = exchange_.await(exchange_.post({"status", [&](MapWriter& ask) { ask.field("id", row.id); }}));
  const bool gone = status ? Value::trusted(*status)["started_at"].integer() >= row.sent_at + retention_.count()
                           : status.error().code == Code::not_found;
  if (!gone) return status;
  return refuse(Code::too_late,
                "it was perhaps sent over {} ago, and its saga is gone; delete the row if it took effect, or else set "
                "sent_at to NULL and due_at to 0",
                format_duration(retention_));
}

Setback Relay::set_back(const Row& row, const Error& error, Stamp now) {
  Setback setback{.row = &row,
                  .error = printable(fmt::format("{}: {}", name_of(error.code), error.message)),
                  .in_doubt = row.sent_at != now || error.code == Code::unavailable};
  if (may_yet_succeed(row, error.code, now)) setback.due_at = now + backoff(row.attempts).count();
  tally_.count(setback, error.code);
  return setback;
}

bool Relay::may_yet_succeed(const Row& row, Code code, Stamp now) const {
  if (kind_of(row) == nullptr) return true;
  switch (code) {
    case Code::unknown_saga:
    case Code::forbidden:
    case Code::overloaded:
    case Code::unavailable: return true;
    // A signal may be ahead of its start, which is in this outbox or comes from elsewhere.
    case Code::not_found: return row.created_at > now - retention_.count() || table_.holds_start_of(row.id);
    default: return false;
  }
}

}  // namespace skald::outbox
