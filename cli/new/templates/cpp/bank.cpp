// The handlers of transfer.yaml. The barrier runs each at most once for a key, in the transaction that it is given.
#include <skald/sqlite.hpp>

namespace {

constexpr std::string_view schema = R"(
  CREATE TABLE IF NOT EXISTS entries (saga TEXT NOT NULL, account TEXT NOT NULL, cents INTEGER NOT NULL);
  INSERT INTO entries SELECT 'opening', 'alice', 100000 WHERE NOT EXISTS (SELECT * FROM entries);
)";

struct Move {
  std::string account;
  std::int64_t cents = 0;
  SKALD_FIELDS(account, cents)
};

skald::Outcome book(const skald::Command& command, skald::Transaction& sql, std::int64_t cents) {
  sql.execute("INSERT INTO entries VALUES ($1, $2, $3)", command.id(), command.input<Move>().account, cents);
  return skald::ok();
}

skald::Outcome debit(const skald::Command& command, skald::Transaction& sql) {
  const auto [account, cents] = command.input<Move>();
  const auto balance =
      sql.first<std::int64_t>("SELECT coalesce(sum(cents), 0) FROM entries WHERE account = $1", account);
  if (cents <= 0 || balance < cents) return skald::failed("the amount must be positive, and within the balance");
  return book(command, sql, -cents);
}

// The barrier runs this only if `debit` took effect.
skald::Outcome refund(const skald::Command& command, skald::Transaction& sql) {
  return book(command, sql, command.input<Move>().cents);
}

skald::Outcome credit(const skald::Command& command, skald::Transaction& sql) {
  const auto [account, cents] = command.input<Move>();
  return account == "closed" ? skald::failed("the account is closed") : book(command, sql, cents);
}

// The drill calls this after each path: a completed saga has moved the amount once, and any other has moved nothing.
skald::Outcome check(const skald::Data& saga, skald::Transaction& sql) {
  const auto change = [&](const char* side) {
    return sql
        .first<std::int64_t>("SELECT coalesce(sum(cents), 0) FROM entries WHERE saga = $1 AND account = $2", saga["id"],
                             saga["input"][side])
        .value();
  };
  const std::int64_t due =
      saga["state"].as<std::string>() == "completed" ? saga["input"]["cents"].as<std::int64_t>() : 0;
  if (change("from") == -due && change("to") == due) return skald::ok();
  return skald::failed(std::to_string(due) + " should have moved, but the accounts changed by " +
                       std::to_string(change("from")) + " and " + std::to_string(change("to")));
}

}  // namespace

SKALD_PLUGIN(registry) {
  const skald::Barrier bank{skald::sqlite(registry.setting("database"))};
  bank.transact([](skald::Transaction& sql) { sql.execute(schema); });
  registry.handle("bank.debit", bank.guard(debit));
  registry.handle("bank.refund", bank.guard(refund));
  registry.handle("bank.credit", bank.guard(credit));
  registry.handle("bank.check", [bank](const skald::Command& command) {
    skald::Outcome verdict;
    bank.transact([&](skald::Transaction& sql) { verdict = check(command.input(), sql); });
    return verdict;
  });
}
