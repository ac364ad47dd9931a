#include "orchestrator/scheduler/residents.hpp"

#include <algorithm>

#include "common/invariant.hpp"
#include "common/limits.hpp"
#include "common/prefetch.hpp"
#include "orchestrator/scheduler/log_entry.hpp"

namespace skald::scheduler {
namespace {

// The log may be twice what it needs to be, and this much more. Each byte is then copied about once.
constexpr std::size_t log_slack = 1 * limits::mib;
constexpr std::size_t checkpoint_slice = 256 * limits::kib;

}  // namespace

Residents::~Residents() {
  for (const auto& [serial, resident] : by_serial_) {
    resident.counts->leave(resident.saga.state());
    footprint_ -= resident.footprint;
  }
}

Resident* Residents::find(std::string_view id) {
  const auto found = by_id_.find(id);
  return found == by_id_.end() ? nullptr : *found;
}

Resident* Residents::find_in_tree(Serial serial) {
  if (by_serial_.empty() || serial < by_serial_.begin()->first) return nullptr;
  const auto found = by_serial_.find(serial);
  if (found == by_serial_.end()) return nullptr;
  recent_at(serial) = {serial, found};
  return &found->second;
}

// A saga says where its parts are, so it is loaded first.
void Residents::look_ahead(Serial serial) {
  if (const Resident* later = find_if_recent(serial + 4 * serial_step_)) prefetch(std::span{later, 1});
  if (const Resident* soon = find_if_recent(serial + 2 * serial_step_)) soon->saga.prefetch_parts();
}

void Residents::weigh(Resident& resident) {
  footprint_ -= std::exchange(resident.footprint, static_cast<std::uint32_t>(resident.saga.footprint()));
  footprint_ += resident.footprint;
}

const saga::Saga* Residents::oldest_unfinished() const {
  const auto found =
      std::ranges::find_if(by_serial_, [](const auto& entry) { return !is_final(entry.second.saga.state()); });
  return found == by_serial_.end() ? nullptr : &found->second.saga;
}

Serial Residents::walk_down(Serial below, Among among, const std::function<bool(const saga::Saga&)>& visit) const {
  const auto walk = [&](const auto& index, auto saga_at) -> Serial {
    constexpr std::size_t sagas_per_slice = 4096;
    auto next = std::make_reverse_iterator(index.lower_bound(below));
    for (std::size_t seen = 1; next != index.rend(); ++next, ++seen) {
      const saga::Saga& saga = saga_at(*next);
      if (!visit(saga) || seen == sagas_per_slice) return saga.serial();
    }
    return 0;
  };
  if (among == Among::all)
    return walk(by_serial_, [](const auto& entry) -> const saga::Saga& { return entry.second.saga; });
  return walk(unusual_, [&](Serial serial) -> const saga::Saga& { return by_serial_.at(serial).saga; });
}

Resident& Residents::add(saga::Saga&& saga) {
  const Serial serial = saga.serial();
  const auto place = by_serial_.try_emplace(by_serial_.end(), serial, std::move(saga));
  recent_at(serial) = {serial, place};
  Resident& resident = place->second;
  const bool unique = by_id_.insert(&resident).second;
  invariant(unique, "one id has one saga");
  resident.counts = &census_.of(resident.saga);
  if (!is_final(resident.saga.state())) resident.counts->enter(resident.saga.state());
  weigh(resident);
  note_if_unusual(resident);
  return resident;
}

void Residents::restore(Resident& resident, const Recovered::Unfinished& logged) {
  resident.saga.shrink_if_waiting();
  weigh(resident);
  resident.logged_at = logged.logged_at;
  resident.archived_before = logged.archived_before;
  set_logged_bytes(resident, resident.saga.journal().size());
  log_order_.emplace(logged.logged_at, resident.saga.serial());
}

void Residents::note_if_unusual(Resident& resident) {
  const saga::Saga& saga = resident.saga;
  if (resident.unusual || (saga.state() == saga::State::running && !saga.troubled_before())) return;
  resident.unusual = true;
  unusual_.insert(unusual_.end(), saga.serial());
}

void Residents::mark_changed(Resident& resident) {
  note_if_unusual(resident);
  if (!std::exchange(resident.changed, true)) changed_.push_back(&resident);
}

void Residents::evict_if_archived(Resident& resident, std::uint64_t committed) {
  if (resident.changed || resident.logged_bytes > 0 || resident.last_batch > committed) return;
  if (resident.unusual) unusual_.erase(resident.saga.serial());
  footprint_ -= resident.footprint;
  by_id_.erase(&resident);
  const Serial serial = resident.saga.serial();
  if (Recent& recent = recent_at(serial); recent.serial == serial) {
    by_serial_.erase(std::exchange(recent, {}).place);
  } else {
    by_serial_.erase(serial);
  }
}

void Residents::set_logged_bytes(Resident& resident, std::size_t bytes) {
  logged_bytes_ += bytes - resident.logged_bytes;
  resident.logged_bytes = static_cast<std::uint32_t>(bytes);
}

void Residents::log_whole(Resident& resident, Batch& batch) {
  const saga::Saga& saga = resident.saga;
  resident.logged_at = log_end_ + batch.log.size();
  log_order_.emplace(resident.logged_at, saga.serial());
  append_change(batch.log, saga.serial(), resident.archived_before ? Change::reopened : Change::whole, saga.journal());
}

void Residents::write_changes(Batch& batch, std::vector<Serial>& archived) {
  for (Resident* resident : changed_) {
    saga::Saga& saga = resident->saga;
    look_ahead(saga.serial());
    const bool compacted = saga.compact();
    if (saga.retired()) {
      append_change(batch.log, saga.serial(), Change::archived);
      batch.archived[{saga.definition().name, saga.state()}].push_back(
          {saga.serial(), std::string{saga.id()}, std::string{saga.journal()},
           std::exchange(resident->archived_before, true),
           resident->logged_bytes > 0 ? std::optional{resident->logged_at} : std::nullopt});
      archived.push_back(saga.serial());
    } else if (resident->logged_bytes == 0 || compacted) {
      log_whole(*resident, batch);
    } else {
      append_change(batch.log, saga.serial(), Change::more, saga.journal().substr(resident->logged_bytes));
    }
    saga.shrink_if_waiting();
    weigh(*resident);
    set_logged_bytes(*resident, saga.retired() ? 0 : saga.journal().size());
    resident->changed = false;
    resident->last_batch = batch.number;
  }
  changed_.clear();
}

Resident* Residents::oldest_in_log() {
  for (; !log_order_.empty(); log_order_.pop()) {
    Resident* resident = find(log_order_.top().second);
    if (resident != nullptr && resident->logged_bytes > 0 && resident->logged_at == log_order_.top().first) {
      return resident;
    }
  }
  return nullptr;
}

void Residents::checkpoint(Batch& batch) {
  // Copying at least twice as fast as the log grows is sure to catch up.
  const std::size_t enough = 3 * batch.log.size() + checkpoint_slice;
  while (batch.log.size() < enough) {
    Resident* oldest = oldest_in_log();
    if (oldest == nullptr || log_end_ + batch.log.size() - oldest->logged_at <= 2 * logged_bytes_ + log_slack) return;
    log_whole(*oldest, batch);
  }
}

void Residents::finish(Batch& batch) {
  batch.log_end = log_end_ += batch.log.size();
  const Resident* oldest = oldest_in_log();
  batch.log_needed_from = oldest == nullptr ? log_end_ : oldest->logged_at;
}

}  // namespace skald::scheduler
