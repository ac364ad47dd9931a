#include "orchestrator/api/http/settings.hpp"

#include <algorithm>
#include <cstdlib>

#include <sodium/crypto_hash_sha256.h>
#include <sodium/utils.h>
#include <uriparser/Uri.h>

#include "common/file.hpp"
#include "common/text.hpp"
#include "orchestrator/api/http/messages.hpp"
#include "orchestrator/api/listen_address.hpp"

namespace skald::api::http {
namespace {

constexpr std::size_t shortest_token = 16;

// What a browser may put in a WebSocket subprotocol.
bool fit_for_a_token(unsigned char letter) {
  return std::isalnum(letter) != 0 || std::string_view{"-_.~"}.contains(static_cast<char>(letter));
}

// http://HOST:PORT/PATH, of which the path may be absent, and the port if there is a `usual_port`.
std::optional<Url> read_url(const std::string& url, std::string_view usual_port) {
  constexpr std::string_view scheme = "http://";
  UriUriA uri;
  if (!url.starts_with(scheme) || uriParseSingleUriA(&uri, url.c_str(), nullptr) != URI_SUCCESS) return std::nullopt;
  const std::unique_ptr<UriUriA, void (*)(UriUriA*)> owned{&uri, uriFreeUriMembersA};
  const std::string_view host{uri.hostText.first, uri.hostText.afterLast};
  const std::string_view given_port{uri.portText.first, uri.portText.afterLast};
  const auto port = parse_whole_number(uri.portText.first != nullptr ? given_port : usual_port, 0, UINT16_MAX);
  if (host.empty() || !port || uri.userInfo.first != nullptr) return std::nullopt;
  return Url{
      {uri.hostData.ip6 != nullptr ? fmt::format("[{}]", host) : std::string{host}, static_cast<std::uint16_t>(*port)},
      url.substr(std::min(url.find_first_of("/?#", scheme.size()), url.size()))};
}

Result<Address> read_address(const std::string& text) {
  const bool bare_port = text.find_first_not_of("0123456789") == std::string::npos;
  const auto url = read_url((bare_port ? "http://127.0.0.1:" : "http://") + text, "");
  if (!url || !url->path.empty()) return refuse(Code::bad_request, "{} is not HOST:PORT or a port", quote(text));
  return Address{url->address.host == "localhost" ? "127.0.0.1" : url->address.host, url->address.port};
}

Result<Url> read_collector(const std::string& text) {
  auto url = read_url(text, "80");
  // The text is not repeated, since it may hold a password.
  if (!url) return refuse(Code::bad_request, "--otlp must be like http://127.0.0.1:4318, with no TLS or password");
  if (!url->path.starts_with('/') || url->path == "/") url->path = "/v1/traces";
  return *url;
}

}  // namespace

Tokens::Digest Tokens::digest_of(std::string_view token) {
  Digest digest;
  crypto_hash_sha256(digest.data(), reinterpret_cast<const unsigned char*>(token.data()), token.size());
  return digest;
}

Result<> Tokens::add(std::string_view text, Role role, std::string_view source) {
  const std::size_t before = known_.size();
  for (const std::string_view line : split(without_bom(text), "\r\n")) {
    const std::string_view token = split(line, "#").front();
    if (token.empty()) continue;
    if (token.size() < shortest_token || !std::ranges::all_of(token, fit_for_a_token)) {
      return refuse(Code::bad_request, "a token in {} is not {} or more letters, digits, '-', '_', '.' or '~'", source,
                    shortest_token);
    }
    if (role_of(token).value_or(role) != role) {
      return refuse(Code::bad_request, "a token in {} is given both as full and as read-only", source);
    }
    known_.emplace_back(digest_of(token), role);
  }
  if (known_.size() == before) return refuse(Code::bad_request, "{} holds no token", source);
  return {};
}

std::optional<Role> Tokens::role_of(std::string_view token) const {
  const Digest offered = digest_of(token);
  std::optional<Role> found;
  for (const auto& [digest, role] : known_) {
    if (sodium_memcmp(digest.data(), offered.data(), digest.size()) == 0) found = role;
  }
  return found;
}

void Settings::declare(Flags& flags) {
  const auto http = [this](const std::string& text) {
    return read_address(text).transform([&](const Address& read) { address = read; });
  };
  const auto token_file = [this](Role role) {
    return [this, role](const std::string& path) {
      return read_file(path, limits::mib).and_then([&](const auto& text) {
        return tokens.add(text, role, quote(path));
      });
    };
  };
  flags.custom("--http ADDRESS", http, "Serve the HTTP API and dashboard at HOST:PORT, or a port");
  flags.custom("--http-token-file FILE", token_file(Role::full), "Bearer tokens that may do all; or SKALD_HTTP_TOKEN");
  flags.custom("--http-read-token-file FILE", token_file(Role::read),
               "Bearer tokens that may only read; or SKALD_HTTP_READ_TOKEN");
  flags.texts("--http-host NAME", hosts, "A name by which a proxy or browser reaches --http");
  flags.duration("--http-timeout DURATION", timeout, "For an HTTP client to send a request, or to read a response");
  flags.number("--http-connections COUNT", connections, 1, limits::waiters, "At most so many HTTP connections at once");
  flags.text("--otlp URL", collector_url, "Send finished sagas' spans to this OTLP/HTTP collector");
}

Result<> Settings::complete(bool insecure) {
  if (!collector_url.empty()) {
    const Result<Url> read = read_collector(collector_url);
    if (!read) return pass_on(read);
    collector = *read;
  }
  if (timeout == Duration{}) return refuse(Code::bad_request, "--http-timeout is zero");
  if (!address) return {};
  for (const auto& [variable, role] :
       {std::pair{"SKALD_HTTP_TOKEN", Role::full}, {"SKALD_HTTP_READ_TOKEN", Role::read}}) {
    const char* text = std::getenv(variable);  // NOLINT(concurrency-mt-unsafe): no thread has started.
    if (text == nullptr) continue;
    if (Result<> added = tokens.add(text, role, variable); !added) return added;
  }
  if (insecure || !tokens.empty() || is_loopback(address->host)) return {};
  return refuse(
      Code::forbidden,
      "--http: {} is not a loopback address, and whoever can reach it could run and change sagas; "
      "give tokens with --http-token-file or SKALD_HTTP_TOKEN, or add --insecure if only trusted machines can",
      quote(address->host));
}

}  // namespace skald::api::http
