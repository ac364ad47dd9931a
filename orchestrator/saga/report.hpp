// A saga as clients and workers see it. docs/protocol.md describes each of these.
#pragma once

#include <functional>
#include <string>

#include "common/writer.hpp"
#include "orchestrator/saga/saga.hpp"

namespace skald::saga {

// Says why commands for a handler cannot leave, or nothing if they can. May itself be empty.
using Obstacle = std::function<std::optional<std::string>(const std::string& handler)>;

// Why the saga is stuck, while it is; otherwise what began its rollback, or why it has no output.
std::optional<Cause> cause_of(const Saga& saga);
std::optional<std::string> trouble_of(const Saga& saga, const Obstacle& obstacle);

// Whether the map of step names to outputs is within the limits.
Result<> check_default_output(const Saga& saga);

void write_cause(Writer out, const Saga& saga, const Cause& cause);
void write_summary(MapWriter& fields, const Saga& saga, const Obstacle& obstacle);
void write_steps(Writer out, const Saga& saga);
void write_history(Writer out, const Saga& saga);
void write_command(Writer out, const Saga& saga, const Sending& sending, std::string_view token, std::string& storage);

}  // namespace skald::saga
