#include "cli/command.hpp"

#include "common/file.hpp"
#include "common/json.hpp"
#include "common/text.hpp"

namespace skald::cli {

Client& Context::client() {
  if (client_) return *client_;
  auto connected = Client::connect(connection_);
  if (!connected) throw UsageError{"--connect: " + connected.error().message};
  return client_.emplace(std::move(*connected));
}

Result<Payload> read_json(const std::string& argument, std::string_view flag) {
  const auto as_payload = [](const std::string& msgpack) { return Payload{Data{msgpack}}; };
  if (!argument.starts_with('@')) return from_json(argument, flag).map(as_payload);
  const std::string file = argument == "@-" ? "/dev/stdin" : argument.substr(1);
  return read_file(file, json_bytes)
      .and_then([&](const std::string& text) { return from_json(text, quote(file)); })
      .map(as_payload);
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
