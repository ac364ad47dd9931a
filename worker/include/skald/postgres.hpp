// PostgreSQL behind the barrier. Link the CMake target skald_postgres.
//
//   const skald::Barrier stock{skald::postgres("postgresql://stock@localhost/shop")};
#pragma once

#include <skald/barrier.hpp>

namespace skald {
inline namespace v1 {

struct PostgresOptions {
  // Whether a commit waits for the disk. If not, a crash can undo what a saga was told is done.
  bool durable = true;
  // How long a statement waits for another transaction's lock before throwing.
  std::chrono::milliseconds lock_timeout = std::chrono::seconds{10};
  // The server ends a transaction that is silent for this long, so that a frozen worker cannot keep its keys locked.
  std::chrono::milliseconds idle_timeout = std::chrono::seconds{60};
  // At most this many are open. Further threads wait their turn.
  std::size_t connections = 16;
};

// `url` is any connection string of libpq's. Throws if it cannot connect; a connection lost later is opened again.
// No error holds the password.
std::shared_ptr<Database> postgres(const std::string& url, const PostgresOptions& options = {});

}  // namespace v1
}  // namespace skald
