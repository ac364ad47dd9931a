// Reads the fields of one message. The first fault is kept, so that a request can be read without a check per field.
#pragma once

#include <array>
#include <bitset>
#include <optional>
#include <span>

#include "common/names.hpp"
#include "common/time.hpp"
#include "common/value.hpp"

namespace skald::scheduler {

// The commonest come first.
// clang-format off
enum class Key : std::uint8_t {
  op, token, status, output, ref, saga, id, input, wait, message, meta, handlers, capacity, holding, source, history,
  state, troubled, limit, cursor, reason, name, data, step, index, group, search, version, phase, local,
};
inline constexpr auto keys = names<Key>(
  "op", "token", "status", "output", "ref", "saga", "id", "input", "wait", "message", "meta", "handlers", "capacity",
  "holding", "source", "history", "state", "troubled", "limit", "cursor", "reason", "name", "data", "step", "index",
  "group", "search", "version", "phase", "local");
// clang-format on

enum class Need : bool { optional, required };

class Fields {
 public:
  // Takes the message that begins `messages`, which have been parsed.
  explicit Fields(std::string_view& messages);

  [[nodiscard]] Value message() const { return message_; }
  [[nodiscard]] Value operator[](Key key) const {
    const auto index = static_cast<std::size_t>(key);
    return given_[index] ? Value::trusted({values_[index].begin, values_[index].size}) : Value{};
  }
  [[nodiscard]] const std::optional<Error>& fault() const { return fault_; }
  void complain(Error error);

  // An absent field gives an empty or missing value.
  std::string_view text(Key key, Need need);
  std::string_view name(Key key, Need need);  // Short UTF-8, never empty.
  std::optional<bool> flag(Key key);
  std::optional<std::uint32_t> count(Key key);
  Value payload(Key key);
  Value map_of_texts(Key key);
  Value list_of_texts(Key key, Need need);
  Duration wait();

  template <typename Enum, std::size_t size>
  std::optional<Enum> choice(Key key, Need need, const Names<Enum, size>& choices) {
    const std::string_view word = text(key, need);
    const std::optional<Enum> chosen = choices.find(word);
    if (!chosen && !(*this)[key].is_nil()) complain_of_choice(key, word, choices.words);
    return chosen;
  }

 private:
  // Whether the field is there; complains if it must be, or is of another type than `type`.
  bool has(Key key, Need need, Type type);
  void complain_of_key(Value name);
  void complain_of_type(Key key, std::string_view wanted);
  void complain_of_choice(Key key, std::string_view word, std::span<const std::string_view> choices);

  Value message_;
  // A message has few of the fields, so the others' places are not even cleared.
  struct Bytes {
    const char* begin;
    std::size_t size;
  };
  std::array<Bytes, keys.words.size()> values_;
  std::bitset<keys.words.size()> given_;
  std::optional<Error> fault_;
};

}  // namespace skald::scheduler
