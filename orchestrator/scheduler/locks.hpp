// Sagas with the same lock run one at a time, in the order of their starts.
// Nothing is stored here: each saga's journal names its lock, and serials give the order.
#pragma once

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "orchestrator/saga/terms.hpp"

namespace skald::scheduler {

class Locks {
 public:
  using Serial = saga::Serial;

  // Says whether the saga holds the lock at once.
  bool join(std::string_view name, Serial serial) {
    auto& [kept_name, line] = *lines_.try_emplace(std::string{name}).first;
    line.insert(line.end(), serial);
    if (line.size() == 2) contended_.insert(kept_name);
    return line.size() == 1;
  }

  // The saga to which the lock passes, if this one held it.
  std::optional<Serial> leave(std::string_view name, Serial serial) {
    const auto found = lines_.find(name);
    std::set<Serial>& line = found->second;
    const bool held = *line.begin() == serial;
    line.erase(serial);
    if (line.size() == 1) contended_.erase(name);
    if (!line.empty()) return held ? std::optional{*line.begin()} : std::nullopt;
    lines_.erase(found);
    return std::nullopt;
  }

  [[nodiscard]] Serial holder(std::string_view name) const { return *lines_.find(name)->second.begin(); }

  [[nodiscard]] std::size_t held() const { return lines_.size(); }

  struct Line {
    std::string_view name;
    Serial holder;
    std::size_t waiting;
  };
  // Some of the locks, those that sagas wait for first. It looks at a bounded number.
  [[nodiscard]] std::vector<Line> longest_lines() const {
    constexpr std::size_t looked_at = 2'000, shown = 100;
    std::vector<Line> lines;
    for (auto name = contended_.begin(); name != contended_.end() && lines.size() < looked_at; ++name) {
      lines.push_back({*name, holder(*name), lines_.find(*name)->second.size() - 1});
    }
    std::ranges::stable_sort(lines, std::greater{}, &Line::waiting);
    lines.resize(std::min(lines.size(), shown));
    for (auto line = lines_.begin(); line != lines_.end() && lines.size() < shown; ++line) {
      if (line->second.size() == 1) lines.push_back({line->first, *line->second.begin(), 0});
    }
    return lines;
  }

 private:
  std::set<std::string_view> contended_;
  std::map<std::string, std::set<Serial>, std::less<>> lines_;
};

}  // namespace skald::scheduler
