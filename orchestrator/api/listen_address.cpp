#include "orchestrator/api/listen_address.hpp"

#include <array>
#include <climits>
#include <filesystem>

#include <arpa/inet.h>
#include <sys/un.h>
#include <unistd.h>

#include "common/descriptor.hpp"
#include "common/text.hpp"

namespace skald::api {
namespace {

constexpr std::string_view tcp = "tcp://";
constexpr std::string_view ipc = "ipc://";

// ZeroMQ deletes whatever is at the path, be it a user's file or the socket of a running orchestrator.
Result<> check_vacant(const std::string& path) {
  std::error_code ignored;
  if (!std::filesystem::exists(path, ignored)) return {};
  if (!std::filesystem::is_socket(path, ignored)) return refuse(Code::bad_request, "{} is not a socket", quote(path));
  sockaddr_un address{AF_UNIX};
  path.copy(address.sun_path, sizeof address.sun_path - 1);
  const Descriptor probe{::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0), "cannot make a socket"};
  if (::connect(probe.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0) return {};
  return refuse(Code::bad_request, "another program listens at {}", quote(path));
}

struct TcpEndpoint {
  std::string host;
  std::string port;

  [[nodiscard]] bool any_host() const { return host == "*" || host == "0.0.0.0" || host == "[::]"; }
};

Result<TcpEndpoint> parts_of(const std::string& endpoint) {
  const std::size_t colon = endpoint.rfind(':');
  const std::string_view port = std::string_view{endpoint}.substr(colon + 1);
  // ZeroMQ would let a larger one wrap around.
  const bool has_port = port == "*" || parse_whole_number(port, 1, UINT16_MAX).has_value();
  if (!endpoint.starts_with(tcp) || colon <= tcp.size() || !has_port) {
    return refuse(Code::bad_request, "{} is not an endpoint such as tcp://127.0.0.1:7400 or ipc:///path",
                  quote(endpoint));
  }
  return TcpEndpoint{endpoint.substr(tcp.size(), colon - tcp.size()), std::string{port}};
}

}  // namespace

bool is_loopback(const std::string& host) {
  in_addr address{};
  return host == "[::1]" || (inet_pton(AF_INET, host.c_str(), &address) == 1 && ntohl(address.s_addr) >> 24 == 127);
}

Result<std::string> checked_endpoint(const std::string& endpoint, bool may_be_public) {
  if (endpoint.starts_with(ipc)) return check_vacant(endpoint.substr(ipc.size())).transform([&] { return endpoint; });

  Result<TcpEndpoint> parts = parts_of(endpoint);
  if (!parts) return pass_on(parts);
  auto& [host, port] = *parts;
  if (host == "localhost") host = "127.0.0.1";
  if (!may_be_public && !is_loopback(host)) {
    return refuse(Code::forbidden,
                  "{} is not a loopback address, and whoever can reach it could run and change sagas; "
                  "give --listen-key and --allowed-keys, or add --insecure if only trusted machines can",
                  quote(endpoint));
  }
  return fmt::format("{}{}:{}", tcp, host, port);
}

Result<> checked_destination(const std::string& endpoint) {
  if (endpoint.starts_with(ipc)) return {};
  return parts_of(endpoint).and_then([&](const TcpEndpoint& parts) -> Result<> {
    if (!parts.any_host() && parts.port != "*") return {};
    return refuse(Code::bad_request, "{} does not name one host and port", quote(endpoint));
  });
}

std::string reachable_form(const std::string& endpoint) {
  if (endpoint.starts_with(ipc)) {
    const std::string path = endpoint.substr(ipc.size());
    return path.starts_with('@') ? endpoint : std::string{ipc} + std::filesystem::absolute(path).string();
  }
  const TcpEndpoint parts = parts_of(endpoint).value();
  if (!parts.any_host()) return endpoint;
  std::array<char, HOST_NAME_MAX + 1> host{};
  ::gethostname(host.data(), HOST_NAME_MAX);
  return fmt::format("{}{}:{}", tcp, host.data(), parts.port);
}

}  // namespace skald::api
