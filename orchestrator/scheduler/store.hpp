// What the scheduler needs of durable storage. Each call returns at once; its result comes back as an input.
#pragma once

#include <compare>
#include <cstdint>
#include <limits>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "common/time.hpp"
#include "orchestrator/saga/terms.hpp"

namespace skald::scheduler {

using saga::Serial;

// Counts every byte that was ever appended to the log.
using Position = std::uint64_t;

struct StoredDefinition {
  std::string name;
  std::uint32_t version = 0;
  std::string source;
};

// The archive's index has a shelf for each saga name and final state.
struct Shelf {
  std::string saga;
  saga::State state{};

  auto operator<=>(const Shelf& other) const = default;
};

struct Archived {
  Serial serial = 0;
  std::string id;
  std::string journal;
  bool again = false;                 // It was archived before, and a late answer reopened it.
  std::optional<Position> logged_at;  // Empty if it ended before it was ever in the log.
};

// By the serial of a saga, its place in a lock's line (see lock_keeper.hpp). In a batch, an empty one has left.
using LockPlaces = std::map<Serial, std::string>;

// Stored wholly or not at all, and only after every batch before it.
struct Batch {
  std::uint64_t number = 0;
  Time time;
  std::string log;  // See log_entry.hpp.
  Position log_end = 0;
  Position log_needed_from = 0;
  Serial next_serial = 0;
  std::vector<StoredDefinition> definitions;
  std::map<Shelf, std::vector<Archived>> archived;
  LockPlaces lock_places;
};

// Answers a fetch, or as many of its first ids as fit in one reply.
struct Fetched {
  std::vector<std::string> journals;                             // Empty where the archive has no such id.
  std::int64_t room = std::numeric_limits<std::int64_t>::max();  // Bytes that new sagas may take.
};

// A place in the archive's index: the end of the commit that archived a saga, then its serial.
struct Mark {
  Position position = 0;
  Serial serial = 0;

  static constexpr Mark after(Position position) { return {position, std::numeric_limits<Serial>::max()}; }
  auto operator<=>(const Mark&) const = default;
};

struct Browse {
  std::vector<Shelf> shelves;
  Mark from;                      // Left out.
  std::optional<Position> up_to;  // Go forward as far as this; if empty, go back to the oldest.
  Serial serials_below = std::numeric_limits<Serial>::max();
  std::size_t limit = 0;
  std::string id_part;  // A hint: rows whose ids lack it may be left out.
};

// May hold fewer rows than were asked for, even none, before the end.
struct Browsed {
  struct Row {
    Mark mark;
    std::string journal;
  };
  std::vector<Row> rows;
  std::optional<Mark> resume_from;  // Empty at the end.
};

// All that an orchestrator learns when it takes a partition over.
struct Recovered {
  struct Unfinished {
    std::string journal;
    Position logged_at = 0;
    bool archived_before = false;
  };

  saga::Epoch epoch = 0;
  std::uint64_t origin = 0;
  Serial next_serial = 0;
  Position log_end = 0;
  std::vector<StoredDefinition> definitions;
  std::map<Serial, Unfinished> sagas;
  LockPlaces lock_places;
};

class Store {
 public:
  // Leads to Scheduler::committed(), perhaps once for several batches.
  virtual void commit(Batch batch) = 0;
  // False if the archive certainly lacks this id, as of the last batch that was reported as committed.
  [[nodiscard]] virtual bool may_hold(std::string_view /*id*/) const { return true; }
  // These two never bring a saga that a later owner stored; an owner that has been replaced may get no result.
  // Leads to Scheduler::fetched(). One at a time. With no ids, it asks only for the room.
  virtual void fetch(std::vector<std::string> ids) = 0;
  // Leads to Scheduler::browsed(). One at a time.
  virtual void browse(Browse browse) = 0;

 protected:
  ~Store() = default;
};

}  // namespace skald::scheduler
