#include "common/yaml/yaml.hpp"

#include <algorithm>
#include <map>

#include "common/limits.hpp"
#include "common/text.hpp"
#include "common/yaml/events.hpp"
#include "common/yaml/literal.hpp"

namespace skald::yaml {
namespace {

constexpr std::string_view text_tag = "tag:yaml.org,2002:str";
// A step's input lies inside the saga, its list of steps and the step.
constexpr std::size_t deepest = limits::nesting + 3;

// What a tree would measure with its aliases written out.
struct Weight {
  std::size_t values = 0;
  std::size_t text_bytes = 0;
};

struct Anchored {
  Yaml::Pointer yaml;
  Weight weight;
};

void check_depth(std::size_t depth, Position at) {
  if (depth > deepest) reject_as_too_large(at, "this is too deep; the limit of nesting is {}", limits::nesting);
}

std::size_t height_of(const Yaml& yaml) {
  if (yaml.type != Type::list && yaml.type != Type::map) return 0;
  std::size_t below = 0;
  for (const auto& element : yaml.elements) below = std::max(below, height_of(*element));
  for (const auto& entry : yaml.entries) below = std::max(below, height_of(*entry.value));
  return below + 1;
}

void check_tag(const YamlEvent& event, std::string_view advice) {
  if (event.tag.empty() || (event.tag == text_tag && event.kind == YamlEvent::Kind::scalar)) return;
  reject(event.at, "YAML reads {} as a tag, and only !!str is supported; {}", quote(event.tag), advice);
}

void check_key(const Yaml& key) {
  if (key.type == Type::list || key.type == Type::map) reject(key.at, "a key cannot be {}", describe(key.type));
  if (key.plain && key.text() == "<<") {
    reject(key.at, "YAML 1.2 has no merge key '<<'; give each value its own alias, as in 'retry: *patient'");
  }
}

class TreeBuilder {
 public:
  TreeBuilder(std::string_view source, const Wording& wording) : events_{source}, wording_{wording} {}

  Yaml::Pointer document() {
    events_.next();
    Yaml::Pointer root;
    while (events_.next().kind == YamlEvent::Kind::begin) {
      Yaml::Pointer next = value(events_.next(), {});
      events_.next();
      if (next->omitted) continue;
      if (root) reject(next->at, "a second document begins here; a file holds {}", wording_.holds);
      root = std::move(next);
    }
    if (!root) reject({}, "{} is empty; it needs {}", wording_.name, wording_.needs);
    return root;
  }

 private:
  struct Place {
    std::size_t depth = 0;
    bool in_brackets = false;
  };

  Yaml::Pointer value(const YamlEvent& event, Place place) {
    if (event.kind == YamlEvent::Kind::alias) return alias(event, place);
    check_tag(event, wording_.instead_of_tag);
    const Weight before = total_;
    add({1, event.text.size()}, event.at);
    auto yaml =
        std::make_shared<Yaml>(event.kind == YamlEvent::Kind::scalar ? scalar(event, place) : collection(event, place));
    if (!event.anchor.empty()) {
      anchors_[event.anchor] = {yaml, {total_.values - before.values, total_.text_bytes - before.text_bytes}};
    }
    return yaml;
  }

  Yaml::Pointer alias(const YamlEvent& event, Place place) {
    const auto found = anchors_.find(event.anchor);
    if (found == anchors_.end()) {
      reject(event.at, "the alias {} names no anchor that is complete above it", quote("*" + event.anchor));
    }
    add(found->second.weight, event.at);
    check_depth(place.depth + height_of(*found->second.yaml), event.at);
    return found->second.yaml;
  }

  [[nodiscard]] Yaml scalar(const YamlEvent& event, Place place) const {
    Yaml yaml{.at = event.at, .plain = event.plain && event.tag.empty()};
    yaml.scalar = yaml.plain ? packed_plain_scalar(event.text, event.at) : packed(event.text);
    yaml.type = yaml.value().type();
    yaml.omitted = yaml.plain && event.text.empty();

    const std::size_t quote_width = event.plain ? 0 : 1;
    if (event.end == Position{event.at.line, event.at.column + length_of(event.text) + 2 * quote_width}) {
      yaml.text_at = {event.at.line, event.at.column + quote_width};
    }
    if (event.plain && !place.in_brackets) check_comment(event);
    return yaml;
  }

  // `note: Order #${id}` is good YAML for the text "Order".
  void check_comment(const YamlEvent& event) const {
    if (event.text.empty() || !events_.line_from(event.end).starts_with(" #${")) return;
    reject(event.at,
           "YAML reads the ' #${{' after {} as a comment; put the whole value in quotes, or a space after '#'",
           quote(event.text));
  }

