// The events that a holding reads from among the waiting ones: those that it inherits, and those that it has parked.
#include "common/limits.hpp"
#include "events/dead_letters.hpp"
#include "events/holding.hpp"

namespace skald::events {
namespace {

// A record up to this size is never parked, and its buffer is used again.
constexpr std::size_t small_record_bytes = 1 * limits::kib;
static_assert(limits::held_events * small_record_bytes < limits::held_event_bytes);

}  // namespace

// The shortest first, since a partition is not read until it has all of its own.
std::vector<Waiting::Place> Holding::to_inherit() const {
  std::vector<std::size_t> heirs;
  for (std::size_t number = 0; number < partitions; ++number) {
    if (!partitions_[number].heritage.empty()) heirs.push_back(number);
  }
  std::ranges::stable_sort(heirs, {}, [this](std::size_t number) { return partitions_[number].heritage.size(); });
  std::vector<Waiting::Place> places;
  for (const std::size_t number : heirs) {
    for (const std::string& position : partitions_[number].heritage) {
      if (places.size() == Waiting::at_once) return places;
      places.push_back({number, position});
    }
  }
  return places;
}

void Holding::inherit(const Waiting& waiting, Instant now) {
  Partition& partition = partitions_.at(waiting.place.partition);
  partition.heritage.pop_front();
  const Event event = Record::read(waiting.record).event;
  const Subscription* subscription = declaration_.find(event.type);
  if (subscription == nullptr) {
    const std::string_view why = "the subscriber no longer handles this type";
    Record::note(Record::Kind::dead, event, declaration_.subscriber, why).append_to(partition.records);
    partition.letters.push_back(
        dead_letter(event, declaration_.subscriber, waiting.attempts, why, waiting.published()));
    partition.changed[waiting.place.position].clear();
    return;
  }
  Held& held = hold(waiting.record, subscription - declaration_.subscriptions.data(), waiting.published());
  held.position = waiting.place.position;
  held.attempt = waiting.attempts + 1;
  if (!join_flow(held)) return park(held);
  // Its due time is by another machine's clock.
  back_off(held, now + std::clamp(waiting.due - wall_clock(), Duration{}, Duration{subscription->max_backoff_ms}));
}

void Holding::park(Held& held) {
  if (held.entry == nullptr && held.record.size() > small_record_bytes) drop_record(held);
}

void Holding::drop_record(Held& held) {
  bytes_ -= held.record.size();
  if (std::exchange(held.unparked, false)) unparked_bytes_ -= held.record.size();
  held.event = {};
  held.record.capacity() > small_record_bytes ? std::string{}.swap(held.record) : held.record.clear();
}

// Retries and new events each have a share of the room, so that neither shuts the other out.
bool Holding::can_unpark() const { return !due_.empty() && unparked_bytes_ < limits::held_event_bytes / 4; }

// Unless an event is being retried, those behind it will be due next, and come along.
std::vector<Waiting::Place> Holding::to_unpark() {
  unparking_.clear();
  if (!can_unpark()) return {};
  for (auto first = due_.begin(); first != due_.end() && unparking_.size() < Waiting::at_once; ++first) {
    Held* held = *first;
    do {
      unparking_.push_back(held);
      held = held->attempt == 1 ? held->behind : nullptr;
    } while (held != nullptr && held->record.empty() && unparking_.size() < Waiting::at_once);
  }
  std::vector<Waiting::Place> places;
  places.reserve(unparking_.size());
  for (const Held* held : unparking_) places.push_back({partition_of(held->flow_hash), held->position});
  return places;
}

void Holding::unpark(std::span<const Waiting> found) {
  for (std::size_t index = 0; index < found.size(); ++index) {
    Held& held = *unparking_.at(index);
    held.record = found[index].record;
    held.event = Record::read(held.record).event;
    held.unparked = true;
    bytes_ += held.record.size();
    unparked_bytes_ += held.record.size();
    if (!held.resting) continue;
    due_.pop_front();
    make_ready(held);
  }
}

}  // namespace skald::events
