// A plain ZeroMQ socket, as a program in any language would use one.
#pragma once

#include <deque>
#include <memory>
#include <optional>

#include "tests/common/message.hpp"
#include "tests/support/stack.hpp"

namespace skald::test {

class Socket {
 public:
  enum class Kind { dealer, req };

  // It queues very little either way, so what it does not read stays with the orchestrator.
  explicit Socket(const std::string& endpoint, Kind kind = Kind::dealer, std::string_view routing_id = {});

  // Each is false or empty if its patience runs out.
  bool send_frames(const Words& frames, Duration within = patience);
  std::optional<Words> receive_frames(Duration within = patience);

  // These throw instead.
  void send(const Message& message);
  Message receive_whole();
  // Takes batches apart, and passes over probes.
  Message receive();
  Message ask(const Message& request);

  std::optional<Message> try_to_receive(Duration within);

  // As a worker for the saga `order`.
  void greet(const Words& holding = {});
  // Answers a command, and waits for the receipt.
  Message answer(const Message& command, Message outcome);

 private:
  std::unique_ptr<void, int (*)(void*)> socket_;
  std::deque<Message> unread_;
};

Message hello(const Words& holding = {});

}  // namespace skald::test
