#include "events/reports.hpp"

#include <algorithm>
#include <set>

#include "common/text.hpp"
#include "common/writer.hpp"

namespace skald::events {
namespace {

enum class Payloads : bool { without, with };

std::int64_t unix_ms(Time time) { return time.time_since_epoch().count(); }

void field_if_set(MapWriter& map, std::string_view name, std::string_view text) {
  if (!text.empty()) map.field(name, text);
}

// A list of maps, which `write` fills.
template <typename Row, typename Write>
void list_field(MapWriter& map, std::string_view name, const std::vector<Row>& rows, const Write& write) {
  Writer out = map.key(name);
  out.list(rows.size());
  for (const Row& row : rows) {
    MapWriter entry{out};
    write(entry, row);
  }
}

void write_event(MapWriter& map, const Event& event, Payloads payloads) {
  map.field("type", event.type).field("flow", event.flow).field("id", event.id).field("hops", event.hops);
  field_if_set(map, "cause", event.cause);
  field_if_set(map, "source", event.source);
  if (payloads == Payloads::without) return;
  if (!event.meta.is_nil()) map.field("meta", event.meta);
  if (!event.data.is_nil()) map.field("data", event.data);
}

void write_handling(MapWriter& map, const Handling& handling) {
  map.field("subscriber", handling.subscriber).field("state", Handling::states.of(handling.state));
  list_field(map, "notes", handling.notes, [](MapWriter& entry, const Handling::Note& note) {
    entry.field("at", unix_ms(note.at)).field("kind", Handling::Note::kinds.of(note.kind));
    field_if_set(entry, "message", note.message);
  });
}

void write_traced(MapWriter& map, const Traced& traced) {
  map.field("at", unix_ms(traced.at)).field("final", traced.final).field("repeats", traced.repeats);
  write_event(map, *traced.event, Payloads::with);
  list_field(map, "handlings", traced.handlings, write_handling);
}

// Whatever a publisher sent, which need not be text.
void write_field(MapWriter& map, const std::pair<std::string, std::string>& field) {
  const auto write = [](Writer out, std::string_view bytes) { is_utf8(bytes) ? out.write(bytes) : out.binary(bytes); };
  write(map.key("name"), field.first);
  write(map.key("data"), field.second);
}

void write_letter(MapWriter& map, const DeadLetter& letter, Payloads payloads) {
  map.field("id", letter.id).field("at", unix_ms(letter.at)).field("attempts", letter.attempts);
  map.field("error", letter.error);
  field_if_set(map, "subscriber", letter.subscriber);
  if (letter.event) {
    MapWriter event{map.key("event")};
    write_event(event, **letter.event, payloads);
  } else if (payloads == Payloads::with) {
    list_field(map, "fields", letter.fields, write_field);
  }
}

template <typename Write>
std::string map_of(const Write& write) {
  std::string bytes;
  MapWriter map{bytes};
  write(map);
  return bytes;
}

bool takes_part(const Trace& trace, const std::string& subscriber) {
  return std::ranges::any_of(trace.events, [&](const Traced& traced) {
    return traced.event->source == subscriber ||
           std::ranges::contains(traced.handlings, subscriber, &Handling::subscriber);
  });
}

bool is_entry_id(std::string_view text) { return EntryId::parse(text).text() == text; }

}  // namespace

Result<Story> Story::read(const Session& session, std::string_view flow) {
  return events::trace(session, flow).transform([&](Trace&& found) {
    Story story{std::string{flow}, std::move(found)};
    for (const SagaLink& link : saga_links(session)) {
      if (takes_part(story.trace, link.subscriber())) story.sagas.push_back({link.saga, link.id_in(flow)});
    }
    return story;
  });
}

Result<DeadLetter> find_dead_letter(const Session& session, std::string_view id) {
  DeadLetters page = is_entry_id(id) ? dead_letters(session, 1, id) : DeadLetters{};
  if (!page.letters.empty() && page.letters.front().id == id) return std::move(page.letters.front());
  return refuse(Code::not_found, "there is no dead letter {}", quote(id));
}

Result<DeadLetters> page_of_dead_letters(const Session& session, std::size_t limit, std::string_view cursor) {
  if (cursor.empty() || is_entry_id(cursor)) return dead_letters(session, limit, cursor);
  return refuse(Code::bad_request, "{} is not a cursor of the dead letters", quote(cursor));
}

Result<> dismiss_flow(const Session& session, std::string_view flow) {
  const Registry registry = Registry::read(session);
  std::set<std::string> firsts;
  for (const auto& [first, watch] : registry.watches()) firsts.emplace(first);
  if (const auto found = trace(session, flow)) {
    for (const Traced& traced : found->events) firsts.emplace(traced.event->type);
  }
  bool dismissed = false;
  for (const std::string& first : firsts) dismissed = dismiss(session, first, flow).has_value() || dismissed;
  return dismissed ? Result<>{} : refuse(Code::not_found, "the flow {} is not stalled", quote(flow));
}

std::string report(const Network& network) {
  return map_of([&](MapWriter& map) {
    list_field(map, "nodes", network.nodes, [](MapWriter& entry, const Network::Node& node) {
      entry.field("kind", Network::kinds.of(node.kind)).field("name", node.name);
    });
    list_field(map, "edges", network.edges, [](MapWriter& entry, const Network::Edge& edge) {
      entry.field("from", edge.from).field("to", edge.to).field("timeout", edge.timeout);
      field_if_set(entry, "label", edge.label);
    });
  });
}

std::string report(const std::vector<Standing>& standings) { return encode(fields("subscribers", standings)); }

std::string report(const Story& story) {
  return map_of([&](MapWriter& map) {
    const Trace& found = story.trace;
    map.field("flow", story.flow).field("state", Trace::states.of(found.state)).field("truncated", found.truncated);
    if (found.deadline) map.field("deadline", unix_ms(*found.deadline));
    map.field("sagas", Value::trusted(encode(story.sagas)));
    list_field(map, "events", found.events, write_traced);
  });
}

std::string report(const DeadLetter& letter) {
  return map_of([&](MapWriter& map) { write_letter(map, letter, Payloads::with); });
}

std::string report(const StalledFlows& page) {
  return map_of([&](MapWriter& map) {
    map.field("total", page.total).field("open", page.open);
    list_field(map, "flows", page.flows, [](MapWriter& entry, const Watched& flow) {
      entry.field("flow", flow.first->flow).field("first", flow.first->type);
      entry.field("began", unix_ms(flow.began)).field("deadline", unix_ms(flow.deadline));
      field_if_set(entry, "timeout", flow.timeout);
    });
  });
}

std::string report(const DeadLetters& page) {
  return map_of([&](MapWriter& map) {
    map.field("total", page.total);
    field_if_set(map, "cursor", page.cursor);
    list_field(map, "letters", page.letters,
               [](MapWriter& entry, const DeadLetter& letter) { write_letter(entry, letter, Payloads::without); });
  });
}

}  // namespace skald::events
