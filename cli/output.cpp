#include "cli/output.hpp"

#include <cstdio>
#include <ranges>
#include <sstream>

#include "cli/pages.hpp"
#include "cli/terminal.hpp"
#include "cli/words.hpp"
#include "common/json.hpp"
#include "common/text.hpp"

namespace skald::cli {
namespace {

// What printable() escapes can stand only inside a JSON string, where its escapes mean the same.
void print_json(const Payload& fields) { fmt::print("{}\n", printable(json_of(fields.data()))); }

}  // namespace

std::string json_of(const Data& value) {
  auto json = to_json(Value::trusted(value.bytes()));
  if (!json) throw BadData{json.error().message};
  return std::move(*json);
}

std::string brief_json(const Data& value) { return value.is_nil() ? "" : shortened(json_of(value), 2 * limits::kib); }

Payload fields_of(const Error& error) { return fields("code", name_of(error.code), "message", error.message); }

std::string printable_lines(const std::string& text) {
  std::istringstream lines{text};
  std::string shown;
  for (std::string line; std::getline(lines, line);) {
    if (line.ends_with('\r')) line.pop_back();
    shown += printable(line) + '\n';
  }
  return shown;
}

void Output::say(std::string_view sentence, const Payload& fields) const {
  json_ ? print_json(fields) : fmt::print("{}\n", printable(sentence));
}

void Output::page(std::string_view lines, const Payload& fields) const {
  json_ ? print_json(fields) : fmt::print("{}", lines);
}

void Output::summary(const Summary& summary) const { page(json_ ? "" : summary_page(summary), summary.fields); }

void Output::status(const SagaStatus& status, std::size_t events) const {
  page(json_ ? "" : status_page(status, events), status.fields);
}

void Output::list(const SummaryPage& page) const {
  if (json_) {
    const auto data_of = [](const Summary& summary) { return summary.fields.data(); };
    const std::vector<Data> sagas{std::from_range, page.sagas | std::views::transform(data_of)};
    return print_json(
        fields("sagas", sagas, "cursor", page.cursor.empty() ? std::nullopt : std::optional{page.cursor}));
  }
  fmt::print("{}", list_page(page.sagas));
  std::fflush(stdout);
  if (!page.cursor.empty()) fmt::print(stderr, "There are more: add --cursor {}\n", printable(shell_word(page.cursor)));
}

void Output::change(const Summary& summary) const {
  const std::string note = note_on(summary);
  const std::string_view state = saga_states.of(summary.state);
  page(fmt::format("{}  {}  {}\n", timestamp(summary.updated_at),
                   Terminal::of(stdout).paint(fmt::format("{:12}", state), tint_of(state)),
                   printable(fmt::format("{}  {}{}{}", summary.saga, summary.id, note.empty() ? "" : "  ", note))),
       summary.fields);
  std::fflush(stdout);
}

void Output::error(const Error& error) const {
  if (json_) return print_json(fields("error", fields_of(error).data()));
  std::fflush(stdout);
  // A definition's faults come a line each, in a compiler's form, which editors can follow.
  if (error.code == Code::invalid_definition) return fmt::print(stderr, "{}", printable_lines(error.message));
  fmt::print(stderr, "{} {}\n", Terminal::of(stderr).paint("skald:", Tint::bad), printable(error.message));
}

}  // namespace skald::cli
