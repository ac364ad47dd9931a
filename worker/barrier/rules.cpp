#include "worker/barrier/rules.hpp"

#include "common/text.hpp"
#include "worker/plugin/status.hpp"

namespace skald::barrier {
namespace {

Outcome recorded(Ledger& ledger, std::string_view key) {
  const auto row = ledger.recall(key);
  if (!row) throw std::runtime_error{fmt::format("skald_barrier has no row for the key {}", quote(key))};
  if (row->format != known_format) {
    throw std::runtime_error{
        fmt::format("skald_barrier has a row of format {}; this program knows only {}", row->format, known_format)};
  }
  const auto status = worker::statuses.find(row->status).value_or(Status::error);
  Outcome outcome{status, {}, row->message.value_or("")};
  if (row->output) outcome.output.assign(reinterpret_cast<const char*>(row->output->data()), row->output->size());
  return outcome;
}

// Writes `outcome` under `key`, unless one stands there already: that one is returned.
std::optional<Outcome> claim(Ledger& ledger, std::string_view key, const Outcome& outcome) {
  if (key.empty()) throw std::invalid_argument{"the barrier needs a key, and a compensation's action_key"};
  return ledger.claim(key, outcome) ? std::nullopt : std::optional{recorded(ledger, key)};
}

Outcome perform(Ledger& ledger, const Command& command, const Handler& handler) {
  ledger.mark();
  Outcome outcome = handler(command);
  if (outcome.status == Status::failed) ledger.undo();
  return outcome;
}

Outcome compensate(Ledger& ledger, const Command& command, const Handler& handler, bool new_try) {
  const Outcome blocked = failed("its compensation came first");
  const auto action = claim(ledger, command.action_key(), blocked);
  if (!action && command.result()) {
    return error(
        "the action took effect, but skald_barrier has no row for it: it was pruned, or is in another database");
  }
  if (!action || (action->status == Status::failed && !new_try)) return ok();
  if (action->status == Status::error) return *action;

  // The orchestrator has no `result` if the action's answer was lost, but the barrier has.
  skald_command informed = command.raw();
  informed.result = {action->output.data(), action->output.size()};
  Outcome outcome = perform(ledger, action->output.empty() ? command : Command{informed}, handler);
  if (action->status == Status::pending && outcome.status != Status::failed) {
    ledger.record(command.action_key(), blocked);
  }
  return outcome;
}

}  // namespace

Outcome decide(Ledger& ledger, const Command& command, const Handler& handler) {
  auto first = claim(ledger, command.key(), pending());
  // A saga acts on an action's refusal. Any other only waits for an operator to mend its cause and retry.
  const bool new_try = first && first->status == Status::failed && command.phase() != Phase::action;
  if (first && !new_try) return *std::move(first);

  Outcome outcome = command.phase() == Phase::compensation ? compensate(ledger, command, handler, new_try)
                                                           : perform(ledger, command, handler);
  if (outcome.status != Status::error) ledger.record(command.key(), outcome);
  return outcome;
}

Outcome settle(Ledger& ledger, std::string_view key, const std::function<Outcome()>& work) {
  if (Outcome standing = recorded(ledger, key); standing.status != Status::pending) return standing;
  Outcome outcome = work();
  if (outcome.status != Status::error) ledger.record(key, outcome);
  return outcome;
}

}  // namespace skald::barrier
