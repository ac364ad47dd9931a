#include "tests/participant/servers.hpp"

#include <csignal>

#include <skald/postgres.hpp>
#include <skald/sqlite.hpp>

namespace skald::test {

std::unique_ptr<DatabaseServer> DatabaseServer::postgres(bool durable) {
  auto server = std::make_unique<DatabaseServer>();
  server->url_ = "postgresql://postgres@/postgres?host=" + server->folder_.path().string();
  server->command_ = {source_folder() / "tests/support/run-postgres", server->folder_.path(), "-c",
                      fmt::format("fsync={}", durable)};
  server->ready_ = "ready to accept connections";
  server->crash_signal_ = SIGQUIT;
  server->start();
  return server;
}

std::unique_ptr<DatabaseServer> DatabaseServer::redis(bool durable) {
  auto server = std::make_unique<DatabaseServer>();
  const std::string socket = server->folder_ / "redis.sock";
  server->url_ = "unix://" + socket;
  server->command_ = {"redis-server",           "--port", "0", "--unixsocket", socket, "--dir",
                      server->folder_.path(),   "--save", "",  "--appendonly", "yes",  "--appendfsync",
                      durable ? "always" : "no"};
  server->ready_ = "eady to accept connections";
  server->crash_signal_ = SIGKILL;
  server->start();
  return server;
}

void DatabaseServer::crash() {
  if (!process_) return;
  process_->signal(crash_signal_);
  process_->wait(patience);
  process_.reset();
}

void DatabaseServer::start() {
  const auto log = folder_ / "log";
  std::filesystem::remove(log);
  process_.emplace(command_, Process::Options{log});
  const auto ready = [&] { return contents_of(log).contains(ready_); };
  if (!eventually([&] { return ready() || process_->wait({}); }) || !ready()) {
    throw std::runtime_error{"a database did not start:\n" + contents_of(log)};
  }
}

DatabaseServer& shared_postgres() {
  static const auto server = DatabaseServer::postgres();
  return *server;
}

DatabaseServer& shared_redis() {
  static const auto server = DatabaseServer::redis();
  return *server;
}

SqlDatabase::SqlDatabase(std::string_view dialect)
    : name{dialect == "sqlite" ? (folder / "service.db").string() : shared_postgres().url()}, database{open()} {
  if (dialect != "sqlite") execute("DROP SCHEMA public CASCADE; CREATE SCHEMA public");
}

std::shared_ptr<Database> SqlDatabase::open() const {
  return name.ends_with(".db") ? sqlite(name, {.durable = false}) : postgres(name);
}

}  // namespace skald::test
