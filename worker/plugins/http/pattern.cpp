#include "worker/plugins/http/pattern.hpp"

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "common/text.hpp"
#include "common/yaml/fields.hpp"
#include "common/yaml/literal.hpp"
#include "worker/plugin/bytes.hpp"

namespace skald::http {
namespace {

using yaml::reject;

// The first few are msgpack, and have fields; the others are text.
constexpr std::size_t roots_with_fields = 4;
constexpr auto root_names = std::to_array<std::string_view>(
    {"input", "result", "cause", "meta", "id", "saga", "step", "key", "action_key", "token", "env"});
constexpr std::array root_members{&skald_command::input, &skald_command::result, &skald_command::cause,
                                  &skald_command::meta,  &skald_command::id,     &skald_command::saga,
                                  &skald_command::step,  &skald_command::key,    &skald_command::action_key,
                                  &skald_command::token};

std::vector<std::string> names_in(std::string_view spelling) {
  std::vector<std::string> names(1);
  for (const char character : spelling)
    character == '.' ? (void)names.emplace_back() : names.back().push_back(character);
  return names;
}

bool is_name(std::string_view name) {
  return !name.empty() && name.find_first_of(" \t\n[](){}'\"?:+*/<>=!&|,$") == std::string_view::npos;
}

std::string as_it_is(std::string_view text, const Reference& /*reference*/, std::string_view /*before*/) {
  return std::string{text};
}

}  // namespace

Reference::Reference(std::string_view spelling, yaml::Position at)
    : shown_{"${" + printable(spelling) + "}"}, fields_{names_in(spelling)} {
  if (!std::ranges::all_of(fields_, is_name)) {
    reject(at, "{} must be names joined by dots, as in ${{input.order.id}}; compute values in the saga", shown_);
  }
  const std::string root = fields_.front();
  fields_.erase(fields_.begin());
  root_ = std::ranges::find(root_names, root) - root_names.begin();
  if (root == "env") reject(at, "{} needs a variable's name, as in ${{env.TOKEN}}", shown_);
  if (root_ == root_names.size()) {
    const std::string advice = suggestion(root, root_names);
    reject(at, "unknown name {} in {}{}", quote(root), shown_,
           advice.empty() ? fmt::format("; the names are {}", fmt::join(root_names, ", ")) : advice);
  }
  if (root_ >= roots_with_fields && !fields_.empty()) reject(at, "in {}, '{}' is text and has no fields", shown_, root);
}

void Reference::write(Writer out, const Command& command) const {
  const auto member = root_members.at(root_);
  const std::string_view bytes = worker::view_of(command.raw().*member);
  if (root_ >= roots_with_fields) return bytes.empty() ? out.nil() : out.write(bytes);
  Value value = bytes.empty() ? Value{} : Value::trusted(bytes);
  for (const std::string& field : fields_) {
    const auto found = value.find(field);
    if (!found && member == &skald_command::input) throw Unfit{shown_ + " is missing"};
    value = found.value_or(Value{});
  }
  out.write(value);
}

std::string Reference::text(const Command& command) const {
  std::string bytes;
  write(Writer{bytes}, command);
  const Value value = Value::trusted(bytes);
  if (const auto text = value.text()) return std::string{*text};
  if (const auto natural = value.natural()) return std::to_string(*natural);
  if (const auto integer = value.integer()) return std::to_string(*integer);
  if (const auto truth = value.boolean()) return *truth ? "true" : "false";
  if (root_members.at(root_) == &skald_command::result && !command.result()) {
    throw Unfit{shown_ + " is missing, because the action's output is not known; ${action_key} always is"};
  }
  throw Unfit{fmt::format("{} is {}; it must be text, an integer or a boolean", shown_, describe(value.type()))};
}

bool Reference::is_token() const { return root_members.at(root_) == &skald_command::token; }

TextPattern::TextPattern(const yaml::Yaml& value, std::string_view key, Secrets& secrets) {
  constexpr std::string_view variable = "env.";
  for (std::string_view rest = yaml::require_text(value, key); !rest.empty();) {
    if (rest.starts_with("$${")) {
      parts_.emplace_back("${");
      rest.remove_prefix(3);
    } else if (rest.starts_with("${")) {
      const yaml::Position at = value.position_of(rest.data());
      const std::size_t end = rest.find('}');
      if (end == std::string_view::npos) reject(at, "this '${{' is never closed; a literal one is written '$${{'");
      const std::string_view spelling = yaml::trimmed(rest.substr(2, end - 2));
      if (spelling.starts_with(variable)) {
        parts_.emplace_back(secrets.read(std::string{spelling.substr(variable.size())}, at));
      } else {
        parts_.emplace_back(Reference{spelling, at});
      }
      rest.remove_prefix(end + 1);
    } else {
      const std::string_view plain = rest.substr(0, rest.find('$', 1));
      parts_.emplace_back(std::string{plain});
      rest.remove_prefix(plain.size());
    }
  }
}

std::string TextPattern::fill(const Command& command, Encoder encode) const {
  std::string text;
  for (const auto& part : parts_) {
    const auto* reference = std::get_if<Reference>(&part);
    text += reference == nullptr ? std::get<std::string>(part) : encode(reference->text(command), *reference, text);
  }
  return text;
}

std::string TextPattern::fixed() const {
  std::string text;
  for (const auto& part : parts_) {
    if (const auto* plain = std::get_if<std::string>(&part)) text += *plain;
  }
  return text;
}

const Reference* TextPattern::first_reference() const {
  for (const auto& part : parts_) {
    if (const auto* reference = std::get_if<Reference>(&part)) return reference;
  }
  return nullptr;
}

bool TextPattern::holds_token() const {
  return std::ranges::any_of(parts_, [](const auto& part) {
    const auto* reference = std::get_if<Reference>(&part);
    return reference != nullptr && reference->is_token();
  });
}

bool holds_token(const yaml::Yaml& value, Secrets& secrets) {
  if (value.text()) return TextPattern{value, "body", secrets}.holds_token();
  return std::ranges::any_of(value.elements, [&](const auto& element) { return holds_token(*element, secrets); }) ||
         std::ranges::any_of(value.entries, [&](const auto& entry) { return holds_token(*entry.value, secrets); });
}

ValuePattern value_pattern(const yaml::Yaml& value, Secrets& secrets) {
  if (value.text()) {
    const TextPattern text{value, "body", secrets};
    if (text.is_one_reference()) return std::bind_front(&Reference::write, *text.first_reference());
    return [text](Writer out, const Command& command) { out.write(text.fill(command, as_it_is)); };
  }
  std::string head;
  std::vector<ValuePattern> children;
  if (value.type == Type::list) {
    Writer{head}.list(value.elements.size());
    for (const auto& element : value.elements) children.push_back(value_pattern(*element, secrets));
  } else if (value.type == Type::map) {
    Writer{head}.map(value.entries.size());
    for (const auto& entry : value.entries) {
      if (!entry.key->text() || entry.key->text()->contains("${")) {
        reject(entry.key->at, "a key in 'body' must be fixed text, which {} is not", shown(*entry.key));
      }
      children.push_back(value_pattern(*entry.key, secrets));
      children.push_back(value_pattern(*entry.value, secrets));
    }
  } else {
    head = value.scalar;
  }
  return [head, children = std::move(children)](Writer out, const Command& command) {
    out.buffer() += head;
    for (const ValuePattern& child : children) child(out, command);
  };
}

}  // namespace skald::http
