#include "cli/command.hpp"

#include "cli/system.hpp"
#include "common/file.hpp"
#include "common/json.hpp"
#include "common/redis_address.hpp"
#include "common/text.hpp"

namespace skald::cli {

Client& Context::client() {
  if (client_) return *client_;
  auto connected = Client::connect(connection_);
  if (!connected) throw UsageError{connected.error().message};
  return client_.emplace(std::move(*connected));
}

void Context::exit_by(const Summary& summary) {
  switch (summary.state) {
    case SagaState::completed: exit = Exit::fine; break;
    case SagaState::compensated: exit = Exit::compensated; break;
    case SagaState::stuck: exit = Exit::stuck; break;
    default: exit = Exit::unfinished;
  }
}

Flags::Reader filled(std::string& target) {
  return [&target](const std::string& value) {
    target = value;
    return value.empty() ? refuse(Code::bad_request, "it is empty") : Result<>{};
  };
}

Flags::Reader redis_url(std::optional<redis::Address>& target) {
  return [&target](const std::string& word) -> Result<> {
    const std::string url = word == "env" ? variable("SKALD_REDIS") : word;
    if (word == "env" && url.empty()) return refuse(Code::bad_request, "SKALD_REDIS is not set");
    return redis::Address::parse(url).transform([&](const redis::Address& address) { target = address; });
  };
}

void declare_filter(Flags& flags, ListRequest& filter) {
  flags.custom("--saga NAME", filled(filter.saga), "Only sagas of this definition");
  flags.choice("--state STATE", filter.state, saga_states, "Only sagas in this state");
  flags.boolean("--troubled", filter.troubled, "Only sagas that are retrying, or waiting for a worker");
  flags.custom("--group GROUP", filled(filter.group), "Only sagas in this group of `skald troubles`");
  flags.custom("--search TEXT", filled(filter.search), "Only sagas whose id contains this");
}

std::map<std::string, std::string> read_meta(const std::vector<std::string>& pairs) {
  std::map<std::string, std::string> meta;
  for (const std::string& pair : pairs) {
    const std::size_t equals = pair.find('=');
    if (equals == std::string::npos) throw UsageError{fmt::format("--meta: {} is not NAME=TEXT", quote(pair))};
    meta[pair.substr(0, equals)] = pair.substr(equals + 1);
  }
  return meta;
}

Result<Payload> read_json(const std::string& argument, std::string_view flag) {
  const auto as_payload = [](const std::string& msgpack) { return Payload{Data{msgpack}}; };
  if (!argument.starts_with('@')) return from_json(argument, flag).transform(as_payload);
  const std::string file = argument == "@-" ? "/dev/stdin" : argument.substr(1);
  return read_file(file, json_bytes)
      .and_then([&](const std::string& text) { return from_json(text, quote(file)); })
      .transform(as_payload);
}

Result<Payload> JsonFlag::read() const { return argument_ ? read_json(*argument_, name_) : Result<Payload>{}; }

void JsonFlag::declare(Flags& flags, std::string_view name, std::string_view help) {
  name_ = name;
  const auto keep = [this](const std::string& argument) {
    argument_ = argument;
    return Result<>{};
  };
  flags.custom(name_ + " JSON", keep, fmt::format("{}; or @FILE, or @- for standard input", help));
}

}  // namespace skald::cli
