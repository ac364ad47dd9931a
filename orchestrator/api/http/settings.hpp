// How the HTTP side is set up, and the flags that say so.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "common/flags.hpp"
#include "events/bus.hpp"
#include "orchestrator/api/bridge.hpp"

namespace skald::api::http {

struct Address {
  std::string host;  // As in a URL: IPv6 has brackets.
  std::uint16_t port = 0;
};

struct Url {
  Address address;
  std::string path;
};

// Only digests are kept, which also gives every comparison the same length.
class Tokens {
 public:
  // One on each line. `source` names the text in errors, which never repeat it.
  Result<> add(std::string_view text, Role role, std::string_view source);

  [[nodiscard]] bool empty() const { return known_.empty(); }
  [[nodiscard]] std::optional<Role> role_of(std::string_view token) const;

 private:
  using Digest = std::array<unsigned char, 32>;
  static Digest digest_of(std::string_view token);

  std::vector<std::pair<Digest, Role>> known_;
};

struct Settings {
  std::optional<Address> address;
  std::vector<std::string> hosts;
  Tokens tokens;
  Duration timeout = std::chrono::seconds{60};
  std::size_t connections = limits::http_connections;
  std::string collector_url;
  std::optional<Url> collector;
  events::Bus bus;  // The orchestrator's own Redis and namespace.

  void declare(Flags& flags);
  // After the flags are parsed: reads the URL and the tokens in variables, and refuses an address that is open to all.
  Result<> complete(bool insecure);
};

}  // namespace skald::api::http
