// Looking things up in a payload. Its bytes can only be walked from the start, which is best when it is done seldom.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "common/value.hpp"

namespace skald::definition {

// By walking. search() gives the value of a map's first equivalent key, or a list's first equivalent element.
std::optional<Value> element_at(Value list, std::uint64_t position);
std::optional<Value> search(Value container, Value sought);

// The same answers, for a large value that is asked often. Each part is built when it is first needed.
class Index {
 public:
  explicit Index(Value value) : value_{value} {}

  std::optional<Value> element_at(std::uint64_t position);
  std::optional<Value> search(Value sought);
  std::string_view canonical();

 private:
  void find_children();
  [[nodiscard]] Value child(std::size_t number) const;

  Value value_;
  std::vector<std::uint32_t> bounds_;  // Of the children: a list's elements, or a map's keys and values in turn.
  std::vector<std::pair<std::size_t, std::uint32_t>> by_hash_;  // The elements or keys, as numbers of children.
  std::string canonical_;
};

// Knows a value by its address, so its bytes must stay where they are.
class Indexes {
 public:
  Index& of(Value value) { return indexes_.try_emplace(value.bytes().data(), value).first->second; }

 private:
  std::unordered_map<const void*, Index> indexes_;
};

}  // namespace skald::definition
