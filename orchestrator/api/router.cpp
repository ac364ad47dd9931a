#include "orchestrator/api/router.hpp"

#include <zmq.hpp>

#include "common/limits.hpp"
#include "common/process.hpp"
#include "common/sockets.hpp"
#include "orchestrator/api/doorkeeper.hpp"

namespace skald::api {
namespace {

using scheduler::Caller;

// Frames that wait for us, per connection; beyond it TCP holds the sender back. Small, since a frame may be large.
constexpr int frames_queued = 32;
constexpr std::size_t envelope_frames = 16;
constexpr std::size_t envelope_frame_bytes = 255;
constexpr int zap_enforce_domain = 93;  // zmq.h shows this option only to users of the draft API.

// A frame stays in memory while any of its requests waits, however small that one is; so its connection pays for it.
// The price has a ceiling, or one large batch would have the next refused.
class Body {
 public:
  Body(zmq::message_t bytes, std::shared_ptr<Connection> from) : bytes_{std::move(bytes)}, from_{std::move(from)} {
    from_->request_bytes += price();
  }
  Body(const Body&) = delete;
  Body& operator=(const Body&) = delete;
  ~Body() { from_->request_bytes -= price(); }

  [[nodiscard]] std::string_view view() const { return bytes_.to_string_view(); }

 private:
  [[nodiscard]] std::ptrdiff_t price() const {
    return static_cast<std::ptrdiff_t>(std::min(bytes_.size(), limits::connection_backlog_bytes / 4));
  }

  zmq::message_t bytes_;
  std::shared_ptr<Connection> from_;
};

bool chosen_by_peer(std::string_view routing_id) { return !routing_id.starts_with('\0'); }

// Tells apart the connections that have used one routing id. The frames of a connection share its properties, so
// their address names it, for as long as one frame is kept. An id that ZeroMQ made serves only once, and needs none.
std::shared_ptr<const void> session_of(std::string_view routing_id, zmq::message_t& frame) {
  constexpr std::size_t worth_keeping = 64 * limits::kib;
  if (!chosen_by_peer(routing_id) || frame.size() > worth_keeping) return nullptr;
  const auto kept = std::make_shared<zmq::message_t>();
  kept->copy(frame);
  return {kept, zmq_msg_gets(kept->handle(), "Socket-Type")};
}

Result<Value> parse_frame(std::string_view body) {
  Result<Value> root = Value::parse(body);
  if (!root && body.starts_with('{')) return refuse(Code::bad_request, "the frame looks like JSON; send msgpack");
  if (!root) return refuse(Code::bad_request, "the frame is {}", root.error().message);
  if (const std::size_t count = root->elements().size(); count > limits::batch_requests) {
    return refuse(Code::too_large, "the batch has {} requests; the limit is {}", count, limits::batch_requests);
  }
  return root;
}

}  // namespace

struct Router::Socket {
  zmq::context_t context;
  std::optional<Doorkeeper> doorkeeper;
  zmq::socket_t router{context, zmq::socket_type::router};

  bool receive(zmq::message_t& part) { return zmq_msg_recv(part.handle(), router.handle(), ZMQ_DONTWAIT) >= 0; }

  void require_keys(const KeyPair& key, const std::string& allow_list_file) {
    doorkeeper.emplace(context, key.public_key, allow_list_file);
    router.set(zmq::sockopt::curve_server, true);
    router.set(zmq::sockopt::curve_secretkey, key.secret_key);
    // Should the doorkeeper ever be missing, these two turn everyone away; ZeroMQ's default is to let everyone in.
    router.set(zmq::sockopt::zap_domain, "skald");
    router.set(zmq::sockopt::integral_option<zap_enforce_domain, int, true>{}, true);
  }

  // Without keys, nothing tells another orchestrator from anyone else.
  [[nodiscard]] Roles roles_of(std::string_view key) const {
    return doorkeeper ? doorkeeper->roles_of(key) : Roles{Role::orchestrator};
  }

