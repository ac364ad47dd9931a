#include "worker/plugins/gateway/config.hpp"

#include <algorithm>
#include <set>

#include "common/file.hpp"
#include "common/limits.hpp"
#include "common/text.hpp"
#include "common/yaml/fields.hpp"
#include "events/declaration.hpp"

namespace skald::gateway {
namespace {

using yaml::Fields;
using yaml::reject;
using yaml::Yaml;

constexpr yaml::Wording wording{"the config file", "'sagas'", "one map of sagas", "put the text in quotes"};
constexpr auto file_keys = std::to_array<std::string_view>({"sagas"});
constexpr auto saga_keys = std::to_array<std::string_view>({"id_prefix", "started_by", "signals", "publishes"});
constexpr auto ending_keys = std::to_array<std::string_view>({"completed", "compensated", "stuck"});

std::string plain_name(const Yaml& value, std::string_view key, std::string_view what) {
  std::string name{require_text(value, key)};
  if (const auto checked = events::check_name(name, what); !checked) reject(value.at, "{}", checked.error().message);
  return name;
}

std::string type_in(const Yaml& value) { return plain_name(value, "an event type", "the event type"); }

std::string short_text(const Yaml& value, std::string_view key) {
  const std::string_view text = require_text(value, key);
  if (text.empty() || text.size() > limits::name_bytes) {
    reject(value.at, "'{}' must be 1 to {} bytes", key, limits::name_bytes);
  }
  return std::string{text};
}

class ConfigReader {
 public:
  Result<std::vector<Saga>> read(std::string_view source, std::string_view file) && {
    faults_.check([&] {
      const Yaml::Pointer root = read_yaml(source, wording);
      const Fields fields{*root, wording.name, file_keys, faults_};
      fields.require("sagas");
      for_each_entry(fields, "sagas", [&](const Yaml& name, const Yaml& value) { read_saga(name, value); });
      if (sagas_.empty() && faults_.count() == 0) reject(root->at, "'sagas' is empty");
    });
    if (faults_.count() > 0) return std::unexpected{std::move(faults_).report(file)};
    return std::move(sagas_);
  }

 private:
  void read_saga(const Yaml& name, const Yaml& value) {
    const std::size_t earlier_faults = faults_.count();
    const Fields fields{value, "a saga", saga_keys, faults_};
    Saga saga{{.saga = plain_name(name, "a saga's name", "the saga")}};
    events::SagaLink& link = saga.link;
    link.id_prefix =
        fields.read(fields.find("id_prefix"), [](const Yaml& text) { return short_text(text, "id_prefix"); })
            .value_or("");
    if (const Yaml* starts = fields.find("started_by")) {
      if (starts->type != Type::list) faults_.check([&] { read_start(*starts, link); });
      for (const Yaml::Pointer& type : starts->elements) faults_.check([&] { read_start(*type, link); });
    }
    for_each_entry(fields, "signals", [&](const Yaml& type, const Yaml& signal) {
      if (std::ranges::contains(link.started_by, type_in(type)))
        reject(type.at, "{} also starts this saga", shown(type));
      link.signals[type_in(type)] = short_text(signal, "a signal's name");
    });
    for_each_entry(fields, "publishes",
                   [&](const Yaml& handler, const Yaml& types) { read_publisher(handler, types, saga); });
    if (faults_.count() == earlier_faults && link.started_by.empty() && link.signals.empty() &&
        saga.publishers.empty()) {
      reject(name.at, "{} needs 'started_by', 'signals' or 'publishes'", shown(name));
    }
    sagas_.push_back(std::move(saga));
  }

  void read_start(const Yaml& value, events::SagaLink& link) {
    const std::string type = type_in(value);
    if (std::ranges::contains(link.started_by, type)) reject(value.at, "{} is repeated", shown(value));
    for (const Saga& other : sagas_) {
      if (other.link.id_prefix != link.id_prefix) continue;
      if (!std::ranges::contains(other.link.started_by, type)) continue;
      reject(value.at, "{} also starts {}, under the same id; give one of them an 'id_prefix' of its own", shown(value),
             quote(other.link.saga));
    }
    link.started_by.push_back(type);
  }

  void read_publisher(const Yaml& name, const Yaml& value, Saga& saga) {
    Publisher publisher{short_text(name, "a handler's name")};
    if (!handlers_.insert(publisher.handler).second) reject(name.at, "the handler {} is repeated", shown(name));
    const auto published = [&](const Yaml& text) {
      std::string type = type_in(text);
      if (!std::ranges::contains(saga.link.publishes, type)) saga.link.publishes.push_back(type);
      return type;
    };
    if (value.type == Type::map) {
      const Fields fields{value, "a saga's endings", ending_keys, faults_};
      if (value.entries.empty()) reject(value.at, "{} needs a type for completed, compensated or stuck", shown(name));
      for (const std::string_view state : ending_keys) {
        if (auto type = fields.read(fields.find(state), published)) publisher.endings.emplace(state, *type);
      }
    } else {
      publisher.type = published(value);
    }
    saga.publishers.push_back(std::move(publisher));
  }

  yaml::Faults faults_;
  std::vector<Saga> sagas_;
  std::set<std::string> handlers_;
};

}  // namespace

Result<std::vector<Saga>> read_config(const std::string& file) {
  return read_file(file, limits::definition_bytes).and_then([&](const std::string& source) {
    return ConfigReader{}.read(source, file);
  });
}

}  // namespace skald::gateway
