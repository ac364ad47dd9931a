// SQLite behind the barrier. Link the CMake target skald_sqlite.
//
//   SKALD_PLUGIN(registry) {
//     const skald::Barrier stock{skald::sqlite(registry.setting("database"))};
//     registry.handle("stock.reserve", stock.guard([](const skald::Command& command, skald::Transaction& sql) {
//       const auto item = command.input<Item>();
//       const auto taken = sql.execute("UPDATE stock SET n = n - $1 WHERE sku = $2 AND n >= $1", item.count, item.sku);
//       return taken > 0 ? skald::ok() : skald::failed("out of stock");
//     }));
//   }
#pragma once

#include <skald/barrier.hpp>

namespace skald {
inline namespace v1 {

struct SqliteOptions {
  // Whether a commit waits for the disk. If not, a power cut can undo what a saga was told is done.
  bool durable = true;
  // How long to wait for another process's transaction before throwing.
  std::chrono::milliseconds lock_timeout = std::chrono::seconds{10};
};

// Opens or creates `file`, with a write-ahead log and foreign keys enforced. Throws std::runtime_error.
std::shared_ptr<Database> sqlite(const std::string& file, const SqliteOptions& options = {});

}  // namespace v1
}  // namespace skald
