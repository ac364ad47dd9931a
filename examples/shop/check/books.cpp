// The check handler for `skald drill`: holds the shop's three databases to the claims of audit.sql.
#include <filesystem>

#include <skald/sqlite.hpp>

namespace {

constexpr std::string_view audit =
#include "audit.sql.inc"
    ;

// The drill says how this saga ended. Any other was judged in its own time, so its order is taken at its word.
constexpr std::string_view list_sagas = R"(
  CREATE TEMP TABLE sagas AS
    SELECT $1 AS id, $2 AS state UNION SELECT saga, 'completed' FROM orders WHERE state = 'confirmed' AND saga != $1)";

struct Ending {
  std::string id;
  std::string state;
  SKALD_FIELDS(id, state)
};

struct Claim {
  std::string claim;
  std::int64_t breaches = 0;
  SKALD_FIELDS(claim, breaches)
};

skald::Outcome check(const std::filesystem::path& folder, const Ending& saga) {
  std::string untrue;
  skald::sqlite(folder / "orders.db")->transact([&](skald::Transaction& sql) {
    sql.execute("ATTACH $1 AS stock; ATTACH $2 AS payment", (folder / "stock.db").string(),
                (folder / "payment.db").string());
    sql.execute(list_sagas, saga.id, saga.state);
    for (const auto& [claim, breaches] : sql.all<Claim>(audit)) {
      if (breaches > 0) untrue += (untrue.empty() ? "it is not so that " : ", or that ") + claim;
    }
    return false;
  });
  return untrue.empty() ? skald::ok() : skald::failed(untrue);
}

}  // namespace

SKALD_PLUGIN(registry) {
  registry.handle("shop.check", [folder = registry.setting("folder")](const skald::Command& command) {
    return check(folder, command.input<Ending>());
  });
}
