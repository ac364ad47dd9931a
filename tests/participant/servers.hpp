// Throw-away databases for tests and benchmarks, each on a socket in its own folder.
#pragma once

#include <skald/barrier.hpp>

#include "tests/support/stack.hpp"

namespace skald::test {

class DatabaseServer {
 public:
  // Each returns once it serves. Only a `durable` one syncs its writes.
  static std::unique_ptr<DatabaseServer> postgres(bool durable = false);
  static std::unique_ptr<DatabaseServer> redis(bool durable = false);
  DatabaseServer(const DatabaseServer&) = delete;
  DatabaseServer& operator=(const DatabaseServer&) = delete;
  DatabaseServer() = default;
  ~DatabaseServer() { crash(); }

  [[nodiscard]] const std::string& url() const { return url_; }
  void crash();
  // On the same data.
  void start();

 private:
  TemporaryFolder folder_;
  std::string url_;
  Words command_;
  std::string ready_;  // What its log says then.
  int crash_signal_ = 0;
  std::optional<Process> process_;
};

// The servers that a test program shares.
DatabaseServer& shared_postgres();
DatabaseServer& shared_redis();

// An empty "sqlite" or "postgres" database. There is one of the second kind at a time.
struct SqlDatabase {
  explicit SqlDatabase(std::string_view dialect);

  // Another connection, or pool of them.
  [[nodiscard]] std::shared_ptr<Database> open() const;

  template <typename... Parameters>
  std::int64_t execute(std::string_view statement, const Parameters&... parameters) const {
    std::int64_t changed = 0;
    database->transact([&](Transaction& sql) {
      changed = sql.execute(statement, parameters...);
      return true;
    });
    return changed;
  }

  template <typename T = std::int64_t, typename... Parameters>
  [[nodiscard]] T one(std::string_view query, const Parameters&... parameters) const {
    T found{};
    database->peek([&](Transaction& sql) { found = sql.first<T>(query, parameters...).value(); });
    return found;
  }

  TemporaryFolder folder;
  std::string name;  // A file or a URL.
  std::shared_ptr<Database> database;
};

}  // namespace skald::test
