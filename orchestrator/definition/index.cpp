#include "orchestrator/definition/index.hpp"

#include <algorithm>

namespace skald::definition {
namespace {

std::size_t hash_of(std::string_view canonical) { return std::hash<std::string_view>{}(canonical); }

// Says whether a value is equivalent to one that is sought.
auto matcher(Value sought) {
  return [text = sought.text(), bytes = sought.text() ? "" : canonical(sought)](Value candidate) {
    return text || candidate.text() ? text == candidate.text() : bytes == canonical(candidate);
  };
}

}  // namespace

std::optional<Value> element_at(Value list, std::uint64_t position) {
  if (position >= list.elements().size()) return std::nullopt;
  auto element = list.elements().begin();
  for (; position > 0; --position) ++element;
  return *element;
}

std::optional<Value> search(Value container, Value sought) {
  if (const auto text = sought.text(); text && container.type() == Type::map) return container.find(*text);
  const auto matches = matcher(sought);
  for (const Entry& entry : container.entries()) {
    if (matches(entry.key)) return entry.value;
  }
  for (const Value element : container.elements()) {
    if (matches(element)) return element;
  }
  return std::nullopt;
}

std::optional<Value> Index::element_at(std::uint64_t position) {
  if (position >= value_.elements().size()) return std::nullopt;
  find_children();
  return child(position);
}

std::optional<Value> Index::search(Value sought) {
  find_children();
  const std::uint32_t stride = value_.type() == Type::map ? 2 : 1;
  if (by_hash_.empty()) {
    by_hash_.reserve(bounds_.size() / stride);
    for (std::uint32_t number = 0; number + 1 < bounds_.size(); number += stride) {
      by_hash_.emplace_back(hash_of(skald::canonical(child(number))), number);
    }
    std::ranges::sort(by_hash_);
  }
  const std::size_t hash = hash_of(skald::canonical(sought));
  auto candidate = std::ranges::lower_bound(by_hash_, std::pair{hash, std::uint32_t{0}});
  for (; candidate != by_hash_.end() && candidate->first == hash; ++candidate) {
    if (equivalent(child(candidate->second), sought)) return child(candidate->second + stride - 1);
  }
  return std::nullopt;
}

std::string_view Index::canonical() {
  if (canonical_.empty()) canonical_ = skald::canonical(value_);
  return canonical_;
}

void Index::find_children() {
  if (!bounds_.empty()) return;
  const std::string_view whole = value_.bytes();
  const auto begins = [&](Value child) {
    bounds_.push_back(static_cast<std::uint32_t>(child.bytes().data() - whole.data()));
  };
  for (const Value element : value_.elements()) begins(element);
  for (const Entry& entry : value_.entries()) {
    begins(entry.key);
    begins(entry.value);
  }
  bounds_.push_back(static_cast<std::uint32_t>(whole.size()));
}

Value Index::child(std::size_t number) const {
  return Value::trusted(value_.bytes().substr(bounds_[number], bounds_[number + 1] - bounds_[number]));
}

}  // namespace skald::definition
