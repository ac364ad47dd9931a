// A small cloud, kept in SQLite. A host name can be published only once.
#include <thread>

#include <skald/sqlite.hpp>

namespace {

using namespace std::chrono_literals;

constexpr std::string_view schema = R"(
  CREATE TABLE IF NOT EXISTS resources (key TEXT PRIMARY KEY, saga TEXT NOT NULL, kind TEXT NOT NULL);
  CREATE TABLE IF NOT EXISTS hosts (name TEXT PRIMARY KEY, saga TEXT NOT NULL);
  CREATE TABLE IF NOT EXISTS announcements (saga TEXT NOT NULL, state TEXT NOT NULL);
)";

skald::Outcome create(const skald::Command& command, skald::Transaction& sql) {
  sql.execute("INSERT INTO resources VALUES ($1, $2, $3)", command.key(), command.id(), command.step());
  return skald::ok();
}

skald::Outcome destroy(const skald::Command& command, skald::Transaction& sql) {
  sql.execute("DELETE FROM resources WHERE key = $1", command.action_key());
  return skald::ok();
}

// Long work keeps a short timeout by extending it, and stops early when its saga is rolling back.
skald::Outcome await_boot(const skald::Command& command, std::chrono::milliseconds boot_time) {
  for (auto waited = 0ms; waited < boot_time; waited += 50ms) {
    std::this_thread::sleep_for(50ms);
    command.extend();
    if (command.should_stop()) return skald::error("stopped while booting");
  }
  return skald::ok();
}

skald::Outcome publish(const skald::Command& command, skald::Transaction& sql) {
  const auto host = command.input()["name"].as<std::string>() + ".example.com";
  if (sql.execute("INSERT OR IGNORE INTO hosts VALUES ($1, $2)", host, command.id()) == 0) {
    return skald::failed(host + " is taken");
  }
  return skald::ok(skald::fields("host", host));
}

// Its input is the saga's summary.
skald::Outcome announce(const skald::Command& command, skald::Transaction& sql) {
  sql.execute("INSERT INTO announcements VALUES ($1, $2)", command.id(), command.input()["state"]);
  return skald::ok();
}

}  // namespace

SKALD_PLUGIN(registry) {
  const skald::Barrier cloud{skald::sqlite(registry.setting("database"))};
  const auto boot_time = registry.setting<std::chrono::milliseconds>("boot_time", 5s);
  cloud.transact([](skald::Transaction& sql) { sql.execute(schema); });
  registry.handle("volumes.create", cloud.guard(create));
  registry.handle("servers.boot", [cloud, boot_time](const skald::Command& command) {
    // The transaction ends before the wait begins, so that it holds up nobody.
    const skald::Outcome created = cloud.run(command, create);
    return created.status == skald::Status::ok ? await_boot(command, boot_time) : created;
  });
  registry.handle("resources.delete", cloud.guard(destroy));
  registry.handle("dns.publish", cloud.guard(publish));
  registry.handle("tenants.announce", cloud.guard(announce));
}
