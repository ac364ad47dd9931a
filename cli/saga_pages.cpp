#include <fmt/format.h>

#include "cli/output.hpp"
#include "cli/pages.hpp"
#include "cli/table.hpp"
#include "cli/words.hpp"
#include "common/text.hpp"

namespace skald::cli {
namespace {

std::string shown(const std::optional<Cause>& cause) {
  if (!cause) return "";
  return fmt::format("{}{}: {}", cause->code, cause->step ? " at " + *cause->step : "", cause->message);
}

std::string shown(Time time) {
  return Terminal::of(stdout).present ? fmt::format("{} ({})", timestamp(time), moment(time)) : timestamp(time);
}

Table overview(const Summary& summary) {
  Table table;
  table.add_if_set("id", {summary.id + (summary.existing ? " (started earlier)" : ""), Tint::bold});
  table.add_if_set("saga", fmt::format("{}, version {}", summary.saga, summary.version));
  table.add_if_set("state", Cell::state(saga_states.of(summary.state)));
  table.add_if_set("progress", summary.progress);
  table.add_if_set("trouble", {summary.trouble, Tint::warning});
  table.add_if_set("cause", shown(summary.cause));
  table.add_if_set("started", shown(summary.started_at));
  table.add_if_set("updated", shown(summary.updated_at));
  table.add_if_set("output", brief_json(summary.output()));
  return table;
}

std::string steps_of(const SagaStatus& status) {
  Table table{"STEP", "STATE", "ATTEMPTS", "IN EFFECT"};
  for (const StepStatus& step : status.steps) {
    const std::string items =
        step.items ? fmt::format(" ({} of {} items)", step.items->finished, step.items->total) : "";
    const Tint worry = status.state == SagaState::completed ? Tint::plain : Tint::warning;
    table.add({step.name,
               {step.state + items, tint_of(step.state)},
               Cell::count(step.attempts),
               {step.in_effect.value_or(""), worry}});
  }
  return table.lines();
}

std::string seconds_after(Time start, std::int64_t at) {
  const Duration since = Time{Duration{at}} - start;
  if (since >= std::chrono::minutes{10}) return "+" + roughly(since);
  return fmt::format("{:+.3f}s", std::chrono::duration<double>{since}.count());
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
  const bool code_says_more =
      event.code != event.event && !event.message.value_or("").starts_with(event.code.value_or(""));
  for (const auto& part :
       {event.name, event.status, event.state, code_says_more ? event.code : std::nullopt, event.message}) {
    if (part && !part->empty()) parts.push_back(*part);
  }
  if (event.due) parts.push_back("due at " + seconds_after(start, *event.due));
  return fmt::format("{}", fmt::join(parts, ", "));
}

// Commands to paste, so they are not wrapped.
std::string remedies_for(const Summary& summary) {
  if (summary.state != SagaState::stuck || !summary.problem || !summary.problem->step) return "";
  const Problem& problem = *summary.problem;
  const std::string id = (summary.id.starts_with('-') ? "-- " : "") + printable(shell_word(summary.id));
  std::string text = "\n";
  if (problem.code != "expression" && problem.code != "contradiction") {
    text +=
        paragraph("To try it again, once the cause is mended:", Tint::faint) + fmt::format("  skald retry {}\n", id);
  }
  return text +
         paragraph(fmt::format("To count the {} as done, once you have seen to it:", problem.phase), Tint::faint) +
         fmt::format("  skald resolve --phase {} {}{} {} ok\n", printable(problem.phase),
                     problem.index ? fmt::format("--index {} ", *problem.index) : "", id,
                     printable(shell_word(*problem.step)));
}

}  // namespace

std::string note_on(const Summary& summary) {
  if (!summary.trouble.empty()) return summary.trouble;
  return summary.cause ? shown(summary.cause) : summary.progress;
}

std::string summary_page(const Summary& summary) { return overview(summary).lines(); }

std::string status_page(const SagaStatus& status, std::size_t events) {
  Table table = overview(status);
  table.add_if_set("input", brief_json(status.input()));
  table.add_if_set("meta", brief_json(status.fields.data()["meta"]));
  if (const auto& lock = status.lock) {
    table.add_if_set("lock", lock->name + (lock->holder ? ", held by " + *lock->holder : ""));
  }
  return fmt::format("{}\n{}\n{}{}", table.lines(), steps_of(status), timeline(status, events), remedies_for(status));
}

std::string timeline(const SagaStatus& status, std::size_t events, std::string_view indent) {
  const auto latest = std::span{status.history}.last(std::min(events, status.history.size()));
  Table table{"TIME", "STEP", "EVENT", "DETAIL"};
  for (const HistoryEvent& event : latest) {
    table.add({{seconds_after(status.started_at, event.at), Tint::faint},
               subject_of(event),
               Cell::state(event.event),
               detail_of(event, status.started_at)});
  }
  const std::size_t earlier = status.history.size() - latest.size();
  if (earlier == 0) return table.lines(indent);
  return paragraph(fmt::format("After {}, which status --history shows:", counted(earlier, "event")), Tint::faint) +
         table.lines(indent);
}

std::string list_page(std::span<const Summary> sagas) {
  Table table{"ID", "SAGA", "STATE", "STARTED", "NOTE"};
  for (const Summary& each : sagas) {
    table.add({each.id, each.saga, Cell::state(saga_states.of(each.state)), moment(each.started_at), note_on(each)});
  }
  return table.lines();
}

}  // namespace skald::cli
