// What the commands under `skald events` share. They need Redis, and no orchestrator.
#pragma once

#include "cli/command.hpp"
#include "events/reports.hpp"

namespace skald::cli {

class EventsCommand {
 public:
  EventsCommand() = default;
  EventsCommand(const EventsCommand&) = delete;
  EventsCommand& operator=(const EventsCommand&) = delete;
  virtual ~EventsCommand() = default;

  virtual void declare(Flags& /*flags*/) {}
  virtual Result<> run(events::Visitor& bus, Context& context) = 0;
};

struct EventsListing {
  std::string name;
  std::string description;
  std::shared_ptr<EventsCommand> command;
};

std::vector<EventsListing> flow_commands();
std::vector<EventsListing> letter_commands();

// Prints the page that `lay_out` makes of what was found, or its report as JSON.
template <typename Found, typename LayOut>
Result<> show(const Result<Found>& found, const Output& output, const LayOut& lay_out) {
  return found.transform(
      [&](const Found& it) { output.page(output.json() ? "" : lay_out(it), Data{events::report(it)}); });
}

}  // namespace skald::cli
