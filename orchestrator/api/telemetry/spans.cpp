#include "orchestrator/api/telemetry/spans.hpp"

#include <array>
#include <map>
#include <span>
#include <tuple>
#include <vector>

#include <fmt/format.h>
#include <sodium/crypto_generichash.h>

#include "common/trace_parent.hpp"

namespace skald::api::telemetry {
namespace {

// Collectors refuse very large requests.
constexpr std::size_t spans_per_saga = 1'000;
constexpr std::size_t events_per_span = 128;

constexpr int internal_kind = 1;
constexpr int error_status = 2;

std::string_view word_in(Value value) { return value.text().value_or(""); }

std::string hex_digest(std::string_view seed, std::size_t digits) {
  std::array<unsigned char, TraceParent::trace_id_digits / 2> digest;
  crypto_generichash(digest.data(), digest.size(), reinterpret_cast<const unsigned char*>(seed.data()), seed.size(),
                     nullptr, 0);
  return fmt::format("{:02x}", fmt::join(digest, "")).substr(0, digits);
}

// OTLP's JSON has 64-bit numbers as text.
std::string nanoseconds(Value milliseconds) { return fmt::format("{}000000", milliseconds.integer().value_or(0)); }

class Attributes {
 public:
  // Text or a whole number; nil is left out.
  Attributes& add(std::string_view key, Value value) {
    if (const auto number = value.integer()) return add(key, "intValue", std::to_string(*number));
    return value.text() ? add(key, "stringValue", *value.text()) : *this;
  }
  Attributes& add(std::string_view key, std::string_view type, std::string_view text) {
    MapWriter{MapWriter{list_.next()}.field("key", key).key("value")}.field(type, text);
    return *this;
  }
  // These fields of `map`, each as skald.FIELD.
  Attributes& copy(Value map, std::initializer_list<std::string_view> fields) {
    for (const std::string_view field : fields) add(fmt::format("skald.{}", field), map[field]);
    return *this;
  }
  Value list() { return list_.list(); }

 private:
  ListWriter list_;
};

// The events of the history that make up one span.
using Events = std::vector<Value>;

struct Grouped {
  Events saga;
  std::vector<Events> calls;
  std::size_t events_left_out = 0;
};

Grouped group(Value history) {
  Grouped grouped;
  std::map<std::tuple<std::string_view, std::string_view, std::string_view>, std::size_t> places;
  for (const Value event : history.elements()) {
    if (event["phase"].is_nil()) {
      grouped.saga.push_back(event);
      continue;
    }
    const std::tuple call{event["step"].bytes(), event["index"].bytes(), event["phase"].bytes()};
    const std::size_t place = places.try_emplace(call, places.size()).first->second;
    if (place >= spans_per_saga) {
      ++grouped.events_left_out;
      continue;
    }
    if (place == grouped.calls.size()) grouped.calls.emplace_back();
    grouped.calls[place].push_back(event);
  }
  return grouped;
}

// What is wrong with a call as its events leave it; empty if nothing is.
std::string_view fault_of(const Events& events) {
  std::string_view fault;
  for (const Value event : events) {
    const std::string_view name = word_in(event["event"]);
    if (name == "ok" || name == "late_ok" || word_in(event["status"]) == "ok") fault = {};
    if (name == "failed" || name == "stuck" || word_in(event["status"]) == "failed") fault = name;
    if (name == "error" || (name == "closed" && fault.empty())) fault = word_in(event["code"]);
  }
  return fault;
}

void write_events(MapWriter& span, const Events& events) {
  const std::size_t kept = std::min(events.size(), events_per_span);
  if (kept < events.size()) span.field("droppedEventsCount", events.size() - kept);
  Writer list = span.key("events");
  list.list(kept);
  for (const Value event : std::span{events}.last(kept)) {
    MapWriter{list}
        .field("timeUnixNano", nanoseconds(event["at"]))
        .field("name", event["event"])
        .field("attributes", Attributes{}.copy(event, {"step", "attempt", "code", "name", "status", "state"}).list());
  }
}

struct Span {
  std::string_view trace_id;
  std::string id;
  std::string_view parent_id;
  std::string name;
  Value begin;
  Value end;
  std::string_view fault;

  void write(Writer out, Attributes& attributes, const Events& events) const {
    MapWriter fields{out};
    fields.field("traceId", trace_id).field("spanId", id).field("name", name).field("kind", internal_kind);
    if (!parent_id.empty()) fields.field("parentSpanId", parent_id);
    fields.field("startTimeUnixNano", nanoseconds(begin)).field("endTimeUnixNano", nanoseconds(end));
    fields.field("attributes", attributes.list());
    if (!fault.empty()) MapWriter{fields.key("status")}.field("code", error_status).field("message", fault);
    write_events(fields, events);
  }
};

std::optional<TraceParent> parent_of(Value status) { return read_traceparent(word_in(status["meta"]["traceparent"])); }

std::string name_of_call(Value event) {
  const std::string_view phase = word_in(event["phase"]);
  if (phase == "notify") return "notify";
  return fmt::format("{}{}", phase == "compensation" ? "compensate " : "", word_in(event["step"]));
}

}  // namespace

bool is_sampled(Value status) {
  const std::optional<TraceParent> parent = parent_of(status);
  return !parent || parent->sampled;
}

void Spans::add(Value status) {
  const std::string seed = fmt::format("{} {}", nanoseconds(status["started_at"]), word_in(status["id"]));
  const std::string own_trace_id = hex_digest(seed, TraceParent::trace_id_digits);
  const TraceParent parent = parent_of(status).value_or(TraceParent{own_trace_id});
  const Grouped grouped = group(status["history"]);

  const Span root{parent.trace_id,
                  hex_digest("saga " + seed, TraceParent::span_id_digits),
                  parent.span_id,
                  fmt::format("saga {}", word_in(status["saga"])),
                  status["started_at"],
                  status["updated_at"],
                  word_in(status["cause"]["code"])};
  Attributes attributes;
  attributes.copy(status, {"id", "saga", "version", "state"});
  if (grouped.events_left_out > 0) {
    attributes.add("skald.events_left_out", "intValue", std::to_string(grouped.events_left_out));
  }
  root.write(spans_.next(), attributes, grouped.saga);

  for (std::size_t place = 0; const Events& events : grouped.calls) {
    const Value first = events.front();
    const Span call{parent.trace_id, hex_digest(fmt::format("{} {}", place++, seed), TraceParent::span_id_digits),
                    root.id,         name_of_call(first),
                    first["at"],     events.back()["at"],
                    fault_of(events)};
    call.write(spans_.next(), Attributes{}.copy(status, {"id"}).copy(first, {"step", "index", "phase"}), events);
  }
}

std::string Spans::export_request() {
  std::string request;
  Writer resources = MapWriter{request}.key("resourceSpans");
  resources.list(1);
  MapWriter resource{resources};
  MapWriter{resource.key("resource")}.field("attributes",
                                            Attributes{}.add("service.name", "stringValue", "skald").list());
  Writer scopes = resource.key("scopeSpans");
  scopes.list(1);
  MapWriter scope{scopes};
  MapWriter{scope.key("scope")}.field("name", "skald").field("version", SKALD_VERSION);
  scope.field("spans", spans_.list());
  return request;
}

}  // namespace skald::api::telemetry
