#include "cli/events/events.hpp"

#include <algorithm>

#include "cli/system.hpp"
#include "events/bus_settings.hpp"

namespace skald::cli {
namespace {

// The variables are the workers' own, so that one environment serves both.
std::string flag_or_variable(const std::string& given, const char* name, const char* otherwise) {
  const std::string value = given.empty() ? variable(name) : given;
  return value.empty() ? otherwise : value;
}

class Events final : public Subcommand {
  void declare(Flags& flags) override {
    flags.custom("--redis URL", filled(url_), "The Redis that holds the events", "$SKALD_REDIS");
    flags.custom("--namespace NAME", filled(name_space_), "The workers' namespace", "$SKALD_NAMESPACE, or default");
    flags.custom("--durability MODE", filled(durability_), "When a change counts as stored: fsync, replicated, relaxed",
                 "$SKALD_DURABILITY, or fsync");
    for (const auto& group : {flow_commands(), letter_commands()}) {
      for (const auto& [name, description, command] : group) {
        Flags& own = flags.subcommand(name, description);
        command->declare(own);
        commands_.emplace_back(&own, command);
      }
    }
  }

  Result<> run(Context& context) override {
    const std::string url = flag_or_variable(url_, "SKALD_REDIS", "");
    if (url.empty()) throw UsageError{"give the workers' Redis, with --redis URL or SKALD_REDIS"};
    const auto bus = events::bus_from(url, flag_or_variable(name_space_, "SKALD_NAMESPACE", "default"),
                                      flag_or_variable(durability_, "SKALD_DURABILITY", "fsync"), "--");
    if (!bus) throw UsageError{bus.error().message};
    events::Visitor visitor{*bus};
    const auto chosen = std::ranges::find_if(commands_, [](const auto& each) { return each.first->chosen(); });
    return chosen->second->run(visitor, context);
  }

  std::string url_, name_space_, durability_;
  std::vector<std::pair<const Flags*, std::shared_ptr<EventsCommand>>> commands_;
};

}  // namespace

Listing events_command() {
  return {"events", "Publish, follow and repair events, with no orchestrator", std::make_shared<Events>()};
}

}  // namespace skald::cli
