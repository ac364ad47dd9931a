// The order service: prices a basket, and keeps each order's state.
#include <skald/sqlite.hpp>

namespace {

constexpr std::string_view schema = R"(
  CREATE TABLE IF NOT EXISTS prices (sku TEXT PRIMARY KEY, cents INTEGER NOT NULL);
  CREATE TABLE IF NOT EXISTS orders (
    id INTEGER PRIMARY KEY, key TEXT UNIQUE NOT NULL, saga TEXT NOT NULL, customer TEXT NOT NULL,
    total INTEGER NOT NULL, state TEXT NOT NULL CHECK (state IN ('open', 'confirmed', 'cancelled')));
  CREATE TABLE IF NOT EXISTS lines (order_id INTEGER NOT NULL REFERENCES orders, sku TEXT NOT NULL, count INTEGER NOT NULL);
  INSERT OR IGNORE INTO prices VALUES ('kettle', 3499), ('mug', 799), ('teapot', 2450), ('samovar', 18900);
)";

struct Item {
  std::string sku;
  std::uint16_t count = 0;
  SKALD_FIELDS(sku, count)
};

struct Basket {
  std::string customer;
  std::vector<Item> items;
  SKALD_FIELDS(customer, items)
};

skald::Outcome create(const skald::Command& command, skald::Transaction& sql) {
  const auto basket = command.input<Basket>();
  std::int64_t total = 0;
  for (const Item& item : basket.items) {
    const auto price = sql.first<std::int64_t>("SELECT cents FROM prices WHERE sku = $1", item.sku);
    if (!price) return skald::failed("we do not sell " + item.sku);
    total += *price * item.count;
  }
  if (total == 0) return skald::failed("the basket is empty");

  const auto order = sql.first<std::int64_t>("INSERT INTO orders VALUES (NULL, $1, $2, $3, $4, 'open') RETURNING id",
                                             command.key(), command.id(), basket.customer, total);
  for (const Item& item : basket.items)
    sql.execute("INSERT INTO lines VALUES ($1, $2, $3)", order, item.sku, item.count);
  return skald::ok(skald::fields("order", order, "total", total));
}

// It goes by the action's key, because the action's output may never have arrived.
skald::Outcome cancel(const skald::Command& command, skald::Transaction& sql) {
  sql.execute("UPDATE orders SET state = 'cancelled' WHERE key = $1", command.action_key());
  return skald::ok();
}

skald::Outcome confirm(const skald::Command& command, skald::Transaction& sql) {
  sql.execute("UPDATE orders SET state = 'confirmed' WHERE id = $1", command.input()["order"]);
  return skald::ok();
}

}  // namespace

SKALD_PLUGIN(registry) {
  const skald::Barrier orders{skald::sqlite(registry.setting("database"))};
  orders.transact([](skald::Transaction& sql) { sql.execute(schema); });
  registry.handle("orders.create", orders.guard(create));
  registry.handle("orders.cancel", orders.guard(cancel));
  registry.handle("orders.confirm", orders.guard(confirm));
}
