// The ROUTER endpoint: turns frames into requests, and refuses those that are malformed or forbidden.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <unordered_map>

#include "orchestrator/api/connection.hpp"
#include "orchestrator/api/router_settings.hpp"
#include "orchestrator/scheduler/requests.hpp"

namespace skald::api {

class Router {
 public:
  struct Arrival {
    scheduler::Request request;
    const Connection* from;
  };

  // Throws if it cannot listen there.
  explicit Router(const RouterSettings& settings);
  Router(const Router&) = delete;
  Router& operator=(const Router&) = delete;
  ~Router();

  // With the port that was chosen, if the endpoint left that open.
  [[nodiscard]] std::string endpoint() const;
  // With which to call another orchestrator, as one.
  [[nodiscard]] const DealerOptions& peer_options() const { return peer_options_; }

  // Waits for a request, if `receiving`, or for input on a descriptor or one of the other ZeroMQ `sockets`. Returns a
  // bit for each descriptor that is readable.
  unsigned wait(bool receiving, std::span<const int> descriptors, std::optional<Duration> patience,
                std::span<void* const> sockets = {}, Spinner* spinner = nullptr);

  // Whether a message has come; take() then gives it, or nothing if it was refused here.
  bool has_next();
  std::optional<Arrival> take();

  void flush();

 private:
  struct Socket;

  // The frame whose messages are being taken.
  struct Frame {
    std::shared_ptr<const void> storage;
    std::shared_ptr<RouterPeer> peer;
    std::string_view messages;
    std::uint32_t slot = 0;
  };

  bool receive_frame();
  void open_frame(std::shared_ptr<Connection> connection, Envelope envelope, std::shared_ptr<const void> storage,
                  std::string_view body);
  std::shared_ptr<Connection> connection_for(const std::string& routing_id, std::shared_ptr<const void> session,
                                             std::string_view key);
  std::shared_ptr<Stream> stream_for(std::shared_ptr<Connection> connection, Envelope envelope);
  void forget_the_idle();
  void review_roles();

  DealerOptions peer_options_;
  Wire wire_;
  std::unique_ptr<Socket> socket_;
  // ZeroMQ does not say when a peer leaves, so entries go once nothing else refers to them.
  std::unordered_map<std::string, std::shared_ptr<Connection>> connections_;
  std::unordered_map<std::string, std::shared_ptr<Stream>> streams_;
  std::size_t forget_at_ = 0;
  Frame frame_;
};

}  // namespace skald::api
