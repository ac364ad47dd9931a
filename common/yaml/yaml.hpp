// A YAML document as a tree of typed values that know where they were written.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/value.hpp"
#include "common/yaml/fault.hpp"

namespace skald::yaml {

struct Yaml {
  // An alias shares its anchor's value.
  using Pointer = std::shared_ptr<const Yaml>;
  struct Entry {
    Pointer key;  // Always a scalar.
    Pointer value;
  };

  Type type = Type::nil;
  Position at;
  std::string scalar;  // As msgpack; nil for a list or map.
  std::vector<Pointer> elements;
  std::vector<Entry> entries;

  bool plain = false;    // A scalar with no quotes, | or >.
  bool omitted = false;  // A nil for which nothing at all was written.
  // Where a scalar's text begins, if it stands on one line and has no escapes.
  std::optional<Position> text_at;

  [[nodiscard]] Value value() const { return Value::trusted(scalar); }
  [[nodiscard]] std::optional<std::string_view> text() const { return value().text(); }
  // Of a byte of text(), as nearly as is known.
  [[nodiscard]] Position position_of(const char* byte) const;
};

// The parts of messages that depend on the kind of file.
struct Wording {
  std::string_view name;            // "the definition"
  std::string_view needs;           // Its required keys.
  std::string_view holds;           // "one saga"
  std::string_view instead_of_tag;  // What a user who wrote a '!' probably wants.
};

// Exactly one document, with no repeated key. Throws the first Fault.
Yaml::Pointer read_yaml(std::string_view source, const Wording& wording);

// Bytes that are equal for equal values, whatever the order of their keys. 2 and 2.0 differ.
std::string content_of(const Yaml& yaml);

// On one line and shortened, for messages. The second is in quotes.
std::string outline(const Yaml& yaml);
std::string shown(const Yaml& yaml);

}  // namespace skald::yaml
