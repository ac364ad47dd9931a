// What one of the gateway's handlers works with.
#pragma once

#include <skald/client.hpp>
#include <skald/plugin.hpp>

#include "events/transaction.hpp"
#include "worker/plugins/gateway/config.hpp"

namespace skald::gateway {

// One thread at a time may use it.
struct Line {
  Line(const events::Bus& where, std::optional<Client> connected, Duration remember)
      : bus{where}, client{std::move(connected)}, memory{remember} {}

  events::Visitor bus;
  std::optional<Client> client;  // If any saga is started or signalled.
  Duration memory;               // How long a receipt lasts.
};

// A receipt tells of one event or command, by its key: `done`, or when it was first sent to an orchestrator.
inline constexpr std::string_view done = "done";
std::string receipt_of(const events::Session& session, std::string_view key);
void mark_done(events::Transaction& transaction, const std::string& receipt, Duration memory);

// Refuses a Redis or namespace that cannot be the worker's, where events would reach nobody.
Result<> check_bus(const events::Session& session, const events::SagaLink& link);

using Meta = std::map<std::string, std::string>;
Meta meta_of(const Command& command);

// Starts or signals the saga that `event` is for, once however often it comes.
Outcome pass_inward(Line& line, const events::SagaLink& link, const Command& event);
// Publishes a step's input or a saga's ending, once however often it is asked.
Outcome pass_outward(Line& line, const events::SagaLink& link, const Publisher& publisher, const Command& command);

}  // namespace skald::gateway
