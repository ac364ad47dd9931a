#include "orchestrator/scheduler/memory_store.hpp"

#include <algorithm>

#include "orchestrator/scheduler/log_entry.hpp"
#include "orchestrator/scheduler/scheduler.hpp"

namespace skald::scheduler {

Recovered MemoryStore::take_over(std::uint64_t origin) {
  committed_.reset();
  fetched_.reset();
  browsed_.reset();
  ++kept_.epoch;
  Recovered recovered = kept_;
  recovered.origin = origin;
  for (const LogEntry& entry : log_) replay(recovered, entry.end, entry.bytes);
  return recovered;
}

void MemoryStore::commit(Batch batch) {
  committed_ = batch.number;
  write({&batch, 1});
}

void MemoryStore::deliver(Scheduler& scheduler) {
  if (const auto batch = std::exchange(committed_, std::nullopt)) scheduler.committed(*batch);
  if (auto fetched = std::exchange(fetched_, std::nullopt)) scheduler.fetched(std::move(*fetched));
  if (auto browsed = std::exchange(browsed_, std::nullopt)) scheduler.browsed(std::move(*browsed));
}

void MemoryStore::write(std::span<Batch> batches) {
  const Batch& last = batches.back();
  LogEntry entry{last.log_end};
  for (Batch& batch : batches) {
    entry.bytes += batch.log;
    std::ranges::move(batch.definitions, std::back_inserter(kept_.definitions));
    for (auto& [serial, place] : batch.lock_places) {
      place.empty() ? void(kept_.lock_places.erase(serial)) : void(kept_.lock_places[serial] = std::move(place));
    }
    for (auto& [shelf, sagas] : batch.archived) {
      for (Archived& saga : sagas) archive(shelf, std::move(saga), last);
    }
  }
  kept_.log_end = last.log_end;
  kept_.next_serial = last.next_serial;
  if (!entry.bytes.empty()) log_.push_back(std::move(entry));
  while (!log_.empty() && log_.front().end <= last.log_needed_from) log_.pop_front();
}

void MemoryStore::archive(const Shelf& shelf, Archived saga, const Batch& last) {
  Finished& finished = archive_[saga.id];
  if (saga.again) index_.erase(finished.mark);
  finished = {{last.log_end, saga.serial}, std::move(saga.journal)};
  index_[finished.mark] = {shelf, std::move(saga.id), last.time};
}

Fetched MemoryStore::read(std::span<const std::string> ids) const {
  Fetched fetched;
  for (const std::string& id : ids) {
    const auto found = archive_.find(id);
    fetched.journals.push_back(found == archive_.end() ? "" : found->second.journal);
  }
  return fetched;
}

Browsed MemoryStore::read(const Browse& browse) const {
  Browsed browsed;
  const auto gather = [&](auto next, const auto& end) {
    for (; next != end && next->first.position <= browse.up_to.value_or(browse.from.position); ++next) {
      const auto& [mark, shelved] = *next;
      if (mark.serial >= browse.serials_below || !std::ranges::contains(browse.shelves, shelved.shelf)) continue;
      if (browsed.rows.size() == browse.limit) {
        browsed.resume_from = browsed.rows.empty() ? browse.from : browsed.rows.back().mark;
        return;
      }
      browsed.rows.push_back({mark, archive_.at(shelved.id).journal});
    }
  };
  if (browse.up_to) {
    gather(index_.upper_bound(browse.from), index_.end());
  } else {
    gather(std::make_reverse_iterator(index_.lower_bound(browse.from)), index_.rend());
  }
  return browsed;
}

void MemoryStore::expire(Time archived_by) {
  for (; !index_.empty() && index_.begin()->second.archived_at <= archived_by; index_.erase(index_.begin())) {
    archive_.erase(index_.begin()->second.id);
  }
}

}  // namespace skald::scheduler
