// Events that a subscriber's cursor has passed and that are not finished. Together they may be far larger than memory.
#pragma once

#include <deque>
#include <span>

#include "events/bus.hpp"

namespace skald::events {

struct Waiting {
  struct Place {
    std::size_t partition;
    std::string position;
  };
  // The most that read_waiting() should be asked for.
  static constexpr std::size_t at_once = 1'024;

  Place place;
  std::uint32_t attempts = 0;
  Time due;
  std::string record;  // Empty if there is no such event any more.

  [[nodiscard]] Time published() const;
  static std::string stored(std::uint32_t attempts, Time due, std::string_view record);
};

// In the order of the log.
std::deque<std::string> waiting_positions(const Session& session, std::string_view subscriber, std::size_t partition);
// Those at the first of `places`: at least one, and no more once they are as large as a full payload.
std::vector<Waiting> read_waiting(const Session& session, std::string_view subscriber,
                                  std::span<const Waiting::Place> places);

}  // namespace skald::events