  [[nodiscard]] std::string_view key_of(const zmq::message_t& frame) const {
    const char* key = doorkeeper ? zmq_msg_gets(frame.handle(), "User-Id") : nullptr;
    return key == nullptr ? "" : key;
  }
};

Router::Router(const RouterSettings& settings) : socket_{std::make_unique<Socket>()} {
  const std::string& endpoint = settings.listen;
  allow_many_descriptors();  // Without one to spare, ZeroMQ spins on TCP and aborts on IPC.
  zmq::socket_t& router = socket_->router;
  router.set(zmq::sockopt::router_mandatory, true);
  router.set(zmq::sockopt::router_handover, !settings.key);  // Or one key could take over the connection of another.
  router.set(zmq::sockopt::maxmsgsize, std::int64_t{limits::frame_bytes});
  router.set(zmq::sockopt::rcvhwm, frames_queued);
  router.set(zmq::sockopt::sndhwm, 0);
  router.set(zmq::sockopt::linger, 200);
  router.set(zmq::sockopt::backlog, 4096);
  set_tcp_options(router.handle(), endpoint);
  router.set(zmq::sockopt::tcp_maxrt, 30'000);
  if (const auto& key = settings.key) {
    socket_->require_keys(*key, settings.allow_list_file);
    peer_options_.credentials = {*key, key->public_key};
  }
  if (zmq_bind(router.handle(), endpoint.c_str()) != 0) {
    throw std::runtime_error{fmt::format("cannot listen on {}: {}", endpoint, zmq_strerror(zmq_errno()))};
  }
  wire_.socket = router.handle();
}

Router::~Router() {
  // The rest of a REQ's batch is answered, so that it gets its one reply.
  while (!frame_.messages.empty()) take();
  flush();
}

std::string Router::endpoint() const { return socket_->router.get(zmq::sockopt::last_endpoint); }

unsigned Router::wait(bool receiving, std::span<const int> descriptors, std::optional<Duration> patience,
                      std::span<void* const> sockets, Spinner* spinner) {
  if (receiving && !frame_.messages.empty()) patience = Duration{};
  std::vector<zmq_pollitem_t> items;
  for (const int descriptor : descriptors) items.push_back({nullptr, descriptor, ZMQ_POLLIN, 0});
  for (void* socket : sockets) items.push_back({socket, 0, ZMQ_POLLIN, 0});
  if (receiving) items.push_back({socket_->router.handle(), 0, ZMQ_POLLIN, 0});
  poll_sockets(items, patience.value_or(Duration::max()), spinner);
  if (socket_->doorkeeper && socket_->doorkeeper->take_change()) review_roles();
  unsigned readable = 0;
  for (std::size_t index = 0; index < descriptors.size(); ++index)
    readable |= (items[index].revents != 0 ? 1U : 0U) << index;
  return readable;
}

bool Router::has_next() { return !frame_.messages.empty() || receive_frame(); }

std::optional<Router::Arrival> Router::take() {
  if (frame_.messages.empty()) return std::nullopt;
  scheduler::Message message = scheduler::take_message(frame_.messages);
  Connection& connection = frame_.peer->connection();
  Caller caller{frame_.peer, frame_.slot++, message.ref};
  std::shared_ptr<const void> storage = frame_.storage;
  if (frame_.messages.empty()) frame_ = {};

  // A worker may be congested with large commands through no fault of its own, and what it says relieves that.
  const bool exempt = message.operation && scheduler::carries_work_on(*message.operation);
  // One large reply makes a link deaf for a moment, and the other orchestrator never asks again. If it has really
  // stopped reading, it hears no greeting, and hangs up.
  const bool relayed = message.operation && std::holds_alternative<scheduler::op::Relay>(*message.operation) &&
                       may(connection.roles, *message.operation);
  if (connection.deaf() && caller.peer()->streams() && !relayed) {
    caller.dismiss();
  } else if (!message.operation) {
    caller.refuse(message.operation.error());
  } else if (!may(connection.roles, *message.operation)) {
    caller.refuse(refusal_for(connection.roles, *message.operation));
  } else if (socket_->doorkeeper && chosen_by_peer(connection.routing_id())) {
    // Whoever came next under that id would be sent what was meant for this peer.
    caller.refuse({Code::bad_request, "a connection with a key must not set its own routing id"});
  } else if (!exempt && (connection.congested() || connection.overdrawn())) {
    caller.refuse(
        {Code::overloaded, fmt::format("this connection has over {} MiB of unread replies or unanswered requests",
                                       limits::connection_backlog_bytes / limits::mib)});
  } else {
    return Arrival{{std::move(*message.operation), std::move(caller), std::move(storage), message.whole}, &connection};
  }
  return std::nullopt;
}

bool Router::receive_frame() {
  zmq::message_t routing_id;
  if (!socket_->receive(routing_id)) return false;
  // A message arrives whole, so its other parts are there.
  zmq::message_t part;
  Envelope envelope;
  bool plausible = true;
  for (socket_->receive(part); part.more(); socket_->receive(part)) {
    plausible = plausible && envelope.size() < envelope_frames && part.size() <= envelope_frame_bytes;
    if (plausible) envelope.push_back(part.to_string());
  }
  forget_the_idle();
  std::shared_ptr<Connection> connection =
      connection_for(routing_id.to_string(), session_of(routing_id.to_string_view(), part), socket_->key_of(part));
  if (plausible) {
    const auto body = std::make_shared<const Body>(std::move(part), connection);
    open_frame(std::move(connection), std::move(envelope), body, body->view());
  } else if (!connection->deaf()) {
    envelope.resize(!envelope.empty() && envelope.front().empty() ? 1 : 0);
    Caller{std::make_shared<Exchange>(std::move(connection), envelope, std::nullopt), 0, {}}.refuse(
        {Code::bad_request, "a message must be one frame, and this has several"});
  }
  return true;
}

void Router::open_frame(std::shared_ptr<Connection> connection, Envelope envelope, std::shared_ptr<const void> storage,
                        std::string_view body) {
  const bool is_req = std::ranges::any_of(envelope, &std::string::empty);
  const bool deaf = connection->deaf();
  if (deaf && is_req) return;

  const Result<Value> root = parse_frame(body);
  const bool batched = root && root->type() == Type::list;
  std::shared_ptr<RouterPeer> peer;
  if (is_req) {
    const auto batch_size = batched ? std::optional{root->elements().size()} : std::nullopt;
    peer = std::make_shared<Exchange>(std::move(connection), std::move(envelope), batch_size);
  } else {
    std::shared_ptr<Stream> stream = stream_for(std::move(connection), std::move(envelope));
    stream->sends_batches = stream->sends_batches || batched;
    peer = std::move(stream);
  }
  if (root) {
    Value::take_header(Type::list, body);
    frame_ = {std::move(storage), std::move(peer), body};
  } else if (!deaf) {
    Caller{std::move(peer), 0, {}}.refuse(root.error());
  }
}

std::shared_ptr<Connection> Router::connection_for(const std::string& routing_id, std::shared_ptr<const void> session,
                                                   std::string_view key) {
  std::shared_ptr<Connection>& connection = connections_[routing_id];
  // A peer that chooses its own id may come back under it before we have noticed that it left.
  if (connection && connection->session && session && connection->session != session) connection->close();
  if (connection && connection->key != key) connection->close();
  if (!connection || connection->closed()) {
    connection = std::make_shared<Connection>(wire_, routing_id);
    connection->key = key;
    connection->roles = socket_->roles_of(key);
  }
  if (!connection->session) connection->session = std::move(session);
  return connection;
}

// Behind a proxy, several peers share a connection, and their envelopes tell them apart.
std::shared_ptr<Stream> Router::stream_for(std::shared_ptr<Connection> connection, Envelope envelope) {
  std::string route;
  Writer{route}.binary(connection->routing_id());
  for (const std::string& part : envelope) Writer{route}.binary(part);
  std::shared_ptr<Stream>& stream = streams_[route];
  if (!stream || stream->closed()) stream = std::make_shared<Stream>(std::move(connection), std::move(envelope));
  return stream;
}

void Router::forget_the_idle() {
  constexpr std::size_t least_worth_it = 256;
  if (connections_.size() + streams_.size() < forget_at_) return;
  const auto idle = [](const auto& entry) { return entry.second.use_count() == 1; };
  std::erase_if(streams_, idle);
  std::erase_if(connections_, idle);
  forget_at_ = 2 * (connections_.size() + streams_.size()) + least_worth_it;
}

// ZeroMQ cannot hang up on one peer. But the scheduler drops the worker, subscriptions and waits of a connection that
// we call closed, and the peer's next frame begins a new one.
void Router::review_roles() {
  for (const auto& [routing_id, connection] : connections_) {
    const Roles before = std::exchange(connection->roles, socket_->roles_of(connection->key));
    if (!connection->roles.include(before)) connection->close();
  }
}

void Router::flush() {
  for (const std::shared_ptr<Stream>& stream : wire_.unflushed) stream->flush();
  wire_.unflushed.clear();
}

}  // namespace skald::api
