// Messages of the protocol, written and read as text.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "common/writer.hpp"

namespace skald::test {

// Splits at the spaces that are outside quotes and brackets.
std::vector<std::string> words_in(std::string_view line);

// Text as it is, nil as "-", and any other value as JSON.
std::string shown(Value value);

// Text that takes exactly so many bytes as msgpack, from 128 KiB up.
std::string text_of_size(std::size_t bytes);

class Message {
 public:
  // An op and its fields: `start saga=order wait=true input={"n": 1}`. What does not look like JSON is text.
  Message(std::string_view line);
  Message(const char* line) : Message{std::string_view{line}} {}
  Message(const std::string& line) : Message{std::string_view{line}} {}
  explicit Message(Value value) : bytes_{value.bytes()} {}

  // Adds a field, or replaces it.
  template <typename T>
  Message& with(std::string_view name, const T& field) {
    std::string bytes;
    MapWriter fields{bytes};
    for (const Entry& entry : value().entries()) {
      if (entry.key.text() != name) fields.field(*entry.key.text(), entry.value);
    }
    fields.field(name, field);
    bytes_ = std::move(bytes);
    return *this;
  }
  Message& with(std::string_view assignment);

  [[nodiscard]] Value value() const { return Value::trusted(bytes_); }
  // Such as "steps.0.state". Nil if there is nothing there.
  [[nodiscard]] Value at(std::string_view path) const;
  [[nodiscard]] std::string operator[](std::string_view path) const { return shown(at(path)); }
  // Of a reply: "ok", or the error's code.
  [[nodiscard]] std::string verdict() const { return at("ok").boolean() == true ? "ok" : (*this)["error.code"]; }

 private:
  std::string bytes_ = "\x80";
};

Message batch_of(const std::vector<Message>& messages);

}  // namespace skald::test
