#include "tests/integration/socket.hpp"

#include <stdexcept>

#include <zmq.h>

namespace skald::test {
namespace {

void* context() {
  static const std::unique_ptr<void, int (*)(void*)> shared{zmq_ctx_new(), zmq_ctx_term};
  return shared.get();
}

void set(void* socket, int option, std::int64_t value) {
  const auto number = static_cast<int>(value);
  zmq_setsockopt(socket, option, &number, sizeof number);
}

template <typename T>
T came(std::optional<T> received) {
  if (!received) throw std::runtime_error{"the orchestrator sent nothing"};
  return std::move(*received);
}

}  // namespace

Socket::Socket(const std::string& endpoint, Kind kind, std::string_view routing_id)
    : socket_{zmq_socket(context(), kind == Kind::req ? ZMQ_REQ : ZMQ_DEALER), zmq_close} {
  if (!routing_id.empty()) zmq_setsockopt(socket_.get(), ZMQ_ROUTING_ID, routing_id.data(), routing_id.size());
  set(socket_.get(), ZMQ_LINGER, 0);
  set(socket_.get(), ZMQ_RECONNECT_IVL, 10);
  set(socket_.get(), ZMQ_SNDHWM, 16);
  set(socket_.get(), ZMQ_RCVHWM, 4);
  zmq_connect(socket_.get(), endpoint.c_str());
}

bool Socket::send_frames(const Words& frames, Duration within) {
  set(socket_.get(), ZMQ_SNDTIMEO, within.count());
  return std::ranges::all_of(frames, [&](const std::string& frame) {
    return zmq_send(socket_.get(), frame.data(), frame.size(), &frame == &frames.back() ? 0 : ZMQ_SNDMORE) >= 0;
  });
}

std::optional<Words> Socket::receive_frames(Duration within) {
  set(socket_.get(), ZMQ_RCVTIMEO, within.count());
  Words frames;
  zmq_msg_t part;
  zmq_msg_init(&part);
  while (zmq_msg_recv(&part, socket_.get(), 0) >= 0) {
    frames.emplace_back(static_cast<const char*>(zmq_msg_data(&part)), zmq_msg_size(&part));
    if (zmq_msg_more(&part) == 0) break;
  }
  zmq_msg_close(&part);
  return frames.empty() ? std::nullopt : std::optional{std::move(frames)};
}

void Socket::send(const Message& message) {
  if (!send_frames({std::string{message.value().bytes()}})) throw std::runtime_error{"the orchestrator reads nothing"};
}

Message Socket::receive_whole() { return Message{Value::parse(came(receive_frames()).back()).value()}; }

std::optional<Message> Socket::try_to_receive(Duration within) {
  const auto deadline = wall_clock() + within;
  while (unread_.empty()) {
    const std::optional<Words> frames = receive_frames(std::max(deadline - wall_clock(), Duration{}));
    if (!frames) return std::nullopt;
    const Value body = Value::parse(frames->back()).value();
    for (const Value message : messages_in(body)) {
      if (message["op"].text() != "probe") unread_.emplace_back(message);
    }
  }
  Message first = std::move(unread_.front());
  unread_.pop_front();
  return first;
}

Message Socket::receive() { return came(try_to_receive(patience)); }

// Commands and changes that come meanwhile are kept for receive().
Message Socket::ask(const Message& request) {
  send(request);
  std::vector<Message> others;
  Message reply = receive();
  for (; !reply.at("op").is_nil(); reply = receive()) others.push_back(reply);
  unread_.insert(unread_.begin(), others.begin(), others.end());
  return reply;
}

void Socket::greet(const Words& holding) {
  if (ask(hello(holding)).verdict() != "ok") throw std::runtime_error{"hello was refused"};
}

Message Socket::answer(const Message& command, Message outcome) {
  return ask(outcome.with("op=outcome").with("ref=1").with("token", command.at("token")));
}

Message hello(const Words& holding) {
  ListWriter tokens;
  for (const std::string& token : holding) tokens.next().write(token);
  return Message{R"(hello handlers=["stock.reserve", "stock.release", "payment.charge"] capacity=1000)"}.with(
      "holding", tokens.list());
}

}  // namespace skald::test
