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

Result<Payload> JsonFlag::read() const {
  if (!argument_) return Payload{};
  const auto as_payload = [](const std::string& msgpack) { return Payload{Data{msgpack}}; };
  if (!argument_->starts_with('@')) return from_json(*argument_, name_).map(as_payload);
  const std::string file = *argument_ == "@-" ? "/dev/stdin" : argument_->substr(1);
  return read_file(file, json_bytes)
      .and_then([&](const std::string& text) { return from_json(text, quote(file)); })
      .map(as_payload);
}

void JsonFlag::declare(Flags& flags, std::string_view name, std::string_view help) {
  name_ = name;
  const auto keep = [this](const std::string& argument) {
    argument_ = argument;
    return Result<>{};
  };
  flags.custom(name_ + " JSON", keep, fmt::format("{}; or @FILE, or @- for standard input", help));
}

}  // namespace skald::cli
