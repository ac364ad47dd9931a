#include "cli/drill/report.hpp"

#include <span>

#include "cli/table.hpp"
#include "common/text.hpp"

namespace skald::cli::drill {
namespace {

// The fault shows at the start of a long sequence, or at its end, or in the findings.
constexpr std::size_t events_at_each_end = 40;

std::string_view result_of(const Verdict& verdict) {
  return verdict.failed() ? "failed" : verdict.not_run.empty() ? "passed" : "not run";
}

void add_events(std::string& text, std::span<const Event> events) {
  std::size_t width = 0;
  for (const Event& event : events) width = std::max(width, printable(event.subject).size());
  for (const Event& event : events) {
    text += fmt::format("    {:{}}  {}\n", printable(event.subject), width, printable(event.result));
  }
}

void print_as_json(const Verdict& verdict, const Output& output) {
  const auto if_set = [](const std::string& text) { return text.empty() ? std::nullopt : std::optional{text}; };
  output.say({}, fields("step", if_set(verdict.path.step()), "fault", faults.of(verdict.path.fault), "result",
                        result_of(verdict), "id", if_set(verdict.id), "state", if_set(verdict.state), "not_run",
                        if_set(verdict.not_run), "events", verdict.events, "findings", verdict.findings));
}

void print_table(const Report& report) {
  Table table;
  table.add({"STEP", "FAULT", "SAGA", "RESULT"});
  for (const Verdict& verdict : report.verdicts) {
    const std::string result = verdict.failed()          ? "FAILED"
                               : verdict.not_run.empty() ? "ok"
                                                         : "not run: " + verdict.not_run;
    const Path& path = verdict.path;
    const std::string fault{path.fault == Fault::none ? "-" : faults.of(path.fault)};
    table.add({path.target.step == nullptr ? "(plain path)" : path.step(), fault, verdict.state, result});
  }
  table.print();
}

}  // namespace

std::string explanation_of(const Verdict& verdict) {
  std::string text;
  const std::span events{verdict.events};
  if (events.size() > 2 * events_at_each_end) {
    add_events(text, events.first(events_at_each_end));
    text += fmt::format("    ({} more, which --json gives)\n", events.size() - 2 * events_at_each_end);
    add_events(text, events.last(events_at_each_end));
  } else {
    add_events(text, events);
  }
  for (const Finding& finding : verdict.findings) {
    text += fmt::format("  Wrong: {}\n", printable(finding.what));
    if (!finding.fix.empty()) text += fmt::format("  Likely fix: {}\n", printable(finding.fix));
  }
  return text;
}

void print(const Report& report, const Output& output) {
  if (output.json()) {
    for (const Verdict& verdict : report.verdicts) print_as_json(verdict, output);
  } else {
    print_table(report);
    for (const Verdict& verdict : report.verdicts) {
      if (!verdict.failed()) continue;
      fmt::print("\nFAILED {}{}\n{}", printable(verdict.path.name()),
                 verdict.id.empty() ? "" : " (saga " + verdict.id + ")", explanation_of(verdict));
    }
    fmt::print("\n{}{}", printable(report.why_stopped), report.why_stopped.empty() ? "" : "\n");
  }
  const std::size_t passed = report.verdicts.size() - report.failed() - report.not_run();
  output.say(fmt::format("Paths of {}: {} passed, {} failed, {} not run.", report.saga, passed, report.failed(),
                         report.not_run()),
             fields("saga", report.saga, "passed", passed, "failed", report.failed(), "not_run", report.not_run(),
                    "why_stopped", report.why_stopped));
}

}  // namespace skald::cli::drill
