// Where a namespace's events are, and the ways to reach them.
#pragma once

#include "common/redis_link.hpp"
#include "events/event.hpp"

namespace skald::events {

inline constexpr std::string_view known_format = "1";

struct Bus {
  redis::Address address;
  redis::Durability durability = redis::Durability::fsync;
  std::string name_space{default_name_space};   // It must pass check_name().
  Duration retention = std::chrono::hours{24};  // Of events that every subscriber has handled.
};

// Every key. They share one {tag}, so that any script may touch any of them.
class Keys {
 public:
  explicit Keys(std::string_view name);

  [[nodiscard]] std::string log(std::size_t partition) const { return of("log", partition); }
  [[nodiscard]] std::string index(std::size_t partition) const { return of("index", partition); }
  [[nodiscard]] std::string index_tail(std::size_t partition) const { return of("index-tail", partition); }

  [[nodiscard]] std::string versions(std::string_view subscriber) const { return of("versions", subscriber); }
  [[nodiscard]] std::string members(std::string_view subscriber) const { return of("members", subscriber); }
  [[nodiscard]] std::string owners(std::string_view subscriber) const { return of("owners", subscriber); }
  [[nodiscard]] std::string waiting(std::string_view subscriber, std::size_t partition) const {
    return fmt::format("{}:{}", of("waiting", subscriber), partition);
  }

  const std::string name_space;
  const std::string prefix;
  const std::string meta = prefix + "meta";
  const std::string inbox = prefix + "inbox";
  const std::string declarations = prefix + "declarations";
  const std::string dead = prefix + "dead";
  const std::string keeper = prefix + "keeper";
  const std::string watched = prefix + "watched";
  const std::string deadlines = prefix + "deadlines";
  const std::string stalled = prefix + "stalled";
  const std::string sagas = prefix + "sagas";
  const std::string receipts = prefix + "receipt:";  // What the name of each begins with.
  // It never exists. So a Cluster refuses a script that declares it while the slot is in migration, where otherwise
  // the script would fail halfway if it emptied a key and then touched it again.
  const std::string absent = prefix + "absent";

 private:
  template <typename Which>
  [[nodiscard]] std::string of(std::string_view kind, const Which& which) const {
    return fmt::format("{}{}:{}", prefix, kind, which);
  }
};

// One connection, on loan. Whatever takes a Session may throw redis::Failure.
struct Session {
  redis::Connection& redis;
  const Keys& keys;
  redis::Durability durability;

  template <typename... Words>
  redis::Reply ask(std::string_view name, const Words&... words) const {  // NOLINT(modernize-use-nodiscard)
    return redis.ask(redis::Command{name, words...});
  }
  // By Redis's clock, which stamps every event.
  [[nodiscard]] Time now() const;
  // What the namespace was called before any restore. Its events' keys keep that, or barriers would miss a repeat.
  [[nodiscard]] std::string first_name() const;
  // Throws std::runtime_error if a later release has written the events.
  void check_format() const;
};

// For a command-line tool or a request, which should report an outage and not wait for its end. The connection is
// made when it is first needed, and again after a failure. Only a write needs Redis to be durable.
class Visitor {
 public:
  explicit Visitor(Bus bus, std::stop_token stop = {}) : bus_{std::move(bus)}, stop_{std::move(stop)} {}

  // `work` takes a Session and returns a Result. A failure of Redis is `unavailable`, or `overloaded` if it is full.
  template <typename Work>
  std::invoke_result_t<Work, Session> read(const Work& work) {
    return visit(work, false);
  }
  template <typename Work>
  std::invoke_result_t<Work, Session> write(const Work& work) {
    return visit(work, true);
  }

 private:
  template <typename Work>
  std::invoke_result_t<Work, Session> visit(const Work& work, bool writing) try {
    return work(session(writing));
  } catch (const std::runtime_error& failure) {
    return std::unexpected{hang_up(failure)};
  }
  Session session(bool writing);
  Error hang_up(const std::runtime_error& failure);

  Bus bus_;
  Keys keys_{bus_.name_space};
  std::stop_token stop_;
  std::optional<redis::Connection> redis_;
  bool durable_ = false;
};

// For a thread that sits out outages.
redis::Link link_to(const Bus& bus, const std::stop_token& stop, bool quiet);

std::runtime_error unknown_format(std::string_view found);

}  // namespace skald::events
