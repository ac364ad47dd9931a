#include "orchestrator/api/connection.hpp"

#include <cerrno>
#include <utility>

#include <unistd.h>
#include <zmq.h>

#include "common/limits.hpp"

namespace skald::api {
namespace {

constexpr std::ptrdiff_t cost_of_a_frame = 256;  // ZeroMQ's and our own bookkeeping.
// Each frame wakes a chain of threads, so all that one turn has for a peer should go in one.
constexpr std::size_t full_batch_bytes = 512 * limits::kib;
constexpr std::ptrdiff_t allowance_when_crowded = 256 * limits::kib;

std::ptrdiff_t size_of(std::string_view bytes) { return static_cast<std::ptrdiff_t>(bytes.size()); }

bool send_part(void* socket, std::string_view part) {
  return TEMP_FAILURE_RETRY(zmq_send(socket, part.data(), part.size(), ZMQ_DONTWAIT | ZMQ_SNDMORE)) >= 0;
}

}  // namespace

// A frame in ZeroMQ's hands. Its I/O thread destroys it.
struct Connection::Parcel {
  Parcel(std::shared_ptr<Connection> to, std::string_view bytes, std::ptrdiff_t envelope_cost)
      : connection{std::move(to)}, frame{bytes}, cost{size_of(bytes) + envelope_cost + cost_of_a_frame} {
    count(cost);
  }
  Parcel(const Parcel&) = delete;
  Parcel& operator=(const Parcel&) = delete;
  ~Parcel() {
    (void)handed_over.load(std::memory_order_acquire);
    count(-cost);
  }

  void count(std::ptrdiff_t bytes) const {
    connection->unread_.fetch_add(bytes, std::memory_order_relaxed);
    connection->wire_.unread.fetch_add(bytes, std::memory_order_relaxed);
  }

  std::shared_ptr<Connection> connection;
  std::string frame;
  std::ptrdiff_t cost;
  std::atomic<bool> handed_over;  // ZeroMQ orders the two threads already, but a thread sanitizer cannot see that.
};

bool Connection::transmit(const Envelope& envelope, std::string_view frame) {
  // The socket has no limit of its own on what it queues, so this fails only if the peer has gone.
  closed_ = closed_ || !send_part(wire_.socket, routing_id_);
  if (closed_) return false;
  std::ptrdiff_t envelope_cost = 0;
  for (const std::string& part : envelope) {
    send_part(wire_.socket, part);
    envelope_cost += size_of(part) + cost_of_a_frame;
  }
  auto* parcel = new Parcel{shared_from_this(), frame, envelope_cost};
  zmq_msg_t message;
  const auto destroy = [](void* /*bytes*/, void* sent) { delete static_cast<Parcel*>(sent); };
  zmq_msg_init_data(&message, parcel->frame.data(), frame.size(), destroy, parcel);
  parcel->handed_over.store(true, std::memory_order_release);
  if (TEMP_FAILURE_RETRY(zmq_msg_send(&message, wire_.socket, ZMQ_DONTWAIT)) < 0) zmq_msg_close(&message);
  return true;
}

std::ptrdiff_t Connection::allowance() const {
  const bool crowded = std::cmp_greater(wire_.unread.load(std::memory_order_relaxed), limits::total_backlog_bytes);
  return crowded ? allowance_when_crowded : std::ptrdiff_t{limits::connection_backlog_bytes};
}

bool Connection::congested() const { return unread_.load(std::memory_order_relaxed) + reply_bytes > allowance(); }

bool Connection::deaf() const {
  constexpr std::ptrdiff_t room_for_the_last_message_and_refusals = 2 * limits::payload_bytes;
  return unread_.load(std::memory_order_relaxed) > allowance() + room_for_the_last_message_and_refusals;
}

bool Connection::overdrawn() const { return std::cmp_greater(request_bytes, limits::connection_backlog_bytes); }

void Stream::send(Value message, std::uint32_t /*slot*/) {
  if (!sends_batches) {
    if (!transmit(message)) ++unsent_;
    return;
  }
  if (batch_.count() == 0) connection().wire().unflushed.push_back(shared_from_this());
  batch_.next().write(message);
  if (batch_.size() >= full_batch_bytes) transmit_batch();
}

void Stream::transmit_batch() {
  if (batch_.count() > 0 && !transmit(batch_.list())) unsent_ += batch_.count();
  batch_.clear();
}

std::size_t Stream::flush() {
  transmit_batch();
  return std::exchange(unsent_, 0);
}

Exchange::Exchange(std::shared_ptr<Connection> connection, Envelope envelope, std::optional<std::uint32_t> batch_size)
    : RouterPeer{std::move(connection), std::move(envelope)},
      batched_{batch_size.has_value()},
      replies_(batch_size.value_or(0)),
      missing_{replies_.size()} {
  if (batched_) transmit_if_complete();
}

void Exchange::send(Value message, std::uint32_t slot) {
  if (!batched_) {
    transmit(message);
    return;
  }
  replies_.at(slot) = message.bytes();
  charge_replies(size_of(message.bytes()));
  --missing_;
  transmit_if_complete();
}

void Exchange::transmit_if_complete() {
  if (missing_ > 0) return;
  ListWriter list;
  for (const std::string& reply : std::exchange(replies_, {})) {
    list.next().write(Value::trusted(reply));
    charge_replies(-size_of(reply));
  }
  transmit(list.list());
}

}  // namespace skald::api
