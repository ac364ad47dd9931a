// The table skald_outbox, as a relay uses it. There is no cursor: a row is due until it is deleted, so it does not
// matter in which order transactions commit.
#pragma once

#include <span>

#include <skald/barrier.hpp>

#include "common/time.hpp"
#include "worker/barrier/statements.hpp"

namespace skald::outbox {

// Unix milliseconds, by the database's clock.
using Stamp = std::int64_t;

inline constexpr std::int64_t known_format = 1;

// Those that a relay serves. Events have a relay of their own, so that neither's outage holds up the other.
enum class Rows : std::uint8_t { all, sagas, events };

struct Row {
  std::int64_t seq;
  std::int64_t format;
  std::string kind;
  std::string name;
  std::string id;
  std::optional<std::string> payload;
  std::optional<std::string> meta;
  Stamp created_at;
  Stamp sent_at;  // Of the first sending that may have taken effect.
  std::int64_t attempts;
  SKALD_FIELDS(seq, format, kind, name, id, payload, meta, created_at, sent_at, attempts)
};

struct Batch {
  std::vector<Row> rows;     // In the order of `seq`.
  std::size_t oversize = 0;  // Rows that were parked without being read.
};

// A row that stays in the table, and why.
struct Setback {
  const Row* row;
  std::string error;
  std::optional<Stamp> due_at;  // Nothing parks it.
  bool in_doubt;                // Whether any sending may have taken effect.
};

struct Tally {
  std::size_t delivered = 0;
  std::size_t deferred = 0;
  std::size_t parked = 0;
  SKALD_FIELDS(delivered, deferred, parked)

  // And logs it.
  void count(const Setback& setback, Code code);
};

Result<std::string> msgpack_of(const std::optional<std::string>& json, std::string_view column);
Duration backoff(std::int64_t attempts);
barrier::Statements statements_for(const Database& database);

class Table {
 public:
  // Creates it if it is not there.
  explicit Table(std::shared_ptr<Database> database, Rows rows = Rows::all);

  // The time, if any row is due. It holds up no writer.
  [[nodiscard]] std::optional<Stamp> poll() const;
  // Commits that the next batch is being sent, which keeps other relays from it for `length`.
  [[nodiscard]] Batch lease(Stamp now, Duration length) const;
  void finish(std::span<const std::int64_t> delivered, std::span<const Setback> setbacks) const;
  [[nodiscard]] bool holds_start_of(std::string_view id) const;

 private:
  void change(const std::function<void(Transaction&)>& work) const;

  std::shared_ptr<Database> database_;
  barrier::Statements statements_;
  Rows rows_;
};

}  // namespace skald::outbox
