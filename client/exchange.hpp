// Gets requests answered over connections that may break: batches them, matches replies, and sends again.
#pragma once

#include <chrono>
#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <string>

#include <skald/client.hpp>

#include "client/failover.hpp"
#include "common/writer.hpp"

namespace skald::client {

using Ref = std::uint64_t;

// A restart forgets who was waiting, and ZeroMQ does not tell of it. So no reply is awaited for longer than this,
// unless the exchange keeps watch meanwhile. It ends a longer wait with an empty answer if that may be forgotten.
inline constexpr Duration short_wait = std::chrono::seconds{2};

// How the error begins when nothing at all has been reached.
inline constexpr std::string_view nobody_listens = "no orchestrator is listening at";

enum class Resend : std::uint8_t {
  never,
  if_unanswered,  // After `unavailable` or silence.
  until_taken,    // After `overloaded` too.
};

struct Request {
  std::string_view op;
  std::function<void(MapWriter&)> fields;
  Duration wait{};  // How long the orchestrator may hold the reply.
  Resend resend = Resend::if_unanswered;
  std::optional<Ref> ref;  // Given only to repeat an earlier request's.
};

// A reply, the reason why none came, or a message that a subscription pushed.
struct Answer {
  Ref ref;
  Result<std::string> message;
};

class Countdown {
 public:
  explicit Countdown(Duration length) : length_{length} {}

  [[nodiscard]] Duration left() const {
    return length_ - std::min(length_, std::chrono::floor<Duration>(std::chrono::steady_clock::now() - began_));
  }

 private:
  Duration length_;
  std::chrono::steady_clock::time_point began_ = std::chrono::steady_clock::now();
};

// A long wait is a series of shorter ones. The longer kind serves once the orchestrator has been seen to answer.
inline Duration slice_of(const Countdown& wait, bool answering = false) {
  return std::min<Duration>(wait.left(), answering ? std::chrono::seconds{30} : short_wait);
}

inline bool cut_short(const Result<std::string>& answer) { return answer && answer->empty(); }

// It has no thread: requests move only during its calls.
class Exchange {
 public:
  static Result<Exchange> connect(const ClientOptions& options);

  // Every request gets an answer. It leaves once a batch is full, or at the next call that waits.
  Ref post(const Request& request);
  // Waits until few enough requests are unanswered that another may follow.
  void make_room();

  std::optional<Answer> next(Duration patience);
  // Keeps other answers for next().
  Result<std::string> await(Ref ref);

  // Whether anything has ever been sent.
  [[nodiscard]] bool contacted() const { return contacted_; }

 private:
  struct Open {
    std::string message;
    Duration wait;
    Resend resend;
    Duration posted;
    std::optional<Duration> send_again;  // Nothing while it is in `outbox_`.
    std::optional<Error> refusal;
  };
  using Table = std::map<Ref, Open>;

  Exchange(Failover failover, ClientOptions options);

  void work(Duration patience);
  void flush(Duration patience);
  void take(Value message);
  void review();
  void begin_again();
  void keep_watch();
  void take_health(Value health);
  void end_long_waits();
  [[nodiscard]] Error give_up(const Open& request);
  Table::iterator finish(Table::iterator request, Result<std::string> message);
  void advance_clock();

  Failover failover_;
  ClientOptions options_;
  bool contacted_ = false;

  Ref last_ref_ = 0;
  Table open_;
  std::size_t open_bytes_ = 0;
  std::deque<Ref> outbox_;
  std::deque<Answer> answers_;

  Duration next_watch_{};
  bool health_owed_ = false;
  std::optional<std::int64_t> orchestrator_started_at_;

  Duration now_{};
  Duration next_review_{};
  std::chrono::steady_clock::time_point clock_read_ = std::chrono::steady_clock::now();
};

}  // namespace skald::client
