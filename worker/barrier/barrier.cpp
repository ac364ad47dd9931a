// The barrier's rules. They know no database: the statements are in barrier.sql, and a Database runs them.
#include <skald/barrier.hpp>

#include "common/text.hpp"
#include "common/time.hpp"
#include "worker/plugin/status.hpp"

namespace skald {
namespace {

constexpr std::string_view statements =
#include "barrier.sql.inc"
    ;

constexpr int known_format = 1;
constexpr std::string_view compensated_first = "its compensation came first";

using Blob = std::vector<std::byte>;

struct Row {
  int format;
  std::string status;
  std::optional<Blob> output;
  std::optional<std::string> message;
  SKALD_FIELDS(format, status, output, message)
};

// The table skald_barrier, as one transaction sees it.
class Table {
 public:
  Table(Transaction& sql, std::string_view dialect) : sql_{sql}, dialect_{dialect} {}

  void create() { sql_.execute(statement("create")); }
  void mark() { sql_.execute(statement("mark")); }
  void undo() { sql_.execute(statement("undo")); }

  // Writes `outcome` under `key`, unless one stands there already: that one is returned.
  std::optional<Outcome> claim(std::string_view key, const Outcome& outcome) {
    if (key.empty()) throw std::invalid_argument{"the barrier needs a key, and a compensation's action_key"};
    const bool claimed = sql_.execute(statement("claim"), key, status_of(outcome), message_of(outcome), now()) > 0;
    return claimed ? std::nullopt : std::optional{recall(key)};
  }

  Outcome recall(std::string_view key) {
    const auto row = sql_.first<Row>(statement("recall"), key);
    if (!row) throw std::runtime_error{fmt::format("skald_barrier has no row for the key {}", quote(key))};
    if (row->format != known_format) {
      throw std::runtime_error{
          fmt::format("skald_barrier has a row of format {}; this program knows only {}", row->format, known_format)};
    }
    Outcome outcome{worker::statuses.find(row->status).value(), {}, row->message.value_or("")};
    if (row->output) outcome.output.assign(reinterpret_cast<const char*>(row->output->data()), row->output->size());
    return outcome;
  }

  void record(std::string_view key, const Outcome& outcome) {
    const auto bytes = std::as_bytes(std::span{outcome.output});
    const auto output = bytes.empty() ? std::nullopt : std::optional{Blob(bytes.begin(), bytes.end())};
    sql_.execute(statement("record"), status_of(outcome), output, message_of(outcome), now(), key);
  }

 private:
  static std::int64_t now() { return wall_clock().time_since_epoch().count(); }
  static std::string_view status_of(const Outcome& outcome) { return worker::statuses.of(outcome.status); }
  static std::optional<std::string_view> message_of(const Outcome& outcome) {
    return outcome.message.empty() ? std::nullopt : std::optional<std::string_view>{outcome.message};
  }

  [[nodiscard]] std::string_view statement(std::string_view name) const {
    const std::size_t begin = std::min(statements.find(fmt::format("\n-- name: {} {}\n", name, dialect_)),
                                       statements.find(fmt::format("\n-- name: {}\n", name)));
    if (begin == std::string_view::npos) {
      throw std::invalid_argument{fmt::format("the barrier has no SQL for {}", quote(dialect_))};
    }
    return statements.substr(begin, statements.find(";\n", begin) - begin);
  }

  Transaction& sql_;
  std::string_view dialect_;
};

// An `error` leaves no trace, so that the next attempt starts afresh.
template <typename Decide>
Outcome decide_in(Database& database, Decide decide) {
  Outcome outcome;
  database.transact([&](Transaction& sql) {
    Table table{sql, database.dialect()};
    outcome = decide(table, sql);
    return outcome.status != Status::error;
  });
  return outcome;
}

Outcome perform(Table& table, Transaction& sql, const Command& command, const Barrier::Guarded& handler) {
  table.mark();
  Outcome outcome = handler(command, sql);
  if (outcome.status == Status::failed) table.undo();
  return outcome;
}

Outcome compensate(Table& table, Transaction& sql, const Command& command, const Barrier::Guarded& handler) {
  const Outcome blocked = failed(std::string{compensated_first});
  const auto action = table.claim(command.action_key(), blocked);
  if (!action || action->status == Status::failed) return ok();

  // The orchestrator has no `result` if the action's answer was lost, but the barrier has.
  skald_command informed = command.raw();
  informed.result = {action->output.data(), action->output.size()};
  Outcome outcome = perform(table, sql, action->output.empty() ? command : Command{informed}, handler);
  if (action->status == Status::pending && outcome.status != Status::failed)
    table.record(command.action_key(), blocked);
  return outcome;
}

}  // namespace

Barrier::Barrier(std::shared_ptr<Database> database) : database_{std::move(database)} {
  transact([this](Transaction& sql) { Table{sql, database_->dialect()}.create(); });
}

Handler Barrier::guard(Guarded handler) const {
  return
      [barrier = *this, guarded = std::move(handler)](const Command& command) { return barrier.run(command, guarded); };
}

Outcome Barrier::run(const Command& command, const Guarded& handler) const {
  return decide_in(*database_, [&](Table& table, Transaction& sql) {
    if (auto first = table.claim(command.key(), pending())) return *std::move(first);
    Outcome outcome = command.phase() == Phase::compensation ? compensate(table, sql, command, handler)
                                                             : perform(table, sql, command, handler);
    if (outcome.status != Status::error) table.record(command.key(), outcome);
    return outcome;
  });
}

Outcome Barrier::settle(std::string_view key, const std::function<Outcome(Transaction&)>& work) const {
  return decide_in(*database_, [&](Table& table, Transaction& sql) {
    if (Outcome standing = table.recall(key); standing.status != Status::pending) return standing;
    Outcome outcome = work(sql);
    if (outcome.status != Status::error) table.record(key, outcome);
    return outcome;
  });
}

void Barrier::transact(const std::function<void(Transaction&)>& work) const {
  database_->transact([&](Transaction& sql) {
    work(sql);
    return true;
  });
}

}  // namespace skald
