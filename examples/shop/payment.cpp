// The payment service: books what customers owe, up to their credit limit.
// It knows three test cards: "declined" is refused, "slow" answers its first attempt too late, and any other is good.
#include <thread>

#include <skald/sqlite.hpp>

namespace {

constexpr std::string_view schema = R"(
  CREATE TABLE IF NOT EXISTS customers (
    name TEXT PRIMARY KEY, vip INTEGER NOT NULL, credit_limit INTEGER NOT NULL, owed INTEGER NOT NULL);
  CREATE TABLE IF NOT EXISTS charges (
    order_id INTEGER NOT NULL, customer TEXT NOT NULL REFERENCES customers, cents INTEGER NOT NULL, method TEXT NOT NULL);
  WITH RECURSIVE numbers(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < 50)
    INSERT OR IGNORE INTO customers SELECT 'customer-' || n, 0, 75000, 0 FROM numbers;
  INSERT OR IGNORE INTO customers VALUES ('vip-1', 1, 1000000, 0);
)";

struct Bill {
  std::int64_t order = 0;
  std::string customer;
  std::uint32_t amount = 0;
  std::optional<std::string> card;
  SKALD_FIELDS(order, customer, amount, card)
};

std::optional<int> vip_flag(skald::Transaction& sql, const std::string& customer) {
  return sql.first<int>("SELECT vip FROM customers WHERE name = $1", customer);
}

skald::Outcome book(const Bill& bill, std::string_view method, skald::Transaction& sql) {
  if (!vip_flag(sql, bill.customer)) return skald::failed("no such customer");
  if (sql.execute("UPDATE customers SET owed = owed + $1 WHERE name = $2 AND owed + $1 <= credit_limit", bill.amount,
                  bill.customer) == 0) {
    return skald::failed("over the credit limit");
  }
  sql.execute("INSERT INTO charges VALUES ($1, $2, $3, $4)", bill.order, bill.customer, bill.amount, method);
  return skald::ok();
}

skald::Outcome charge(const skald::Command& command, skald::Transaction& sql) {
  const auto bill = command.input<Bill>();
  return bill.card == "declined" ? skald::failed("the card was declined") : book(bill, "card", sql);
}

skald::Outcome invoice(const skald::Command& command, skald::Transaction& sql) {
  return book(command.input<Bill>(), "invoice", sql);
}

}  // namespace

SKALD_PLUGIN(registry) {
  const skald::Barrier payments{skald::sqlite(registry.setting("database"))};
  payments.transact([](skald::Transaction& sql) { sql.execute(schema); });
  registry.handle("payment.invoice", payments.guard(invoice));

  registry.handle("payment.charge", [payments](const skald::Command& command) {
    skald::Outcome outcome = payments.run(command, charge);
    // The worst kind of timeout: the money has moved, and the orchestrator cannot know. It will ask again.
    if (command.input<Bill>().card == "slow" && command.attempt() == 1)
      std::this_thread::sleep_for(command.timeout() * 3 / 2);
    return outcome;
  });

  // It changes nothing, so it needs no barrier.
  registry.handle("payment.look_up", [payments](const skald::Command& command) {
    std::optional<int> vip;
    payments.transact(
        [&](skald::Transaction& sql) { vip = vip_flag(sql, command.input()["customer"].as<std::string>()); });
    return vip ? skald::ok(skald::fields("vip", *vip == 1)) : skald::failed("no such customer");
  });
}
