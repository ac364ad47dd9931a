// How many more bytes of new sagas the store can take, as far as a scheduler knows. Each fetch tells it anew.
#pragma once

#include <cstdint>
#include <limits>

#include "common/limits.hpp"
#include "common/time.hpp"

namespace skald::scheduler {

class Room {
 public:
  void told(std::int64_t bytes, Time now) {
    bytes_ = bytes;
    told_at_ = now;
  }

  // Says whether there was enough.
  bool take(std::size_t bytes, Time now) {
    if (bytes_ < static_cast<std::int64_t>(bytes)) return false;
    bytes_ -= static_cast<std::int64_t>(bytes);
    taken_at_ = now;
    return true;
  }

  [[nodiscard]] bool ample() const { return bytes_ > ample_bytes; }
  // Others use the store too, and its limit can be changed while it runs.
  [[nodiscard]] bool known(Time now) const { return std::chrono::abs(now - told_at_) < shelf_life; }
  // While sagas keep starting, asking early spares each of them the wait for the answer.
  [[nodiscard]] bool worth_asking(Time now) const {
    return now - told_at_ >= shelf_life / 2 && std::chrono::abs(now - taken_at_) < busy_for;
  }

 private:
  static constexpr std::int64_t ample_bytes = 32 * limits::mib;
  static constexpr Duration shelf_life{20};
  static constexpr Duration busy_for{100};

  std::int64_t bytes_ = std::numeric_limits<std::int64_t>::max();
  Time told_at_;
  Time taken_at_;
};

}  // namespace skald::scheduler
