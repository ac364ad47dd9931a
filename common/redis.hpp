// A blocking connection to Redis, over hiredis.
#pragma once

#include <concepts>
#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <stdexcept>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "common/redis_address.hpp"

struct redisContext;
struct redisReply;

namespace skald::redis {

// The digits that `text` begins with; zero if there are none.
std::uint64_t number_in(std::string_view text);
// A separator at the end starts no further part.
std::vector<std::string_view> split(std::string_view text, char separator);
// Sleeps, unless asked to stop.
void rest(Duration length, const std::stop_token& stop);

// Redis could not be reached, or answered with an error. The connection is then of no further use, and whatever was
// sent may or may not have taken effect.
class Failure : public std::runtime_error {
 public:
  Failure(const std::string& message, bool passing) : runtime_error{message}, passing_{passing} {}
  // The keys are elsewhere, or on their way there. That is no outage, and a new connection will find them.
  static Failure redirection(const std::string& message) {
    Failure failure{message, true};
    failure.redirected_ = true;
    return failure;
  }

  [[nodiscard]] bool redirected() const { return redirected_; }
  // Waiting may cure it, as when Redis is down or loading.
  [[nodiscard]] bool passing() const { return passing_; }

 private:
  bool passing_;
  bool redirected_ = false;
};

class Command {
 public:
  Command() = default;
  template <typename... Words>
  explicit Command(std::string_view name, const Words&... words) {
    add(name, words...);
  }

  template <typename... Words>
  Command& add(const Words&... words) {
    (add_one(words), ...);
    return *this;
  }
  void extend(const Command& more);

  [[nodiscard]] std::size_t words() const { return sizes_.size(); }
  [[nodiscard]] std::size_t bytes() const { return bytes_.size(); }
  // The word that has so many after it.
  [[nodiscard]] std::string_view from_end(std::size_t words_after) const;

 private:
  friend class Connection;

  [[nodiscard]] std::string_view name() const { return {bytes_.data(), sizes_.front()}; }
  void add_one(std::string_view word) {
    bytes_ += word;
    sizes_.push_back(word.size());
  }
  void add_one(std::integral auto number) { add_one(std::to_string(number)); }

  std::string bytes_;
  std::vector<std::size_t> sizes_;
};

// A view of a reply or of one of its elements.
class Element {
 public:
  explicit Element(const redisReply* reply) : reply_{reply} {}

  [[nodiscard]] bool is_nil() const;
  [[nodiscard]] bool is_error() const;
  [[nodiscard]] std::string_view text() const;  // Empty if nil.
  [[nodiscard]] std::uint64_t number() const;   // Also of text; zero if nil.
  [[nodiscard]] std::size_t size() const;
  [[nodiscard]] Element operator[](std::size_t index) const;

  // For a reply to INFO: the value of one of its lines, or nothing.
  [[nodiscard]] std::string_view info(std::string_view name) const;
  [[nodiscard]] std::uint64_t info_number(std::string_view name) const;

 private:
  const redisReply* reply_;
};

class Reply : public Element {
 public:
  explicit Reply(redisReply* reply);

 private:
  std::unique_ptr<redisReply, void (*)(void*)> owned_;
};

// Throws Failure if it is a refusal.
Reply accepted(Reply reply);

// What confirm_writes() last saw of a primary's replicas.
struct Following {
  std::vector<Node> replicas;  // Those that keep up.
  std::size_t needed = 0;
  bool syncs = false;  // They can confirm that a write is on disk.
  std::chrono::steady_clock::time_point known_until;
};

// It talks to one primary, so commands without keys go where the keys are. Every method may throw Failure. A stop
// request makes a blocked call do so at once, and so does a failover.
class Connection {
 public:
  // In a Cluster it talks to the shard that holds `key`, and every key that it is given must have that key's {tag}.
  Connection(const Address& address, const std::stop_token& stop, std::string_view key = {});
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  ~Connection();

  // Commands that are queued leave together at the next receive().
  void queue(const Command& command);
  Reply receive() { return accepted(receive_even_a_refusal()); }
  Reply receive_even_a_refusal();
  Reply ask(const Command& command) {
    queue(command);
    return receive();
  }

  // With the host and port of the server that it talks to.
  [[nodiscard]] const Address& address() const { return address_; }

  // Kept by redis_durability.cpp.
  std::string run_id;  // Differs for each start of each server.
  Following following;

  // Set by whoever has opened a MULTI ahead of need. While it is set, the next command first ends that MULTI, empty.
  bool multi_left_open = false;

 private:
  using Interrupter = std::optional<std::stop_callback<std::function<void()>>>;

  void open(const std::stop_token& stop);
  void open(const Node& primary, std::stop_token deposed, const std::stop_token& stop);
  void follow_slot(std::string_view key, const std::stop_token& stop);
  void append(const Command& command);
  Reply next_reply();

  Address address_;
  std::unique_ptr<redisContext, void (*)(redisContext*)> context_;
  std::stop_token deposed_;
  Interrupter on_stop_;
  Interrupter on_deposed_;

  bool ending_multi_ = false;  // The next reply is that of the EXEC.

  // While the server imports the slot, each command or transaction must follow an ASKING.
  bool importing_ = false;
  bool in_transaction_ = false;
  std::deque<bool> follows_asking_;  // For each reply that is due.
};

}  // namespace skald::redis
