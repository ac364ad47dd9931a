#include "orchestrator/api/router_settings.hpp"

#include "orchestrator/api/allow_list.hpp"
#include "orchestrator/api/listen_address.hpp"

namespace skald::api {
namespace {

std::unexpected<Error> blame(std::string_view flag, const Error& error) {
  return refuse(error.code, "{}: {}", flag, error.message);
}

}  // namespace

void RouterSettings::declare(Flags& flags, std::string_view listen_help) {
  flags.text("--listen ENDPOINT", listen, listen_help);
  flags.text("--listen-key FILE", key_file, "The orchestrators' secret key, from `skald keygen`");
  flags.text("--allowed-keys FILE", allow_list_file, "The keys that may connect, and their roles");
}

Result<> RouterSettings::complete(bool insecure) {
  if (key_file.empty() != allow_list_file.empty()) {
    return refuse(Code::bad_request, "--listen-key and --allowed-keys go together, and only one is given");
  }
  if (!key_file.empty()) {
    const Result<KeyPair> pair = read_key_pair(key_file);
    if (!pair) return blame("--listen-key", pair.error());
    key = *pair;
    const auto list = AllowList::read_text(allow_list_file).and_then([&](const std::string& text) {
      return AllowList::parse(text, allow_list_file);
    });
    if (!list) return blame("--allowed-keys", list.error());
  }
  const Result<std::string> endpoint = checked_endpoint(listen, insecure || key);
  if (!endpoint) return blame("--listen", endpoint.error());
  listen = *endpoint;
  return {};
}

}  // namespace skald::api
