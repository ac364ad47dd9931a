// What the parts of the HTTP thread share. Beast is slow to compile, so only skald_http_service may include this.
#pragma once

#include <memory>
#include <unordered_set>
#include <utility>  // Asio 1.74 needs it, and does not include it.

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http.hpp>

#include "orchestrator/api/http/messages.hpp"
#include "orchestrator/api/http/runner.hpp"
#include "orchestrator/api/http/settings.hpp"
#include "orchestrator/api/telemetry/tally.hpp"

namespace skald::api::http {

namespace asio = boost::asio;
namespace beast = boost::beast;
using Tcp = asio::ip::tcp;
using Socket = asio::basic_stream_socket<Tcp, asio::io_context::executor_type>;
using Clock = std::chrono::steady_clock;
using Parts = std::array<asio::const_buffer, 2>;  // A header and a body.
using Request = beast::http::request<beast::http::string_body>;

// Something with a connection. A regular tick keeps its time, which costs a request less than timers would.
class Visitor {
 public:
  virtual ~Visitor() = default;

  virtual void tick() = 0;
  // The orchestrator is stopping.
  virtual void dismiss() = 0;
};

struct Site {
  const Settings settings;
  Bridge& bridge;
  telemetry::Tally tally;
  std::unordered_set<std::shared_ptr<Visitor>> visitors;
  bool stopping = false;
  std::optional<Runner> runner;  // While it serves.

  [[nodiscard]] Clock::time_point deadline() const { return Clock::now() + settings.timeout; }
};

// Reads and answers requests, until the client leaves.
void serve_requests(Site& site, Socket socket);

// Takes over a connection that has asked for /v1/changes. If the subscription is refused, it hands the connection back.
using HandBack = std::function<void(Socket, Response)>;
void serve_changes(Site& site, Socket socket, Request upgrade, const std::optional<std::string>& id, HandBack refuse);

void export_spans(Site& site, asio::io_context& io);

// For the resolver, which wants no brackets.
inline std::string bare_host(const Address& address) {
  return address.host.starts_with('[') ? address.host.substr(1, address.host.size() - 2) : address.host;
}

}  // namespace skald::api::http
