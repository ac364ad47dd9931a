#include "cli/demo/audit.hpp"

#include <skald/sqlite.hpp>

#include "cli/table.hpp"
#include "common/text.hpp"

namespace skald::cli {
namespace {

constexpr std::string_view claims_query =
#include "audit.sql.inc"
    ;

constexpr std::string_view totals_query = R"(
  SELECT (SELECT count(*) FROM orders WHERE state = 'confirmed') AS orders,
         (SELECT total(count) FROM reservations) AS units,
         (SELECT total(cents) FROM charges) AS cents)";

struct Claim {
  std::string claim;
  std::int64_t breaches = 0;
  SKALD_FIELDS(claim, breaches)
};

struct Totals {
  std::int64_t orders = 0;
  std::int64_t units = 0;
  std::int64_t cents = 0;
  SKALD_FIELDS(orders, units, cents)
};

}  // namespace

void record_sagas(const std::filesystem::path& folder, std::span<const Summary> sagas) {
  sqlite(folder / "sagas.db")->transact([&](Transaction& sql) {
    sql.execute("CREATE TABLE sagas (id TEXT PRIMARY KEY, state TEXT NOT NULL)");
    for (const Summary& saga : sagas)
      sql.execute("INSERT INTO sagas VALUES ($1, $2)", saga.id, saga_states.of(saga.state));
    return true;
  });
}

Result<> audit(const std::filesystem::path& folder) {
  for (const char* file : {"orders.db", "stock.db", "payment.db", "sagas.db"}) {
    if (!exists(folder / file)) return refuse(Code::not_found, "{} has no {}", quote(folder.string()), file);
  }
  std::vector<Claim> claims;
  Totals totals;
  sqlite(folder / "orders.db")->transact([&](Transaction& sql) {
    sql.execute("ATTACH $1 AS stock; ATTACH $2 AS payment; ATTACH $3 AS demo", (folder / "stock.db").string(),
                (folder / "payment.db").string(), (folder / "sagas.db").string());
    claims = sql.all<Claim>(claims_query);
    totals = *sql.first<Totals>(totals_query);
    return false;
  });

  Table table;
  bool balanced = true;
  for (const auto& [claim, breaches] : claims) {
    table.add({Cell::state(breaches == 0 ? "ok" : "FAILED"), claim,
               breaches == 0 ? "" : fmt::format("breaches: {}", breaches)});
    balanced = balanced && breaches == 0;
  }
  fmt::print("Audit of the order, stock and payment databases:\n");
  table.print("  ");
  if (!balanced) return refuse(Code::conflict, "the audit failed");
  fmt::print("The books balance: {} orders, {} units and {}.{:02} in payments.\n", totals.orders, totals.units,
             totals.cents / 100, totals.cents % 100);
  return {};
}

}  // namespace skald::cli
