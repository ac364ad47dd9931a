// The barrier's rules, which know no database. docs/barrier.md gives them in words, for other languages.
#pragma once

#include <skald/plugin.hpp>

namespace skald::barrier {

inline constexpr int known_format = 1;

// What is stored under a key.
struct Row {
  int format;
  std::string status;
  std::optional<std::vector<std::byte>> output;
  std::optional<std::string> message;
  SKALD_FIELDS(format, status, output, message)
};

// The barrier's rows, as one transaction sees them. A key that it has touched cannot change under it.
class Ledger {
 public:
  Ledger() = default;
  Ledger(const Ledger&) = delete;
  Ledger& operator=(const Ledger&) = delete;
  virtual ~Ledger() = default;

  // Writes `outcome` under `key`, unless that is taken.
  virtual bool claim(std::string_view key, const Outcome& outcome) = 0;
  virtual std::optional<Row> recall(std::string_view key) = 0;
  virtual void record(std::string_view key, const Outcome& outcome) = 0;
  // undo() drops the handler's writes since mark().
  virtual void mark() = 0;
  virtual void undo() = 0;
};

// After either, the caller commits unless the outcome is `error`, so that the next attempt starts afresh.
Outcome decide(Ledger& ledger, const Command& command, const Handler& handler);
Outcome settle(Ledger& ledger, std::string_view key, const std::function<Outcome()>& work);

}  // namespace skald::barrier