  Yaml collection(const YamlEvent& start, Place outside) {
    const Place inside{outside.depth + 1, start.flow};
    check_depth(inside.depth, start.at);
    Yaml yaml{start.kind == YamlEvent::Kind::list ? Type::list : Type::map, start.at, packed(Value{})};
    std::map<std::string, Position> keys;
    for (YamlEvent event = events_.next(); event.kind != YamlEvent::Kind::end; event = events_.next()) {
      if (yaml.type == Type::list) {
        yaml.elements.push_back(value(event, inside));
      } else {
        yaml.entries.push_back(entry(event, inside, keys));
      }
    }
    return yaml;
  }

  Yaml::Entry entry(const YamlEvent& event, Place place, std::map<std::string, Position>& keys) {
    Yaml::Entry entry{value(event, place)};
    check_key(*entry.key);
    if (const auto [first, is_new] = keys.emplace(canonical(entry.key->value()), event.at); !is_new) {
      reject(event.at, "the key {} is repeated; it is first on line {}", shown(*entry.key), first->second.line);
    }
    entry.value = value(events_.next(), place);
    if (place.in_brackets && entry.value->omitted) {
      reject(event.at, "the key {} has no value; put a space after a key's ':', and quotes around text with a comma",
             shown(*entry.key));
    }
    return entry;
  }

  void add(Weight more, Position at) {
    total_.values += more.values;
    total_.text_bytes += more.text_bytes;
    if (total_.values > limits::definition_values || total_.text_bytes > limits::definition_bytes) {
      reject_as_too_large(at, "{} is too large with its aliases written out; the limit is {} values and {} MiB",
                          wording_.name, limits::definition_values, limits::definition_bytes / limits::mib);
    }
  }

  YamlEvents events_;
  Wording wording_;
  std::map<std::string, Anchored> anchors_;
  Weight total_;
};

void write_content(Writer out, const Yaml& yaml) {
  if (yaml.type == Type::list) {
    out.list(yaml.elements.size());
    for (const auto& element : yaml.elements) write_content(out, *element);
  } else if (yaml.type == Type::map) {
    std::map<std::string_view, const Yaml*> sorted;
    for (const auto& [key, value] : yaml.entries) sorted.emplace(key->scalar, value.get());
    out.map(sorted.size());
    for (const auto& [key, value] : sorted) {
      out.write(Value::trusted(key));
      write_content(out, *value);
    }
  } else {
    out.write(yaml.value());
  }
}

constexpr std::size_t outline_bytes = 120;

std::string spelling_of(Value scalar) {
  if (const auto text = scalar.text()) return std::string{*text};
  if (const auto truth = scalar.boolean()) return *truth ? "true" : "false";
  if (scalar.type() == Type::floating) {
    const std::string shortest = fmt::format("{}", *scalar.number());
    return shortest.find_first_not_of("-0123456789") == std::string::npos ? shortest + ".0" : shortest;
  }
  if (const auto natural = scalar.natural()) return std::to_string(*natural);
  if (const auto integer = scalar.integer()) return std::to_string(*integer);
  return "null";
}

void write_outline(std::string& out, const Yaml& yaml) {
  if (yaml.type != Type::list && yaml.type != Type::map) {
    out += spelling_of(yaml.value());
    return;
  }
  out += yaml.type == Type::list ? '[' : '{';
  const std::size_t count = yaml.elements.size() + yaml.entries.size();
  for (std::size_t index = 0; index < count && out.size() <= outline_bytes; ++index) {
    if (index > 0) out += ", ";
    if (yaml.type == Type::map) out += spelling_of(yaml.entries[index].key->value()) + ": ";
    write_outline(out, yaml.type == Type::map ? *yaml.entries[index].value : *yaml.elements[index]);
  }
  out += yaml.type == Type::list ? ']' : '}';
}

}  // namespace

Position Yaml::position_of(const char* byte) const {
  if (!text_at) return at;
  return {text_at->line, text_at->column + length_of({text()->data(), byte})};
}

Yaml::Pointer read_yaml(std::string_view source, const Wording& wording) {
  return TreeBuilder{source, wording}.document();
}

std::string content_of(const Yaml& yaml) {
  std::string content;
  write_content(Writer{content}, yaml);
  return content;
}

std::string outline(const Yaml& yaml) {
  std::string text;
  write_outline(text, yaml);
  std::ranges::replace(text, '\n', ' ');
  text.erase(text.find_last_not_of(' ') + 1);
  return printable(shortened(text, outline_bytes));
}

std::string shown(const Yaml& yaml) { return fmt::format("'{}'", outline(yaml)); }

}  // namespace skald::yaml
