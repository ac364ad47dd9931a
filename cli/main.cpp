#include <algorithm>
#include <cstdio>

#include "cli/command.hpp"
#include "cli/system.hpp"
#include "client/exchange.hpp"
#include "common/key_flags.hpp"

namespace skald::cli {
namespace {

Exit report(Error error, Context& context) {
  if (error.message.starts_with(client::nobody_listens)) {
    error.message += "; start one with `skald dev` or skald-orchestrator, or name another with --connect";
  }
  context.output.error(error);
  return error.code == Code::unavailable ? Exit::unavailable : Exit::refused;
}

int run(int count, const char* const* arguments) {
  ClientOptions connection{.endpoints = {std::string{default_endpoint}}};
  Duration timeout{};
  bool json = false;
  Flags flags{"skald", "cli", "Checks, starts, inspects and repairs sagas."};
  flags.texts("--connect ENDPOINT", connection.endpoints, "An orchestrator; give several to fail over");
  declare_key_flags(flags, connection.key, connection.orchestrator_key);
  flags.boolean("--json", json, "Print a line of JSON for each result");
  flags.duration("--timeout DURATION", timeout,
                 fmt::format("How long to keep trying (default: {} to connect, then {})",
                             format_duration(connection.first_contact), format_duration(connection.outage)));

  std::vector<std::pair<const Flags*, std::shared_ptr<Subcommand>>> subcommands;
  for (const auto& group :
       std::vector<std::vector<Listing>>{{dev_command()},
                                         definition_commands(),
                                         saga_commands(),
                                         view_commands(),
                                         {doctor_command()},
                                         operator_commands(),
                                         bulk_commands(),
                                         {events_command()},
                                         database_commands(),
                                         backup_commands(),
                                         {drill_command(), new_command(), demo_command()},
                                         {keygen_command(), stack_command(), completion_command(flags)}}) {
    for (const auto& [name, description, subcommand] : group) {
      Flags& own = flags.subcommand(name, description);
      subcommand->declare(own);
      subcommands.emplace_back(&own, subcommand);
    }
  }
  if (const auto status = flags.parse(count, arguments)) return *status;
  if (timeout > Duration{}) connection.first_contact = connection.outage = timeout;

  const auto chosen = std::ranges::find_if(subcommands, [](const auto& each) { return each.first->chosen(); });
  Context context{connection, Output{json}};
  try {
    const auto done = chosen->second->run(context);
    return static_cast<int>(done ? context.exit : report(done.error(), context));
  } catch (const UsageError& problem) {
    return flags.complain(problem.what());
  }
}

}  // namespace
}  // namespace skald::cli

int main(int count, char** arguments) try {
  const int status = skald::cli::run(count, arguments);
  skald::cli::require_success(std::fflush(stdout) == 0, "cannot write the output");
  return status;
} catch (const std::exception& problem) {
  skald::cli::Output{false}.error({skald::Code::bad_request, problem.what()});
  return static_cast<int>(skald::cli::Exit::refused);
}
