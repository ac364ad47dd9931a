#include "common/flags_file.hpp"

#include <algorithm>
#include <array>
#include <memory>
#include <optional>
#include <span>

#include <yaml.h>

#include "common/file.hpp"
#include "common/limits.hpp"
#include "common/text.hpp"

namespace skald {
namespace {

constexpr std::size_t most_bytes = 32 * limits::kib;  // libyaml's time grows with the square of the nesting.
constexpr std::array<std::string_view, 3> sections{"orchestrator", "worker", "cli"};

struct Fault {
  yaml_mark_t place;
  std::string complaint;
};

void expect(bool holds, const yaml_node_t& node, const char* complaint) {
  if (!holds) throw Fault{node.start_mark, complaint};
}

bool is_blank(const yaml_node_t& node) {
  return node.type == YAML_SCALAR_NODE && node.data.scalar.style == YAML_PLAIN_SCALAR_STYLE &&
         node.data.scalar.length == 0;
}

std::string text_of(const yaml_node_t& node) {
  expect(node.type == YAML_SCALAR_NODE, node, "expected a plain value");
  expect(std::string_view{reinterpret_cast<const char*>(node.tag)} == YAML_DEFAULT_SCALAR_TAG, node,
         "a value that begins with '!' needs quotes");
  expect(!is_blank(node), node, "expected a value");
  return {reinterpret_cast<const char*>(node.data.scalar.value), node.data.scalar.length};
}

std::span<const yaml_node_pair_t> pairs_of(const yaml_node_t& node) {
  if (node.type != YAML_MAPPING_NODE) return {};
  return {node.data.mapping.pairs.start, node.data.mapping.pairs.top};
}

class Document {
 public:
  Document(yaml_parser_t& parser, const std::string& path) : path_{path} {
    if (yaml_parser_load(&parser, &document_) == 0) throw Fault{parser.problem_mark, parser.problem};
  }
  Document(const Document&) = delete;
  Document& operator=(const Document&) = delete;
  ~Document() { yaml_document_delete(&document_); }

  // Null if there is nothing but comments.
  [[nodiscard]] const yaml_node_t* root() { return yaml_document_get_root_node(&document_); }

  // `section` is empty inside one.
  Settings settings_in(const yaml_node_t& map, const std::string& section) {
    expect(map.type == YAML_MAPPING_NODE || is_blank(map), map, "expected YAML lines of the form 'name: value'");
    Settings settings;
    std::optional<Settings> own;
    for (const yaml_node_pair_t& pair : pairs_of(map)) {
      const yaml_node_t& key = node(pair.key);
      std::string name = text_of(key);
      std::ranges::replace(name, '_', '-');
      if (section.empty() || !std::ranges::contains(sections, name)) {
        Setting setting{fmt::format("{}:{}", printable(path_), key.start_mark.line + 1), values_of(node(pair.value))};
        expect(settings.emplace(name, std::move(setting)).second, key, "this key is repeated");
      } else if (name == section) {
        expect(!own, key, "this section is repeated");
        own = settings_in(node(pair.value), "");
      }
    }
    if (!own) return settings;
    own->merge(settings);
    return *own;
  }

 private:
  const yaml_node_t& node(int index) { return *yaml_document_get_node(&document_, index); }

  std::vector<std::string> values_of(const yaml_node_t& value) {
    if (value.type == YAML_SCALAR_NODE) return {text_of(value)};
    std::vector<std::string> values;
    for (const yaml_node_pair_t& pair : pairs_of(value)) {
      values.push_back(text_of(node(pair.key)) + '=' + text_of(node(pair.value)));
    }
    if (value.type != YAML_SEQUENCE_NODE) return values;
    for (const int item : std::span{value.data.sequence.items.start, value.data.sequence.items.top}) {
      values.push_back(text_of(node(item)));
    }
    return values;
  }

  const std::string& path_;
  yaml_document_t document_{};
};

}  // namespace

Result<Settings> read_settings(const std::string& path, const std::string& section) {
  const auto text = read_file(path, most_bytes);
  if (!text) return pass_on(text);
  yaml_parser_t parser;
  yaml_parser_initialize(&parser);
  const std::unique_ptr<yaml_parser_t, decltype(&yaml_parser_delete)> cleanup{&parser, yaml_parser_delete};
  yaml_parser_set_input_string(&parser, reinterpret_cast<const unsigned char*>(text->data()), text->size());
  try {
    Document first{parser, path};
    Document second{parser, path};
    if (const yaml_node_t* more = second.root()) expect(is_blank(*more), *more, "the file holds a second document");
    return first.root() == nullptr ? Settings{} : first.settings_in(*first.root(), section);
  } catch (const Fault& fault) {
    if (parser.error == YAML_READER_ERROR) return refuse(Code::bad_request, "{}: {}", printable(path), fault.complaint);
    return refuse(Code::bad_request, "{}:{}: {}", printable(path), fault.place.line + 1, fault.complaint);
  }
}

}  // namespace skald
