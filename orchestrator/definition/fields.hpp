// The fields of a saga or a step: besides plain values, names and expressions.
#pragma once

#include "common/yaml/fields.hpp"
#include "orchestrator/definition/parser.hpp"

namespace skald::definition {

// The text of a saga's, step's, signal's or handler's name. `key` is the one that holds it.
std::string name_in(const Yaml& value, std::string_view key);

class Fields : public yaml::Fields {
 public:
  using yaml::Fields::Fields;

  [[nodiscard]] std::string name(std::string_view key) const;
  [[nodiscard]] std::string label(std::string_view key) const;
  [[nodiscard]] std::optional<Expression> expression(std::string_view key, const Visible& visible, Type wanted) const;
  // Here null is a value, and does not count as absent.
  [[nodiscard]] std::optional<Expression> any_value(std::string_view key, const Visible& visible) const;
};

}  // namespace skald::definition
