#pragma once

#include <bitset>
#include <optional>
#include <span>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "common/limits.hpp"
#include "common/text.hpp"
#include "orchestrator/definition/expression.hpp"
#include "orchestrator/definition/source.hpp"

namespace skald::definition {

using StepSet = std::bitset<limits::steps>;

// Finds a step by its name. Does not own the names.
class StepNames {
 public:
  void add(std::string_view name, StepIndex step) {
    names_.push_back(name);
    steps_.emplace(name, step);
  }

  [[nodiscard]] std::optional<StepIndex> find(std::string_view name) const {
    const auto found = steps_.find(name);
    return found == steps_.end() ? std::nullopt : std::optional{found->second};
  }

  [[nodiscard]] std::span<const std::string_view> all() const { return names_; }

  [[noreturn]] void reject_unknown(std::string_view name, Position at) const {
    reject(at, "there is no step {}{}", quote(name), suggestion(name, names_));
  }

 private:
  std::vector<std::string_view> names_;
  std::unordered_map<std::string_view, StepIndex> steps_;
};

}  // namespace skald::definition
