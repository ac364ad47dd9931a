// The events that one worker holds for one subscriber: which may run, and what there is to commit. It does no I/O.
//
// A log entry holds events of many flows, and a subscriber has one cursor for each partition. Usually all of an
// entry's events finish at once, and the cursor moves past it. If one lingers, it is copied to the subscriber's
// waiting events so that the cursor can move anyway. Either way, what an event emits is appended by the very commit
// that leaves it behind.
//
// While a flow waits for a retry, its large events are parked: Redis has them among the waiting events, so their
// records are dropped here, and read again when they are due.
#pragma once

#include <deque>
#include <map>
#include <unordered_map>

#include "events/membership.hpp"
#include "events/tail.hpp"
#include "events/verdict.hpp"
#include "events/waiting.hpp"

namespace skald::events {

using Instant = std::chrono::steady_clock::time_point;

class Holding {
 public:
  Holding(const Declaration& declaration, const Keys& keys);

  // See Session::first_name().
  void set_first_name(std::string name) { first_name_ = std::move(name); }
  void adopt(const Claim& claim);
  // Begins to give up partitions beyond `share`, or goes on with those that it can keep after all.
  void aim_for(std::size_t share, Instant now);
  void give_up_all();
  // Lets go of everything at once. A running handler still holds up its flow, but its verdict is ignored.
  void forget();
  [[nodiscard]] std::size_t owned() const;

  // Of the partitions whose waiting events have all been inherited.
  [[nodiscard]] std::vector<Cursor> cursors() const;
  void read(const Page::Part& part, Instant now);
  [[nodiscard]] std::size_t runnable() const;
  // Whether it has a cursor, and room.
  [[nodiscard]] bool can_read() const;

  // Each that is given must come back once, through finish() or put_back(). None is given while commits lag.
  const Delivery* next(std::size_t subscription);
  [[nodiscard]] bool wanted(const Delivery& delivery) const;
  void finish(const Delivery& delivery, const Verdict& verdict, Instant now);
  void put_back(const Delivery& delivery);
  void end_backoffs(Instant now);

  // Adds all that can be committed, and goes on as if it had been. A cursor that has passed only other subscribers'
  // events is worth no commit of its own, unless `thorough`.
  void prepare(Transaction& commit, Instant now, bool thorough);
  [[nodiscard]] Instant next_backoff() const { return backoffs_.empty() ? Instant::max() : backoffs_.begin()->first; }
  [[nodiscard]] Instant next_commit() const;

  // Waiting events to read once the prepared commit is made. Each answer must be given before the next prepare().
  [[nodiscard]] std::vector<Waiting::Place> to_inherit() const;
  void inherit(const Waiting& waiting, Instant now);
  [[nodiscard]] std::vector<Waiting::Place> to_unpark();
  void unpark(std::span<const Waiting> found);

 private:
  struct Held;

  // An entry that the cursor has not passed.
  struct Open {
    EntryId id;
    EntryId before;
    Instant arrived;
    std::vector<Held*> events;  // Null once finished.
    std::size_t unfinished = 0;
    std::string records;               // What its events have emitted.
    std::vector<std::string> letters;  // And their dead letters.
  };

  struct Held : Delivery {
    std::string record;  // Empty while it is parked.
    std::uint64_t flow_hash;
    std::size_t subscription;
    Held* behind;  // The next of its flow.
    Open* entry;   // Null once it is among the waiting events.
    std::size_t place;
    std::uint32_t index;
    std::string position;  // Among the waiting events.
    Time published;
    Time due;
    bool resting;   // It is the first of its flow, and in backoff or parked.
    bool unparked;  // Its record counts among unparked_bytes_.
    bool running;
    bool forgotten;
  };

  struct Flow {
    Held* first;
    Held* last;
  };

  using Flows = std::unordered_map<std::uint64_t, Flow>;  // Two flows with one hash merely take turns.

  struct Partition {
    bool owned = false;
    EntryId read;
    EntryId committed;
    std::deque<std::string> heritage;  // Positions of the last owner's waiting events, until they have been read.
    std::deque<Open> entries;
    Flows flows;
    std::size_t running = 0;
    // For the next commit, from waiting events.
    std::string records;
    std::vector<std::string> letters;
    std::map<std::string, std::string> changed;  // By position; empty to delete.
    // While it is being given up, nothing begins.
    std::optional<Instant> paused_until;
    std::vector<Held*> set_aside;

    [[nodiscard]] bool readable() const { return owned && heritage.empty(); }
  };

  [[nodiscard]] Partition& partition_holding(const Held& held) { return partitions_[partition_of(held.flow_hash)]; }
  Held& hold(std::string_view record, std::size_t subscription, Time entered);
  // Returns whether it is the first of its flow.
  bool join_flow(Held& held);
  void make_ready(Held& held);
  void back_off(Held& held, Instant until);
  // Null if it has been forgotten meanwhile.
  Held* take_back(const Delivery& delivery);
  void retry(Held& held, std::string_view why, Instant now);
  void bury(Held& held, std::uint32_t attempts, std::string_view why);
  std::string& records_of(Held& held);
  void remove(Held& held);
  void leave_flow(Held& held);
  void recycle(Held& held);

  // If it is large, and among the waiting events.
  void park(Held& held);
  void drop_record(Held& held);
  [[nodiscard]] bool can_unpark() const;

  void resume(Partition& partition);
  void forget(Partition& partition);
  // Those that are finished, or came by then. Returns whether there were any.
  bool pass_entries(Partition& partition, Instant arrived_by);
  void hand_in(Transaction& commit, std::size_t number);

  const Declaration& declaration_;
  const Keys& keys_;
  std::string first_name_ = keys_.name_space;
  std::unordered_map<std::string_view, std::size_t> subscription_by_type_;
  std::array<Partition, partitions> partitions_;
  std::vector<std::deque<Held*>> ready_;  // By subscription.
  std::multimap<Instant, Held*> backoffs_;
  std::deque<Held*> due_;         // Parked, and otherwise ready.
  std::vector<Held*> unparking_;  // What to_unpark() asked for.
  std::deque<Held> pool_;
  std::vector<Held*> spare_;
  std::vector<Flows::node_type> spare_flows_;
  std::size_t bytes_ = 0;
  std::size_t unparked_bytes_ = 0;
  std::size_t unsent_bytes_ = 0;  // Emitted, and in no commit yet.
  Duration pause_{};
  Instant next_pause_;
};

}  // namespace skald::events
