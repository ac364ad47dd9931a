#include "cli/events/pages.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "cli/output.hpp"
#include "cli/table.hpp"
#include "cli/words.hpp"
#include "common/limits.hpp"
#include "common/text.hpp"

namespace skald::cli {
namespace {

using events::Handling;

// In the order of Network::Kind.
constexpr std::array network_looks{
    Look{"([", "])", "shape=ellipse", "#fef9c3"}, Look{"([", "])", "shape=ellipse", "#eeeeee"},
    Look{"([", "])", "shape=ellipse, peripheries=2", "#dcfce7"}, Look{"[", "]", "shape=box", "#dbeafe"},
    Look{"[[", "]]", "shape=box, peripheries=2", "#ede9fe"}};

std::string since(Time start, Time at) {
  const Duration length = std::max(at - start, Duration{});
  if (length >= std::chrono::minutes{1}) return "+" + roughly(length);
  return fmt::format("+{}.{:03}s", length.count() / 1000, length.count() % 1000);
}

Cell handlings_of(const events::Traced& traced) {
  std::vector<std::string> parts;
  Tint tint = Tint::plain;
  for (const Handling& handling : traced.handlings) {
    const std::string_view state = Handling::states.of(handling.state);
    const bool handled = handling.state == Handling::State::handled;
    parts.push_back(handled ? handling.subscriber : fmt::format("{} ({})", handling.subscriber, state));
    if (!handled) tint = std::max({tint, Tint::busy, tint_of(state)});
  }
  return {fmt::format("{}", fmt::join(parts, ", ")), tint};
}

// An event that is tried without limit has any number of errors. The last says most.
void add_notes(Table& table, const Handling& handling, Time start) {
  std::size_t errors = 0;
  for (auto note = handling.notes.begin(); note != handling.notes.end(); ++note) {
    const bool error = note->kind == events::Record::Kind::error;
    errors = error ? errors + 1 : 0;
    if (error && note + 1 != handling.notes.end() && note[1].kind == note->kind) continue;
    const std::string_view kind = Handling::Note::kinds.of(note->kind);
    table.add({{since(start, note->at), Tint::faint},
               {errors > 1 ? fmt::format("  {} errors", errors) : fmt::format("  {}", kind), tint_of(kind)},
               handling.subscriber,
               note->message});
  }
}

}  // namespace

Picture picture_of(const events::Network& network) {
  Picture picture{"events"};
  const auto id = [](std::size_t place) { return fmt::format("node{}", place); };
  for (const auto& [kind, name] : network.nodes) {
    picture.nodes.push_back({id(picture.nodes.size()),
                             &network_looks.at(static_cast<std::size_t>(kind)),
                             {kind == events::Network::Kind::saga ? "saga " + name : name}});
  }
  for (const auto& [from, to, label, timeout] : network.edges)
    picture.edges.push_back({id(from), id(to), timeout, label});
  return picture;
}

std::string subscribers_page(const std::vector<events::Standing>& standings) {
  if (standings.empty()) return paragraph("No subscriber has registered in this namespace.");
  Table table{"SUBSCRIBER", "WORKERS", "WAITING", "LAG"};
  for (const auto& [subscriber, workers, waiting, lag_ms] : standings) {
    table.add({{subscriber, workers == 0 ? Tint::bad : Tint::plain},
               Cell::count(workers),
               Cell::count(waiting, Tint::warning),
               lag_ms == 0 ? Cell{"none", Tint::faint} : Cell{roughly(Duration{lag_ms})}});
  }
  return table.lines();
}

std::string timeline(const events::Trace& trace, bool with_data, std::string_view indent) {
  Table table{"TIME", "EVENT", "FROM", "TO"};
  const Time start = trace.events.front().at;
  for (const events::Traced& traced : trace.events) {
    const std::string repeats = traced.repeats == 0 ? "" : fmt::format(" ({} times)", traced.repeats + 1);
    table.add({since(start, traced.at),
               {std::string{traced.event->type} + repeats, traced.final ? Tint::good : Tint::bold},
               traced.event->source,
               handlings_of(traced)});
    if (with_data && !traced.event->data.is_nil())
      table.add({"", {"  data", Tint::faint}, "", brief_json(Data{traced.event->data.bytes()})});
    for (const Handling& handling : traced.handlings) add_notes(table, handling, start);
  }
  return table.lines(indent) + (trace.truncated ? paragraph("The later events are left out.", Tint::warning) : "");
}

std::string story_page(const events::Story& story, bool with_data) {
  const events::Trace& trace = story.trace;
  const std::string_view state = events::Trace::states.of(trace.state);
  Table table;
  table.add({"flow", story.flow});
  table.add({"state", {state, trace.state == events::Trace::State::open ? Tint::busy : tint_of(state)}});
  table.add({"began", moment(trace.events.front().at)});
  if (trace.deadline) table.add({"deadline", timestamp(*trace.deadline)});
  for (const auto& [saga, id] : story.sagas)
    table.add({"saga", fmt::format("{}: skald status {}", saga, shell_word(id))});
  return table.lines() + "\n" + timeline(trace, with_data);
}

std::string stalled_page(const events::StalledFlows& page, std::size_t skipped) {
  Table table{"FLOW", "STALLED AFTER", "SINCE", "PUBLISHED"};
  for (const events::Watched& flow : page.flows) {
    table.add({flow.first->flow, flow.first->type, moment(flow.deadline), flow.timeout});
  }
  const std::size_t shown = skipped + page.flows.size();
  return (page.flows.empty() ? "" : table.lines()) +
         paragraph(fmt::format("{} stalled, and {} still in time.{}", counted(page.total, "flow"), page.open,
                               shown < page.total ? fmt::format(" There are more: add --skip {}", shown) : ""));
}

std::string letters_page(const events::DeadLetters& page) {
  Table table{"ID", "DIED", "SUBSCRIBER", "EVENT", "FLOW", "ERROR"};
  for (const events::DeadLetter& letter : page.letters) {
    const events::Event event = letter.event ? **letter.event : events::Event{"(malformed)"};
    table.add({letter.id, moment(letter.at), letter.subscriber, event.type, event.flow, letter.error});
  }
  return (page.letters.empty() ? "" : table.lines()) +
         paragraph(counted(page.total, "dead letter") + "." +
                   (page.cursor.empty() ? "" : " There are more: add --cursor " + page.cursor));
}

std::string letter_page(const events::DeadLetter& letter) {
  Table table;
  table.add({"dead letter", letter.id});
  table.add({"died", moment(letter.at)});
  table.add({"error", {letter.error, Tint::bad}});
  if (letter.event) {
    const events::Event& event = **letter.event;
    table.add({"subscriber", fmt::format("{}, after {}", letter.subscriber, counted(letter.attempts, "attempt"))});
    table.add({"event", event.type});
    table.add({"flow", event.flow});
    table.add({"id", event.id});
    table.add_if_set("from", event.source);
    table.add_if_set("meta", brief_json(Data{event.meta.bytes()}));
    table.add_if_set("data", brief_json(Data{event.data.bytes()}));
  }
  for (const auto& [name, value] : letter.fields) {
    table.add({"field " + shortened(name, limits::name_bytes), shortened(value, limits::message_bytes)});
  }
  return table.lines();
}

}  // namespace skald::cli
