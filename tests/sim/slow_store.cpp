#include "tests/sim/slow_store.hpp"

#include "orchestrator/scheduler/log_entry.hpp"

namespace skald::sim {

using scheduler::Scheduler;

void SlowStore::later(std::function<void()> work) {
  world_.timeline.after(world_.dice.up_to(world_.climate.store_latency),
                        [this, owner = owner_, work = std::move(work)]() mutable {
                          if (owner == owner_) stalled_ ? held_up_.push_back(std::move(work)) : work();
                        });
}

void SlowStore::stall(bool stalled) {
  stalled_ = stalled;
  for (auto& work : std::exchange(held_up_, {})) later(std::move(work));
}

void SlowStore::commit(scheduler::Batch batch) {
  note_rewrites(batch);
  given_ = batch.number;
  waiting_.push_back(std::move(batch));
  if (!committing_) begin_commit();
}

void SlowStore::begin_commit() {
  committing_ = !waiting_.empty();
  if (!committing_) return;
  on_their_way_ = std::exchange(waiting_, {});
  later([this] {
    write();
    later([this] {
      post_([this, batch = stored_](Scheduler& scheduler) { scheduler.committed(reported_ = batch); });
      begin_commit();
    });
  });
}

void SlowStore::write() {
  stored_ = on_their_way_.back().number;
  store_.write(on_their_way_);
  on_their_way_.clear();
}

const scheduler::MemoryStore& SlowStore::contents() {
  store_.expire(world_.now() - world_.climate.retention);
  return store_;
}

void SlowStore::fetch(std::vector<std::string> ids) {
  if (!ids.empty() && world_.dice.percent(20))
    ids.resize(world_.dice.between(1, static_cast<std::uint32_t>(ids.size())));
  ids_asked_ = ids.size();
  later([this, ids = std::move(ids)] {
    scheduler::Fetched fetched = contents().read(ids);
    if (full_) fetched.room = 0;
    later([this, fetched = std::move(fetched)] {
      post_([this, fetched](Scheduler& scheduler) {
        const auto tell = [&](bool full) {
          world_.tap.note(full ? "the store is full" : "", [full](Ledger& ledger) { ledger.store_filled(full); });
        };
        if (fetched.room == 0) tell(true);
        ids_asked_.reset();
        scheduler.fetched(fetched);
        if (fetched.room == 0) tell(false);
      });
    });
  });
}

void SlowStore::browse(scheduler::Browse browse) {
  if (world_.dice.percent(30)) browse.limit = world_.dice.below(browse.limit + 1);
  later([this, browse = std::move(browse)] {
    later([this, browsed = contents().read(browse)] {
      post_([browsed](Scheduler& scheduler) { scheduler.browsed(browsed); });
    });
  });
}

std::uint64_t SlowStore::cut_off(Scheduler& dead) {
  if (!on_their_way_.empty() && world_.dice.percent(50)) write();
  if (!on_their_way_.empty() || !waiting_.empty()) world_.sights.add(Sight::crash_before_commit);
  if (stored_ > reported_) {
    world_.sights.add(Sight::crash_after_commit);
    dead.committed(stored_);
  }
  return stored_;
}

void SlowStore::play_out(Scheduler& dead) {
  do {
    dead.begin_turn(world_.now());
    dead.set_service(scheduler::Service::lapsed);
    if (const auto count = std::exchange(ids_asked_, std::nullopt)) dead.fetched({std::vector<std::string>(*count), 0});
    dead.end_turn();
  } while (ids_asked_);
  if (given_ > stored_) dead.committed(given_);
  ++owner_;
  waiting_.clear();
  on_their_way_.clear();
  held_up_.clear();
  committing_ = stalled_ = false;
}

scheduler::Recovered SlowStore::take_over() {
  scheduler::Recovered recovered = store_.take_over(world_.dice.roll());
  next_serial_ = recovered.next_serial;
  given_ = stored_ = reported_ = 0;
  return recovered;
}

// An older saga is logged whole when it is compacted, which follows a record, or else at a checkpoint.
void SlowStore::note_rewrites(const scheduler::Batch& batch) {
  scheduler::Recovered whole;
  replay(whole, batch.log_end, batch.log);
  for (const auto& [serial, saga] : whole.sagas) {
    if (serial >= next_serial_ || saga.archived_before) continue;
    std::string_view records = saga.journal;
    const Time started{saga::decode(records).at};
    Time updated = started;
    while (!records.empty()) updated = started + saga::decode(records).at;
    world_.sights.add(updated == batch.time ? Sight::compaction : Sight::checkpoint);
  }
  next_serial_ = batch.next_serial;
}

}  // namespace skald::sim
