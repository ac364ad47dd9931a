#include "orchestrator/definition/fields.hpp"

#include "orchestrator/definition/template.hpp"

namespace skald::definition {
namespace {

std::string text_in(const Yaml& value, std::string_view key, std::size_t most_bytes) {
  require_text(value, key);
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

std::string Fields::name(std::string_view key) const {
  return read(find(key), [&](const Yaml& value) { return name_in(value, key); }).value_or("");
}

std::string Fields::label(std::string_view key) const {
  return read(find(key), [&](const Yaml& value) { return text_in(value, key, limits::message_bytes); }).value_or("");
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
