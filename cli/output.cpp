#include "cli/output.hpp"

#include <cstdio>
#include <sstream>

#include <fmt/chrono.h>
#include <fmt/format.h>

#include "cli/table.hpp"
#include "common/json.hpp"
#include "common/text.hpp"

namespace skald::cli {
namespace {

constexpr std::size_t shown_payload_bytes = 2 * limits::kib;

std::string json_of(std::string_view msgpack) {
  auto json = to_json(Value::trusted(msgpack));
  if (!json) throw BadData{json.error().message};
  return std::move(*json);
}

// What printable() escapes can stand only inside a JSON string, where its escapes mean the same.
void print_json(const Payload& fields) { fmt::print("{}\n", printable(json_of(fields.bytes()))); }

std::string shown(const Data& value) {
  return value.is_nil() ? "" : shortened(json_of(value.bytes()), shown_payload_bytes);
}

std::string shown(Time time) {
  const auto second = std::chrono::floor<std::chrono::seconds>(time);
  return fmt::format("{:%FT%T}.{:03}Z", fmt::gmtime(second.time_since_epoch().count()), (time - second).count());
}

std::string shown(const std::optional<Cause>& cause) {
  if (!cause) return "";
  return fmt::format("{}{}: {}", cause->code, cause->step ? " at " + *cause->step : "", cause->message);
}

std::string state_of(const Summary& summary) { return std::string{saga_states.of(summary.state)}; }

// The one thing most worth knowing.
std::string note_on(const Summary& summary) {
  if (!summary.trouble.empty()) return summary.trouble;
  return summary.cause ? shown(summary.cause) : summary.progress;
}

Table overview(const Summary& summary) {
  Table table;
  table.add({"id", summary.id + (summary.existing ? " (started earlier)" : "")});
  table.add({"saga", fmt::format("{}, version {}", summary.saga, summary.version)});
  table.add({"state", state_of(summary)});
  table.add_if_set("progress", summary.progress);
  table.add_if_set("trouble", summary.trouble);
  table.add_if_set("cause", shown(summary.cause));
  table.add({"started", shown(summary.started_at)});
  table.add({"updated", shown(summary.updated_at)});
  table.add_if_set("output", shown(summary.output()));
  return table;
}

void print_steps(const std::vector<StepStatus>& steps) {
  Table table;
  table.add({"STEP", "STATE", "ATTEMPTS"});
  for (const StepStatus& step : steps) {
    const std::string items =
        step.items ? fmt::format(" ({} of {} items)", step.items->finished, step.items->total) : "";
    table.add({step.name, step.state + items, std::to_string(step.attempts)});
  }
  table.print();
}

std::string seconds_after(Time start, std::int64_t at) {
  return fmt::format("{:+.3f}s", std::chrono::duration<double>{Time{Duration{at}} - start}.count());
}

std::string subject_of(const HistoryEvent& event) {
  std::string subject = event.step.value_or("");
  if (event.index) subject += fmt::format("[{}]", *event.index);
  if (event.phase && event.phase != "action")
    subject += fmt::format("{}({})", subject.empty() ? "" : " ", *event.phase);
  return subject;
}

std::string detail_of(const HistoryEvent& event, Time start) {
  std::vector<std::string> parts;
  if (event.attempt > 1U || (event.attempt && event.due)) parts.push_back(fmt::format("attempt {}", *event.attempt));
  for (const auto& part : {event.name, event.status, event.state, event.code, event.message}) {
    if (part && !part->empty()) parts.push_back(*part);
  }
  if (event.due) parts.push_back("due at " + seconds_after(start, *event.due));
  return fmt::format("{}", fmt::join(parts, ", "));
}

}  // namespace

void print_timeline(const SagaStatus& status, std::string_view indent) {
  Table table;
  table.add({"TIME", "STEP", "EVENT", "DETAIL"});
  for (const HistoryEvent& event : status.history) {
    table.add({seconds_after(status.started_at, event.at), subject_of(event), event.event,
               detail_of(event, status.started_at)});
  }
  table.print(indent);
}

void Output::say(std::string_view sentence, const Payload& fields) const {
  json_ ? print_json(fields) : fmt::print("{}\n", printable(sentence));
}

void Output::summary(const Summary& summary) const { json_ ? print_json(summary.fields) : overview(summary).print(); }

void Output::status(const SagaStatus& status) const {
  if (json_) return print_json(status.fields);
  Table table = overview(status);
  table.add_if_set("input", shown(status.input()));
  table.add_if_set("meta", shown(status.fields.data()["meta"]));
  if (const auto& lock = status.lock)
    table.add({"lock", lock->name + (lock->holder ? ", held by " + *lock->holder : "")});
  table.print();
  fmt::print("\n");
  print_steps(status.steps);
  if (status.history.empty()) return;
  fmt::print("\n");
  print_timeline(status);
}

void Output::page(const SummaryPage& page) const {
  if (json_) {
    std::vector<Data> sagas;
    for (const Summary& summary : page.sagas) sagas.push_back(summary.fields.data());
    return print_json(
        fields("sagas", sagas, "cursor", page.cursor.empty() ? std::nullopt : std::optional{page.cursor}));
  }
  Table table;
  table.add({"ID", "SAGA", "STATE", "STARTED", "NOTE"});
  for (const Summary& each : page.sagas) {
    table.add({each.id, each.saga, state_of(each), shown(each.started_at), note_on(each)});
  }
  table.print();
  if (!page.cursor.empty()) fmt::print(stderr, "There are more: add --cursor {}\n", printable(page.cursor));
}

void Output::change(const Summary& summary) const {
  const std::string note = note_on(summary);
  say(fmt::format("{}  {:12}  {}  {}{}{}", shown(summary.updated_at), state_of(summary), summary.saga, summary.id,
                  note.empty() ? "" : "  ", note),
      summary.fields);
  std::fflush(stdout);
}

void Output::error(const Error& error) const {
  if (json_) return print_json(fields("error", fields("code", name_of(error.code), "message", error.message)));
  std::fflush(stdout);
  // A definition's faults come a line each, in a compiler's form, which editors can follow.
  const bool faults = error.code == Code::invalid_definition;
  std::istringstream lines{faults ? error.message : "skald: " + printable(error.message)};
  for (std::string line; std::getline(lines, line);) fmt::print(stderr, "{}\n", printable(line));
}

}  // namespace skald::cli
