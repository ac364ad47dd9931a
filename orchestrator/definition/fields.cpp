#include "orchestrator/definition/fields.hpp"

#include <algorithm>
#include <limits>

#include <fmt/format.h>

#include "orchestrator/definition/template.hpp"

namespace skald::definition {
namespace {

void check_known(const Yaml& key, std::string_view what, std::span<const std::string_view> keys) {
  const std::string_view word = key.text().value_or("");
  if (std::ranges::find(keys, word) != keys.end()) return;
  std::string advice = suggestion(word, keys);
  if (advice.empty()) advice = fmt::format("; the keys are {}", fmt::join(keys, ", "));
  reject(key.at, "unknown key {} in {}{}", shown(key), what, advice);
}

std::string text_in(const Yaml& value, std::string_view key, std::size_t most_bytes) {
  if (!value.text()) {
    reject(value.at, "'{}' must be text, but {} is {}{}", key, shown(value), describe(value.type),
           value.plain ? "; put it in quotes" : "");
  }
  std::string text = fixed_text(value, quote(key));
  if (text.size() > most_bytes) {
    reject_as_too_large(value.at, "'{}' is {} bytes long; the limit is {}", key, text.size(), most_bytes);
  }
  return text;
}

}  // namespace

std::string name_in(const Yaml& value, std::string_view key) {
  std::string name = text_in(value, key, limits::name_bytes);
  if (name.empty()) reject(value.at, "'{}' is empty", key);
  if (printable(name) != name) reject(value.at, "'{}' holds a control character: {}", key, quote(name));
  if (name.starts_with(' ') || name.ends_with(' '))
    reject(value.at, "'{}' has a space at one end: {}", key, quote(name));
  return name;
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

template <typename Read>
auto Fields::read(const Yaml* value, Read convert) const -> std::optional<decltype(convert(*value))> {
  std::optional<decltype(convert(*value))> converted;
  if (value != nullptr) faults_->check([&] { converted = convert(*value); });
  return converted;
}

std::string Fields::name(std::string_view key) const {
  return read(find(key), [&](const Yaml& value) { return name_in(value, key); }).value_or("");
}

std::string Fields::label(std::string_view key) const {
  return read(find(key), [&](const Yaml& value) { return text_in(value, key, limits::message_bytes); }).value_or("");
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

std::optional<Expression> Fields::expression(std::string_view key, const Visible& visible, Type wanted) const {
  return read(find(key), [&](const Yaml& value) { return compile_template(value, key, visible, wanted); });
}

std::optional<Expression> Fields::any_value(std::string_view key, const Visible& visible) const {
  const Yaml::Entry* found = entry(key);
  return read(found == nullptr ? nullptr : found->value.get(),
              [&](const Yaml& value) { return compile_template(value, key, visible, std::nullopt); });
}

}  // namespace skald::definition
