// Values of the config file with `${...}` in them: `${env.NAME}` is read at once, and the rest from each command.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include <skald/plugin.hpp>

#include "common/writer.hpp"
#include "common/yaml/yaml.hpp"
#include "worker/plugins/http/secrets.hpp"

namespace skald::http {

// Thrown when a command's data does not fit the request that it is to become.
struct Unfit {
  std::string message;
};

// Such as ${input.customer.id}.
class Reference {
 public:
  // Throws a fault at `at`.
  Reference(std::string_view spelling, yaml::Position at);

  // Throws Unfit if a field of the input is missing. Whatever else is missing is nil.
  void write(Writer out, const Command& command) const;
  // Throws Unfit unless it is text, an integer or a boolean.
  [[nodiscard]] std::string text(const Command& command) const;
  // The only one whose value differs between attempts at an action.
  [[nodiscard]] bool is_token() const;
  // As it was written, for messages.
  [[nodiscard]] const std::string& shown() const { return shown_; }

 private:
  std::string shown_;
  std::size_t root_ = 0;
  std::vector<std::string> fields_;
};

class TextPattern {
 public:
  // Makes a reference's text safe where it stands. `before` is all that precedes it.
  using Encoder = std::string (*)(std::string_view text, const Reference& reference, std::string_view before);

  TextPattern() = default;
  // `key` is the one that holds the value. Throws a fault.
  TextPattern(const yaml::Yaml& value, std::string_view key, Secrets& secrets);

  [[nodiscard]] std::string fill(const Command& command, Encoder encode) const;
  // The text with its references left out.
  [[nodiscard]] std::string fixed() const;
  [[nodiscard]] const Reference* first_reference() const;
  [[nodiscard]] bool holds_token() const;
  [[nodiscard]] bool is_one_reference() const { return parts_.size() == 1 && first_reference() != nullptr; }

 private:
  std::vector<std::variant<std::string, Reference>> parts_;
};

// Writes a value of any shape. Text that is just one reference keeps that value's type.
using ValuePattern = std::function<void(Writer, const Command&)>;
ValuePattern value_pattern(const yaml::Yaml& value, Secrets& secrets);
// Of a value that value_pattern() has accepted.
bool holds_token(const yaml::Yaml& value, Secrets& secrets);

}  // namespace skald::http
