#include <skald/sqlite.hpp>

SKALD_PLUGIN(registry) {
  const skald::Barrier bank{skald::sqlite(registry.setting("file"), {.durable = false})};
  registry.handle("bank.add", bank.guard([](const skald::Command& command, skald::Transaction& sql) {
    // Read, then write: only the transaction keeps this from losing updates.
    const int balance = sql.first<int>("SELECT balance FROM account").value();
    sql.execute("UPDATE account SET balance = $1", balance + command.input<int>());
    return skald::ok();
  }));
}
