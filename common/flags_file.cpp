#include "common/flags_file.hpp"

#include <algorithm>
#include <array>

#include <yaml-cpp/yaml.h>

#include "common/file.hpp"
#include "common/limits.hpp"
#include "common/text.hpp"

namespace skald {
namespace {

constexpr std::array<std::string_view, 3> sections{"orchestrator", "worker", "cli"};

void expect(bool holds, const YAML::Node& node, const std::string& complaint) {
  if (!holds) throw YAML::Exception{node.Mark(), complaint};
}

std::vector<std::string> values_of(const YAML::Node& key, const YAML::Node& node) {
  const auto scalar = [&](const YAML::Node& value) {
    expect(value.IsScalar(), key, "expected a value, or a list or map of plain values");
    expect(value.Tag() == "?" || value.Tag() == "!", key, "a value that begins with '!' needs quotes");
    return value.Scalar();
  };
  if (!node.IsSequence() && !node.IsMap()) return {scalar(node)};
  std::vector<std::string> values;
  for (const auto& each : node) {
    values.push_back(node.IsMap() ? scalar(each.first) + '=' + scalar(each.second) : scalar(each));
  }
  return values;
}

Settings settings_in(const YAML::Node& map, const std::string& path, const std::string& section) {
  expect(map.IsMap() || map.IsNull(), map, "expected YAML lines of the form 'name: value'");
  Settings settings;
  std::optional<Settings> own;
  for (const auto& entry : map) {
    std::string name = entry.first.Scalar();
    std::ranges::replace(name, '_', '-');
    if (section.empty() || std::ranges::count(sections, name) == 0) {
      Setting setting{fmt::format("{}:{}", printable(path), entry.first.Mark().line + 1),
                      values_of(entry.first, entry.second)};
      expect(settings.emplace(name, std::move(setting)).second, entry.first, "this key is repeated");
    } else if (name == section) {
      expect(!own, entry.first, "this section is repeated");
      own = settings_in(entry.second, path, "");
    }
  }
  if (!own) return settings;
  own->merge(settings);
  return *own;
}

}  // namespace

Result<Settings> read_settings(const std::string& path, const std::string& section) {
  const auto text = read_file(path, limits::definition_bytes);
  if (!text) return pass_on(text);
  try {
    return settings_in(YAML::Load(*text), path, section);
  } catch (const YAML::Exception& problem) {
    return refuse(Code::bad_request, "{}:{}: {}", printable(path), problem.mark.line + 1, printable(problem.msg));
  }
}

}  // namespace skald
