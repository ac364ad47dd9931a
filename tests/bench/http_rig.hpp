// An orchestrator that serves HTTP and the order saga, and a kept-alive connection to it.
#pragma once

#include <array>

#include <arpa/inet.h>

#include "tests/bench/bench.hpp"

namespace skald::bench {

struct HttpRig {
  HttpRig() {
    rig.add_noop_worker();
    must(rig.client.define(order_definition()));
  }

  int port = test::free_port();
  Rig rig{{"--http", std::to_string(port)}};
};

// A full HTTP client would take more of the machine than the server does.
class KeptAlive {
 public:
  explicit KeptAlive(int port) : socket_{::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0), "cannot make a socket"} {
    const sockaddr_in address{AF_INET, htons(static_cast<std::uint16_t>(port)), {htonl(INADDR_LOOPBACK)}};
    expect(::connect(descriptor(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0, "it connects");
  }

  [[nodiscard]] int descriptor() const { return socket_.get(); }

  void send(std::string_view method, std::string_view target, std::string_view body = {}) const {
    const std::string request = fmt::format("{} {} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {}\r\n\r\n{}", method,
                                            target, body.size(), body);
    expect(::send(descriptor(), request.data(), request.size(), MSG_NOSIGNAL) == std::ssize(request),
           "a request leaves");
  }

  // The response, which must be a success.
  [[nodiscard]] std::string receive() const {
    constexpr std::string_view length = "Content-Length: ";
    std::string response;
    for (std::size_t size = SIZE_MAX; response.size() < size;) {
      std::array<char, 16 * limits::kib> part;
      const ssize_t count = ::recv(descriptor(), part.data(), part.size(), 0);
      if (count <= 0) throw std::runtime_error{"the server closed a connection"};
      response.append(part.data(), count);
      if (const std::size_t end = response.find("\r\n\r\n"); end != std::string::npos) {
        size = end + 4 + std::stoul(response.substr(response.find(length) + length.size(), 20));
      }
    }
    if (!response.starts_with("HTTP/1.1 20")) throw std::runtime_error{response};
    return response;
  }

 private:
  Descriptor socket_;
};

}  // namespace skald::bench
