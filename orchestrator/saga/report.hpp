// A saga as clients and workers see it. docs/protocol.md describes each of these.
#pragma once

#include <functional>
#include <string>
#include <unordered_map>

#include "common/writer.hpp"
#include "orchestrator/saga/saga.hpp"

namespace skald::saga {

// Why commands for a handler cannot leave.
enum class Blockage : std::uint8_t { no_worker, breaker_open };
// Gives a handler's blockage, if it has one. May itself be empty.
using Obstacle = std::function<std::optional<Blockage>(const std::string& handler)>;

// What keeps a saga from going on.
struct Problem {
  Address address;
  std::string_view kind;  // "stuck", "retrying" or "blocked".
  std::string_view code;
};

// Why the saga is stuck, while it is; otherwise what began its rollback, or why it has no output.
std::optional<Cause> cause_of(const Saga& saga);
std::optional<Problem> trouble_of(const Saga& saga, const Obstacle& obstacle);
// Why it is stuck, or else its trouble.
std::optional<Problem> problem_of(const Saga& saga, const Obstacle& obstacle);
std::string message_of(const Saga& saga, const Problem& problem);
// Equal for sagas that have the same problem at the same step.
std::string group_of(const Saga& saga, const Problem& problem);
void write_problem(MapWriter& fields, const Saga& saga, const Problem& problem);

// Whether the map of step names to outputs is within the limits.
Result<> check_default_output(const Saga& saga);

template <typename Buffer>
void write_cause(BasicWriter<Buffer> out, const Saga& saga, const Cause& cause) {
  BasicMapWriter fields{out};
  fields.field("code", cause_codes.of(cause.code)).field("message", cause.message);
  if (cause.step) fields.field("step", saga.definition().steps[*cause.step].name);
}
void write_summary(MapWriter& fields, const Saga& saga, const Obstacle& obstacle);
void write_steps(Writer out, const Saga& saga);
void write_history(Writer out, const Saga& saga);

// It remembers what all commands of one step have in common, so the definitions must outlive it.
class CommandWriter {
 public:
  // Returns the work that its input took.
  std::size_t write(Draft& out, const Saga& saga, const Sending& sending, std::string_view token);

 private:
  const std::string& common_fields(const Saga& saga, Address address);

  std::unordered_map<const std::string*, std::string> common_fields_;  // By where the definition names the handler.
  decltype(common_fields_)::pointer latest_ = nullptr;                 // Commands come in runs.
  Workspace workspace_;
};

}  // namespace skald::saga
