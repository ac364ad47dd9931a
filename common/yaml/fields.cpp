#include "common/yaml/fields.hpp"

#include <algorithm>
#include <limits>

#include <fmt/format.h>

#include "common/text.hpp"

namespace skald::yaml {
namespace {

void check_known(const Yaml& key, std::string_view what, std::span<const std::string_view> keys) {
  const std::string_view word = key.text().value_or("");
  if (std::ranges::contains(keys, word)) return;
  std::string advice = suggestion(word, keys);
  if (advice.empty()) advice = fmt::format("; the keys are {}", fmt::join(keys, ", "));
  reject(key.at, "unknown key {} in {}{}", shown(key), what, advice);
}

}  // namespace

std::string_view require_text(const Yaml& value, std::string_view key) {
  if (!value.text()) {
    reject(value.at, "'{}' must be text, but {} is {}{}", key, shown(value), describe(value.type),
           value.plain ? "; put it in quotes" : "");
  }
  return *value.text();
}

Fields::Fields(const Yaml& map, std::string_view what, std::span<const std::string_view> keys, Faults& faults)
    : at_{map.at}, what_{what}, faults_{&faults} {
  if (map.type != Type::map) {
    reject(map.at, "{} must be a map, with keys such as '{}', but {} is {}", what, keys.front(), shown(map),
           describe(map.type));
  }
  for (const Yaml::Entry& entry : map.entries) {
    const bool known = faults.check([&] {
      check_known(*entry.key, what, keys);
      if (entry.value->omitted) reject(entry.key->at, "{} has no value", shown(*entry.key));
      entries_.push_back(entry);
    });
    all_known_ &= known;
  }
}

const Yaml::Entry* Fields::entry(std::string_view key) const {
  const auto found = std::ranges::find_if(entries_, [&](const Yaml::Entry& each) { return each.key->text() == key; });
  return found == entries_.end() ? nullptr : &*found;
}

const Yaml* Fields::find(std::string_view key) const {
  const Yaml::Entry* found = entry(key);
  return found == nullptr || found->value->type == Type::nil ? nullptr : found->value.get();
}

Position Fields::position_of(std::string_view key) const {
  const Yaml::Entry* found = entry(key);
  return found == nullptr ? at_ : found->key->at;
}

void Fields::require(std::string_view key) const {
  if (!has(key) && all_known_) fault(key, "{} needs '{}'", what_, key);
}

bool Fields::flag(std::string_view key) const {
  const auto flag = read(find(key), [&](const Yaml& value) {
    const auto truth = value.value().boolean();
    if (!truth) reject(value.at, "'{}' must be true or false, but {} is {}", key, shown(value), describe(value.type));
    return *truth;
  });
  return flag.value_or(false);
}

std::optional<std::uint32_t> Fields::count(std::string_view key) const {
  return read(find(key), [&](const Yaml& value) {
    constexpr auto most = std::numeric_limits<std::uint32_t>::max();
    const std::uint64_t number = value.value().natural().value_or(0);
    if (number == 0 || number > most) {
      reject(value.at, "'{}' must be a whole number from 1 to {}, not {}{}", key, most, value.text() ? "the text " : "",
             shown(value));
    }
    return static_cast<std::uint32_t>(number);
  });
}

std::optional<Duration> Fields::duration(std::string_view key, Duration least) const {
  return read(find(key), [&](const Yaml& value) {
    const auto duration = parse_duration(outline(value));
    if (!duration) {
      if (duration.error().code == Code::too_large)
        reject_as_too_large(value.at, "'{}': {}", key, duration.error().message);
      reject(value.at, "'{}': {}", key, duration.error().message);
    }
    if (*duration < least)
      reject(value.at, "'{}' must be at least {}, not {}", key, format_duration(least), shown(value));
    return *duration;
  });
}

void for_each_entry(const Fields& fields, std::string_view key,
                    const std::function<void(const Yaml&, const Yaml&)>& read) {
  const Yaml* map = fields.find(key);
  if (map == nullptr) return;
  if (map->type != Type::map) return fields.fault(key, "'{}' must be a map, not {}", key, describe(map->type));
  for (const Yaml::Entry& entry : map->entries) fields.faults().check([&] { read(*entry.key, *entry.value); });
}

}  // namespace skald::yaml
