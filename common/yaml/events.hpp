// libyaml's events, with syntax errors put in words that say how to mend them.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/yaml/fault.hpp"

struct yaml_parser_s;

namespace skald::yaml {

struct YamlEvent {
  // `end` closes a list, a map, a document or the whole source.
  enum class Kind : std::uint8_t { begin, scalar, alias, list, map, end };

  Kind kind = Kind::end;
  Position at;
  Position end;
  std::string text;    // A scalar's.
  std::string anchor;  // The one that this value gets, or that this alias names.
  std::string tag;
  bool plain = false;  // A scalar with no quotes, | or >.
  bool flow = false;   // A list or map in brackets.
};

class YamlEvents {
 public:
  explicit YamlEvents(std::string_view source);
  YamlEvents(const YamlEvents&) = delete;
  YamlEvents& operator=(const YamlEvents&) = delete;

  YamlEvent next();
  // The rest of a line of the source.
  [[nodiscard]] std::string_view line_from(Position at) const;

 private:
  void check_source() const;
  [[nodiscard]] std::string_view line(std::size_t number) const;
  [[nodiscard]] Position position_of(std::size_t offset) const;
  [[noreturn]] void reject_syntax() const;

  std::string source_;
  std::vector<std::size_t> line_starts_;
  std::unique_ptr<yaml_parser_s, void (*)(yaml_parser_s*)> parser_;
  // Where the last scalar began, if it was in quotes over several lines.
  std::optional<Position> long_quote_;
};

}  // namespace skald::yaml
