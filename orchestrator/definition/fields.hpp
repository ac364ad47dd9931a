// Reads a YAML map whose keys are known. A value that is wrong is recorded as a fault, and then counts as absent.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "common/time.hpp"
#include "orchestrator/definition/parser.hpp"

namespace skald::definition {

// The text of a saga's, step's, signal's or handler's name. `key` is the one that holds it.
std::string name_in(const Yaml& value, std::string_view key);

class Fields {
 public:
  // Throws if `map` is no map. `what` names it, as in "a step".
  Fields(const Yaml& map, std::string_view what, std::span<const std::string_view> keys, Faults& faults);

  // A key set to null counts as absent, except where nil is a value: see any_value().
  [[nodiscard]] const Yaml* find(std::string_view key) const;
  [[nodiscard]] bool has(std::string_view key) const { return find(key) != nullptr; }
  // Of the key, or else of the map.
  [[nodiscard]] Position position_of(std::string_view key) const;
  // If not, a key that seems to be missing may only be misspelt.
  [[nodiscard]] bool all_known() const { return all_known_; }

  void require(std::string_view key) const;

  [[nodiscard]] std::string name(std::string_view key) const;
  [[nodiscard]] std::string label(std::string_view key) const;
  [[nodiscard]] bool flag(std::string_view key) const;
  [[nodiscard]] std::optional<std::uint32_t> count(std::string_view key) const;
  [[nodiscard]] std::optional<Duration> duration(std::string_view key, Duration least = Duration{1}) const;
  [[nodiscard]] std::optional<Expression> expression(std::string_view key, const Visible& visible, Type wanted) const;
  [[nodiscard]] std::optional<Expression> any_value(std::string_view key, const Visible& visible) const;

  // Records a fault at `key`.
  template <typename... Args>
  void fault(std::string_view key, fmt::format_string<Args...> format, Args&&... args) const {
    faults_->check([&] { reject(position_of(key), format, std::forward<Args>(args)...); });
  }
  [[nodiscard]] Faults& faults() const { return *faults_; }

 private:
  [[nodiscard]] const Yaml::Entry* entry(std::string_view key) const;

  template <typename Read>
  auto read(const Yaml* value, Read convert) const -> std::optional<decltype(convert(*value))>;

  Position at_;
  std::string_view what_;
  Faults* faults_;
  std::vector<Yaml::Entry> entries_;  // Those with a known key.
  bool all_known_ = true;
};

}  // namespace skald::definition
