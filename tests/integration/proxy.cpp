#include "tests/integration/proxy.hpp"

#include <array>
#include <vector>

#include <netinet/in.h>

#include "common/wakeup.hpp"
#include "tests/support/surroundings.hpp"

namespace skald::test {
namespace {

constexpr Duration glance{20};

// `attach` is bind or connect.
Descriptor loopback_socket(int port, int (*attach)(int, const sockaddr*, socklen_t)) {
  Descriptor socket{::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0), "cannot make a socket"};
  const sockaddr_in address{AF_INET, htons(static_cast<std::uint16_t>(port)), {htonl(INADDR_LOOPBACK)}};
  if (attach(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0) return socket;
  throw std::system_error{errno, std::generic_category(), "the proxy cannot use its port"};
}

std::string read_from(const Descriptor& socket) {
  std::array<char, 1 << 16> bytes;
  return {bytes.data(),
          static_cast<std::size_t>(std::max<ssize_t>(::read(socket.get(), bytes.data(), bytes.size()), 0))};
}

bool write_to(const Descriptor& socket, std::string_view bytes) {
  return ::send(socket.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL) > 0;
}

}  // namespace

Proxy::Proxy(int redis_port) : redis_port_{redis_port}, port_{free_port()}, listener_{loopback_socket(port_, ::bind)} {
  ::listen(listener_.get(), SOMAXCONN);
  thread_ = std::jthread{[this](const std::stop_token& stop) { accept_connections(stop); }};
}

void Proxy::cut(std::string marker, Moment moment) {
  const std::lock_guard lock{mutex_};
  marker_ = std::move(marker);
  moment_ = moment;
}

bool Proxy::has_cut() {
  const std::lock_guard lock{mutex_};
  return marker_.empty();
}

bool Proxy::cuts_at(std::string_view bytes, Moment moment) {
  const std::lock_guard lock{mutex_};
  if (marker_.empty() || moment != moment_ || !bytes.contains(marker_)) return false;
  marker_.clear();
  return true;
}

void Proxy::accept_connections(const std::stop_token& stop) {
  std::vector<std::jthread> relays;
  while (!stop.stop_requested()) {
    if (!wait_readable({listener_.get()}, glance)) continue;
    relays.emplace_back(&Proxy::relay, this, stop,
                        Descriptor{::accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC), "cannot accept"});
  }
}

void Proxy::relay(const std::stop_token& stop, Descriptor client) {
  const Descriptor redis = loopback_socket(redis_port_, ::connect);
  for (bool last = false; !stop.stop_requested();) {
    wait_readable({client.get(), redis.get()}, glance);
    if (wait_readable({redis.get()}, {}) && (last || !write_to(client, read_from(redis)))) return;
    if (!wait_readable({client.get()}, {})) continue;
    const std::string bytes = read_from(client);
    if (cuts_at(bytes, Moment::before_it_arrives) || !write_to(redis, bytes)) return;
    last = last || cuts_at(bytes, Moment::before_its_reply);
  }
}

}  // namespace skald::test
