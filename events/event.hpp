// An event, and the records in which streams hold events. docs/event-format.md describes them.
#pragma once

#include <algorithm>
#include <compare>

#include "common/time.hpp"
#include "common/value.hpp"

namespace skald::events {

// A flow stays in one. Part of the format.
inline constexpr std::size_t partitions = 16;

// Does not own its bytes.
struct Event {
  std::string_view type;
  std::string_view flow;
  std::string_view id;     // Unique among the flow's events of this type. A repeat has the same.
  std::string_view cause;  // The id of the event that led to this one, if any.
  std::uint32_t hops = 0;
  std::string_view source;  // The subscriber that emitted it, or whatever a publisher calls itself.
  Value meta;               // A map of texts, which passes on to every event that this one causes.
  Value data;
};

Result<> check(const Event& event);

// Where an event's cause and hops travel through an outbox row or a saga, which have no other place for them.
inline constexpr const char* cause_in_meta = "skald.cause";
inline constexpr const char* hops_in_meta = "skald.hops";

inline constexpr std::string_view default_name_space = "default";
inline constexpr std::size_t digest_digits = 32;

// The same at every delivery of `event` to `subscriber`, and for nothing else. It ends with a digest.
std::string delivery_key(std::string_view subscriber, const Event& event,
                         std::string_view name_space = default_name_space);
// Into a buffer that is used again.
void write_delivery_key(std::string& key, std::string_view subscriber, const Event& event, std::string_view name_space);
// What the keys of all events begin with, and no step's; and those of one namespace, since no name has a '~'.
inline constexpr std::string_view key_prefix = "event~";
std::string key_prefix_of(std::string_view name_space);
// Hexadecimal digits that stand for `parts`.
std::string digest(std::initializer_list<std::string_view> parts);

std::uint64_t hash_of(std::string_view flow);
inline std::size_t partition_of(std::uint64_t flow_hash) { return flow_hash % partitions; }

struct Record {
  // All but the first concern one subscriber. The last three are notes for traces, and hold no meta or data.
  enum class Kind : std::uint8_t { event, replay, error, dead, discarded };

  Kind kind = Kind::event;
  Event event;
  std::string_view subscriber;
  std::string_view message;
  Time published;  // Of a replay: when the event first entered the log.

  static Record note(Kind kind, const Event& event, std::string_view subscriber, std::string_view message = {});
  // Removes the first of `records`. Throws std::runtime_error if it is damaged.
  static Record take(std::string_view& records);
  static Record read(std::string_view records) { return take(records); }
  // The bytes of the first, with no need to read it.
  static std::string_view skip(std::string_view& records);
  // The event's type if `record` is to be delivered to `subscriber`, or else empty. Far cheaper than read().
  static std::string_view type_for(std::string_view subscriber, std::string_view record);
  void append_to(std::string& records) const;
  [[nodiscard]] std::string bytes() const;
};

// Redis's name for an entry of a stream.
struct EntryId {
  std::uint64_t milliseconds = 0;
  std::uint64_t sequence = 0;

  // Empty text is the id before all others.
  static EntryId parse(std::string_view text);
  static EntryId first_at(Time time) {
    return {static_cast<std::uint64_t>(std::max(time, Time{}).time_since_epoch().count())};
  }
  [[nodiscard]] std::string text() const;
  [[nodiscard]] Time time() const { return Time{Duration{milliseconds}}; }
  [[nodiscard]] EntryId next() const { return {milliseconds + (sequence == UINT64_MAX ? 1 : 0), sequence + 1}; }
  auto operator<=>(const EntryId&) const = default;
};

// Where a record is in its partition.
struct Position {
  EntryId entry;
  std::uint32_t index = 0;

  // Sorts as positions do.
  [[nodiscard]] std::string text() const;
  static Time time_in(std::string_view text);
};

// For what we stored ourselves. Each throws std::runtime_error if `bytes` do not begin with such a value.
std::string_view take_text(std::string_view& bytes);
std::string_view take_binary(std::string_view& bytes);
std::uint64_t take_number(std::string_view& bytes);

}  // namespace skald::events
