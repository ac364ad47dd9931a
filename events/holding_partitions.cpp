// A holding's partitions: committing what has been done in them, and giving them up.
#include <algorithm>

#include "events/dead_letters.hpp"
#include "events/holding.hpp"

namespace skald::events {
namespace {

// How long an unfinished event may hold up what the others of its partition have emitted.
constexpr Duration entry_patience{10};
constexpr Duration first_pause{250};

}  // namespace

void Holding::adopt(const Claim& claim) {
  Partition& partition = partitions_.at(claim.partition);
  partition.owned = true;
  partition.read = partition.committed = claim.cursor;
  partition.heritage = claim.waiting;
}

std::size_t Holding::owned() const { return std::ranges::count_if(partitions_, &Partition::owned); }

std::vector<Cursor> Holding::cursors() const {
  std::vector<Cursor> all;
  for (std::size_t number = 0; number < partitions; ++number) {
    if (partitions_[number].readable()) all.push_back({number, partitions_[number].read});
  }
  return all;
}

// A partition changes hands only while none of its handlers runs. So that one slow handler does not hold up the
// partition's other flows for long, a pause that does not bring that about ends, and the next is twice as long.
void Holding::aim_for(std::size_t share, Instant now) {
  std::vector<Partition*> own;
  for (Partition& partition : partitions_) {
    if (partition.owned) own.push_back(&partition);
  }
  const auto is_paused = [](const Partition* partition) { return partition->paused_until.has_value(); };
  const auto paused = std::ranges::find_if(own, is_paused);
  if (own.size() <= share || (paused != own.end() && *(*paused)->paused_until <= now)) {
    for (Partition* partition : own) resume(*partition);
    if (own.size() <= share) pause_ = {};
    next_pause_ = now + pause_;
  } else if (paused == own.end() && now >= next_pause_) {
    pause_ = std::max(first_pause, 2 * pause_);
    std::ranges::stable_sort(own, {}, &Partition::running);
    for (Partition* partition : std::span{own}.first(own.size() - share)) partition->paused_until = now + pause_;
  }
}

void Holding::give_up_all() {
  for (Partition& partition : partitions_) {
    if (partition.owned) partition.paused_until = Instant::max();
  }
}

void Holding::resume(Partition& partition) {
  partition.paused_until.reset();
  for (Held* held : std::exchange(partition.set_aside, {})) make_ready(*held);
}

void Holding::forget() {
  for (Partition& partition : partitions_) forget(partition);
  unsent_bytes_ = 0;
}

void Holding::forget(Partition& partition) {
  const auto inside = [&](const Held* held) { return &partition_holding(*held) == &partition; };
  for (auto& queue : ready_) std::erase_if(queue, inside);
  std::erase_if(due_, inside);
  std::erase_if(backoffs_, [&](const auto& backoff) { return inside(backoff.second); });
  Partition left{.running = partition.running};
  for (const auto& [hash, flow] : partition.flows) {
    for (Held* next = flow.first; next != nullptr;) {
      Held& held = *std::exchange(next, std::exchange(next->behind, nullptr));
      held.forgotten = true;
      held.running ? void(left.flows.emplace(hash, Flow{&held, &held})) : recycle(held);
    }
  }
  partition = std::move(left);
}

void Holding::prepare(Transaction& commit, Instant now, bool thorough) {
  unsent_bytes_ = 0;
  for (std::size_t number = 0; number < partitions; ++number) {
    Partition& partition = partitions_[number];
    if (!partition.owned) continue;
    const bool going = partition.paused_until && partition.running == 0;
    const bool passed = pass_entries(partition, going ? Instant::max() : now - entry_patience);
    const EntryId cursor = partition.entries.empty() ? partition.read : partition.entries.front().before;
    if (cursor != partition.committed && (passed || thorough || going)) {
      commit.group("SETID", number, declaration_.subscriber, cursor.text());
      partition.committed = cursor;
    }
    hand_in(commit, number);
    for (const Open& entry : partition.entries) unsent_bytes_ += entry.records.size();
    if (!going) continue;
    commit.call("HDEL", keys_.owners(declaration_.subscriber), number);
    forget(partition);
  }
}

bool Holding::pass_entries(Partition& partition, Instant arrived_by) {
  const std::size_t before = partition.entries.size();
  for (; !partition.entries.empty(); partition.entries.pop_front()) {
    Open& entry = partition.entries.front();
    if (entry.unfinished > 0 && entry.arrived > arrived_by) break;
    for (Held* held : entry.events) {
      if (held == nullptr) continue;
      held->entry = nullptr;
      held->position = Position{entry.id, held->index}.text();
      partition.changed[held->position] = Waiting::stored(held->attempt - 1, held->due, held->record);
      if (partition.flows.at(held->flow_hash).first->resting) park(*held);
    }
    partition.records += entry.records;
    std::ranges::move(entry.letters, std::back_inserter(partition.letters));
  }
  return partition.entries.size() < before;
}

void Holding::hand_in(Transaction& commit, std::size_t number) {
  Partition& partition = partitions_[number];
  commit.append(number, std::exchange(partition.records, {}));
  for (const std::string& letter : std::exchange(partition.letters, {})) post_dead_letter(commit, keys_, letter);
  if (partition.changed.empty()) return;
  std::vector<std::string> stored, deleted;
  for (auto& [position, waiting] : std::exchange(partition.changed, {})) {
    (waiting.empty() ? deleted : stored).push_back(position);
    if (!waiting.empty()) stored.push_back(std::move(waiting));
  }
  const std::string key = keys_.waiting(declaration_.subscriber, number);
  commit.call_with_all("HSET", key, stored);
  commit.call_with_all("HDEL", key, deleted);
}

Instant Holding::next_commit() const {
  if (can_unpark()) return {};
  Instant due = Instant::max();
  for (const Partition& partition : partitions_) {
    const bool going = partition.paused_until && partition.running == 0;
    if (going || !partition.changed.empty() || !partition.heritage.empty()) return {};
    if (partition.entries.empty()) continue;
    const Open& first = partition.entries.front();
    due = std::min(due, first.unfinished == 0 ? Instant{} : first.arrived + entry_patience);
  }
  return due;
}

}  // namespace skald::events
