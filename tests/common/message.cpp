#include "tests/common/message.hpp"

#include <stdexcept>

#include "common/json.hpp"

namespace skald::test {
namespace {

Value child_of(Value parent, std::string_view name) {
  for (std::size_t index = 0; const Value element : parent.elements()) {
    if (std::to_string(index++) == name) return element;
  }
  return parent[name];
}

}  // namespace

std::vector<std::string> words_in(std::string_view line) {
  std::vector<std::string> words(1);
  bool quoted = false;
  int depth = 0;
  for (const char letter : line) {
    if (letter == '"') quoted = !quoted;
    if (!quoted && (letter == '{' || letter == '[')) ++depth;
    if (!quoted && (letter == '}' || letter == ']')) --depth;
    if (letter == ' ' && !quoted && depth == 0) {
      words.emplace_back();
    } else {
      words.back() += letter;
    }
  }
  std::erase(words, "");
  return words;
}

std::string shown(Value value) {
  if (value.is_nil()) return "-";
  return value.text() ? std::string{*value.text()} : to_json(value).value();
}

std::string text_of_size(std::size_t bytes) {
  constexpr std::size_t header_bytes = 5;
  return std::string(bytes - header_bytes, 'x');
}

Message::Message(std::string_view line) {
  for (const std::string& word : words_in(line)) word.contains('=') ? with(word) : with("op", word);
}

Message& Message::with(std::string_view assignment) {
  const std::string_view name = assignment.substr(0, assignment.find('='));
  const std::string_view text = assignment.substr(name.size() + 1);
  const Result<std::string> json = from_json(text, name);
  if (json) return with(name, Value::trusted(*json));
  if (text.find_first_of("{[\"") == 0) throw std::invalid_argument{json.error().message};
  return with(name, text);
}

Value Message::at(std::string_view path) const {
  Value found = value();
  while (!path.empty()) {
    const std::string_view name = path.substr(0, path.find('.'));
    found = child_of(found, name);
    path.remove_prefix(std::min(name.size() + 1, path.size()));
  }
  return found;
}

Message batch_of(const std::vector<Message>& messages) {
  ListWriter list;
  for (const Message& message : messages) list.next().write(message.value());
  return Message{list.list()};
}

}  // namespace skald::test
