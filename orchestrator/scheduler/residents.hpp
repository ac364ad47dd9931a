// The sagas in memory, which are all the unfinished ones, and what of each has gone into a batch.
#pragma once

#include <array>
#include <functional>
#include <map>
#include <queue>
#include <set>
#include <string>
#include <vector>

#include <tsl/robin_set.h>

#include "orchestrator/saga/saga.hpp"
#include "orchestrator/scheduler/census.hpp"
#include "orchestrator/scheduler/store.hpp"
#include "orchestrator/scheduler/token.hpp"

namespace skald::scheduler {

struct Resident {
  explicit Resident(saga::Saga&& moved) : saga{std::move(moved)} {}

  saga::Saga saga;
  Census::Counts* counts = nullptr;
  Position logged_at = 0;
  std::uint64_t last_batch = 0;
  std::uint32_t logged_bytes = 0;  // Zero while it is not in the log.
  std::uint32_t footprint = 0;
  bool changed = false;
  bool archived_before = false;
  bool unusual = false;
};

// The unusual sagas are those that have met an error, or are not `running`. They have an index of their own, so that
// an operator finds the few among a million that merely wait.
enum class Among : bool { all, unusual };

class Residents {
 public:
  // Its sagas count in `census` and `footprint` for as long as it has them.
  Residents(Census& census, std::size_t& footprint, const Secret& secret, Serial serial_step, Position log_end)
      : census_{census},
        footprint_{footprint},
        serial_step_{serial_step},
        by_id_{0, HashOfId{secret}},
        log_end_{log_end} {}
  Residents(const Residents&) = delete;
  Residents& operator=(const Residents&) = delete;
  ~Residents();

  [[nodiscard]] Resident* find(std::string_view id);
  [[nodiscard]] Resident* find(Serial serial) {
    Resident* recent = find_if_recent(serial);
    return recent != nullptr ? recent : find_in_tree(serial);
  }
  // For work that goes from saga to saga. Those that start together mostly stay together, so the ones after `serial`
  // are likely to be next, and there are too many for the processor's cache to have kept them.
  void look_ahead(Serial serial);
  [[nodiscard]] const std::map<Serial, Resident>& all() const { return by_serial_; }
  [[nodiscard]] const saga::Saga* oldest_unfinished() const;
  // Visits one turn's slice of the sagas below a serial, latest first, for as long as `visit` returns true.
  // Says where to go on from, or zero at the end.
  Serial walk_down(Serial below, Among among, const std::function<bool(const saga::Saga&)>& visit) const;

  Resident& add(saga::Saga&& saga);
  // For one that was found in the log at a restart.
  void restore(Resident& resident, const Recovered::Unfinished& logged);
  void mark_changed(Resident& resident);
  [[nodiscard]] bool any_changed() const { return !changed_.empty(); }
  // Forgets it if the archive holds all of it, as of the batch `committed`.
  void evict_if_archived(Resident& resident, std::uint64_t committed);

  // Puts every change into the batch, and lists the sagas that it archives.
  void write_changes(Batch& batch, std::vector<Serial>& archived);
  // Copies the oldest sagas to the end of an overgrown log, a slice at a time, so that its beginning can be dropped.
  void checkpoint(Batch& batch);
  void finish(Batch& batch);

 private:
  using BySerial = std::map<Serial, Resident>;
  struct Recent {
    Serial serial = std::numeric_limits<Serial>::max();
    BySerial::iterator place;
  };
  static std::string_view id_of(std::string_view id) { return id; }
  static std::string_view id_of(const Resident* resident) { return resident->saga.id(); }
  struct HashOfId {
    std::size_t operator()(const auto& key) const { return sign(id_of(key), seed); }
    Secret seed;  // So that nobody can choose ids that collide.
  };
  struct SameId {
    using is_transparent = void;
    bool operator()(const auto& left, const auto& right) const { return id_of(left) == id_of(right); }
  };

  // A prime size spreads serials that go up in steps.
  Recent& recent_at(Serial serial) { return recent_[serial % recent_.size()]; }
  Resident* find_if_recent(Serial serial) {
    const Recent& recent = recent_at(serial);
    return recent.serial == serial ? &recent.place->second : nullptr;
  }
  Resident* find_in_tree(Serial serial);
  void log_whole(Resident& resident, Batch& batch);
  void set_logged_bytes(Resident& resident, std::size_t bytes);
  Resident* oldest_in_log();
  void weigh(Resident& resident);
  void note_if_unusual(Resident& resident);

  Census& census_;
  std::size_t& footprint_;
  Serial serial_step_;
  BySerial by_serial_;
  std::array<Recent, 2039> recent_;  // A short cut into it, since a busy saga is looked up a dozen times.
  tsl::robin_set<Resident*, HashOfId, SameId, std::allocator<Resident*>, true> by_id_;
  std::set<Serial> unusual_;
  std::vector<Resident*> changed_;

  Position log_end_;
  std::size_t logged_bytes_ = 0;
  using Logged = std::pair<Position, Serial>;
  // Oldest on top. Entries that no longer hold are dropped when they get there.
  std::priority_queue<Logged, std::vector<Logged>, std::greater<>> log_order_;
};

}  // namespace skald::scheduler
