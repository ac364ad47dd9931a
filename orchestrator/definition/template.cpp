#include "orchestrator/definition/template.hpp"

#include "orchestrator/definition/source.hpp"

namespace skald::definition {
namespace {

constexpr std::string_view opening = "${";

// Removes the text before the next expression, or else all of it.
std::string take_fixed(std::string_view& rest) {
  std::string text;
  while (!rest.empty() && !rest.starts_with(opening)) {
    const bool escaped = rest.starts_with("$${");
    text += escaped ? opening : rest.substr(0, 1);
    rest.remove_prefix(escaped ? 3 : 1);
  }
  return text;
}

Node compile_text(std::string_view rest, const Yaml& scalar, const Visible& visible) {
  if (rest.empty()) return make_constant(scalar.scalar);
  std::vector<Node> parts;
  while (!rest.empty()) {
    if (rest.starts_with(opening)) {
      rest.remove_prefix(opening.size());
      parts.push_back(parse_expression(rest, scalar, visible));
    } else {
      parts.push_back(make_constant(packed(take_fixed(rest))));
    }
  }
  return parts.size() == 1 ? std::move(parts.front()) : make_node(Op::join, std::move(parts));
}

Node compile_key(const Yaml& key) { return make_constant(key.text() ? packed(fixed_text(key, "a key")) : key.scalar); }

Node compile_value(const Yaml& yaml, const Visible& visible) {
  if (const auto text = yaml.text()) return compile_text(*text, yaml, visible);
  if (yaml.type != Type::list && yaml.type != Type::map) return make_constant(yaml.scalar);
  std::vector<Node> operands;
  operands.reserve(yaml.elements.size() + 2 * yaml.entries.size());
  for (const auto& element : yaml.elements) operands.push_back(compile_value(*element, visible));
  for (const auto& [key, value] : yaml.entries) {
    operands.push_back(compile_key(*key));
    operands.push_back(compile_value(*value, visible));
  }
  return make_node(yaml.type == Type::list ? Op::list : Op::map, std::move(operands));
}

std::string advice_on(const Yaml& yaml, const Node& root, Type wanted) {
  if (root.op == Op::join) return "; put all of it inside one ${...}";
  if (wanted == Type::text || !yaml.text() || yaml.text()->contains(opening)) return "";
  return fmt::format("; as an expression, it is written ${{{}}}", outline(yaml));
}

}  // namespace

Expression compile_template(const Yaml& yaml, std::string_view key, const Visible& visible,
                            std::optional<Type> wanted) {
  // A block (| or >) ends in a line break, which would turn a condition or a list into text.
  const bool trims = yaml.text() && wanted && wanted != Type::text;
  Node root = trims ? compile_text(trimmed(*yaml.text()), yaml, visible) : compile_value(yaml, visible);
  if (wanted && !may_be(root, *wanted)) {
    reject(yaml.at, "'{}' must be {}, which {} never is{}", key, describe(*wanted), shown(yaml),
           advice_on(yaml, root, *wanted));
  }
  if (root.op == Op::constant) {
    if (const auto fits = check_payload(root.value(), quote(key)); !fits) throw Fault{yaml.at, fits.error()};
  }
  return Expression{std::make_shared<const Node>(std::move(root)), outline(yaml)};
}

std::string fixed_text(const Yaml& text, std::string_view what) {
  std::string_view rest = *text.text();
  std::string fixed = take_fixed(rest);
  if (rest.empty()) return fixed;
  const bool cut_at_colon = text.plain && !rest.contains('}');
  reject(text.at, "{} cannot hold an expression, as {} does; {}", what, shown(text),
         cut_at_colon ? "put a value that holds ': ' in quotes" : "a literal '${' is written '$${'");
}

}  // namespace skald::definition
