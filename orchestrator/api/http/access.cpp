#include "orchestrator/api/http/access.hpp"

#include <algorithm>

#include "common/text.hpp"
#include "orchestrator/api/listen_address.hpp"

namespace skald::api::http {
namespace {

bool same_word(std::string_view left, std::string_view right) {
  return std::ranges::equal(left, right,
                            [](unsigned char a, unsigned char b) { return std::tolower(a) == std::tolower(b); });
}

// The port is left out, because a tunnel or container may change it.
std::string name_in(std::string_view host) {
  return std::string{host.ends_with(']') ? host : host.substr(0, host.rfind(':'))};
}

bool is_listed(std::string_view host, const Settings& settings) {
  return std::ranges::any_of(settings.hosts, [&](const std::string& listed) { return same_word(listed, host); });
}

bool is_our_host(std::string_view host, const Settings& settings) {
  if (!is_loopback(settings.address->host) && settings.hosts.empty()) return true;  // We cannot know our names.
  const std::string name = name_in(host);
  return is_loopback(name) || same_word(name, "localhost") || is_listed(name, settings) || is_listed(host, settings);
}

bool is_our_origin(const Head& head, const Settings& settings) {
  const std::size_t slashes = head.origin.find("://");
  if (slashes == std::string_view::npos) return false;
  const std::string_view host = head.origin.substr(slashes + 3);
  return same_word(host, head.host) || is_listed(host, settings);  // A proxy may have replaced the Host.
}

std::string_view token_in(const Head& head) {
  const std::vector<std::string_view> words = split(head.authorization, " ");
  if (same_word(words.front(), "Bearer")) return words.back();
  // A browser cannot give a WebSocket a header of its own.
  constexpr std::string_view prefix = "bearer.";
  for (const std::string_view subprotocol : split(head.subprotocols, ",")) {
    if (subprotocol.starts_with(prefix)) return subprotocol.substr(prefix.size());
  }
  return {};
}

}  // namespace

Result<> check_site(const Head& head, const Settings& settings) {
  if (!head.host.empty() && !is_our_host(head.host, settings)) {
    return refuse(Code::forbidden, "the Host {} is not this server's; if it should be, name it with --http-host",
                  quote(head.host));
  }
  if (!head.origin.empty() && !is_our_origin(head, settings)) {
    return refuse(Code::forbidden, "pages from the Origin {} may not use this server", quote(head.origin));
  }
  return {};
}

std::optional<Role> role_of(const Head& head, const Tokens& tokens) {
  return tokens.empty() ? Role::full : tokens.role_of(token_in(head));
}

}  // namespace skald::api::http
