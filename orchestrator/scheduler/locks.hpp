// Sagas with the same lock run one at a time, in the order of their starts.
// Nothing is stored here: each saga's journal names its lock, and serials give the order.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include "orchestrator/saga/terms.hpp"

namespace skald::scheduler {

class Locks {
 public:
  using Serial = saga::Serial;

  // Says whether the saga holds the lock at once.
  bool join(std::string_view name, Serial serial) {
    std::set<Serial>& line = lines_[std::string{name}];
    line.insert(line.end(), serial);
    return line.size() == 1;
  }

  // The saga to which the lock passes, if this one held it.
  std::optional<Serial> leave(std::string_view name, Serial serial) {
    const auto found = lines_.find(name);
    std::set<Serial>& line = found->second;
    const bool held = *line.begin() == serial;
    line.erase(serial);
    if (!line.empty()) return held ? std::optional{*line.begin()} : std::nullopt;
    lines_.erase(found);
    return std::nullopt;
  }

  [[nodiscard]] Serial holder(std::string_view name) const { return *lines_.find(name)->second.begin(); }

 private:
  std::map<std::string, std::set<Serial>, std::less<>> lines_;
};

}  // namespace skald::scheduler
