// The shop's stock service, for the test that has a participant in each language.
// usage: stock.mjs FILE
import { require, skald } from "./support.mjs";

const database = new (require("libsql"))(process.argv[2], { timeout: 10_000 });
const stock = new skald.Barrier(skald.sqlite(database));

function reserve({ key, input: { order, sku, count } }, sql) {
  const take = sql.prepare("UPDATE products SET on_shelf = on_shelf - ? WHERE sku = ? AND on_shelf >= ?");
  if (take.run(count, sku, count).changes === 0) return skald.failed(`${sku} is sold out`);
  sql.prepare("INSERT INTO reservations VALUES (?, ?, ?, ?)").run(key, order, sku, count);
  return skald.ok();
}

function release({ actionKey, input: { sku, count } }, sql) {
  sql.prepare("UPDATE products SET on_shelf = on_shelf + ? WHERE sku = ?").run(count, sku);
  sql.prepare("DELETE FROM reservations WHERE key = ?").run(actionKey);
  return skald.ok();
}

const worker = new skald.Worker();
worker.handle("stock.reserve", stock.guard(reserve));
worker.handle("stock.release", stock.guard(release));
await worker.run();
