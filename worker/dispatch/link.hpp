// One connection to one orchestrator: whether it serves, and when it is next owed a hello.
#pragma once

#include "common/dealer.hpp"
#include "common/writer.hpp"
#include "worker/pool/heading.hpp"

namespace skald::worker {

// Every `ref` of ours is a list of the request's op and something that tells it from others.
template <typename T>
void write_ref(MapWriter& request, std::string_view op, const T& which) {
  Writer ref = request.key("ref");
  ref.list(2);
  ref.write(op);
  ref.write(which);
}

class Link {
 public:
  Link(Dealer dealer, std::string endpoint, std::size_t line)
      : dealer_{std::move(dealer)}, endpoint_{std::move(endpoint)}, line_{line} {}

  [[nodiscard]] Dealer& dealer() { return dealer_; }
  [[nodiscard]] const std::string& endpoint() const { return endpoint_; }
  [[nodiscard]] std::size_t line() const { return line_; }
  [[nodiscard]] bool serves() const { return state_ == State::serving; }

  bool send(std::string_view frame, Instant now);
  // Begins a small request, which goes with the next flush() or not at all.
  MapWriter request(std::string_view op, std::string_view token);
  // Returns whether there was anything to send.
  bool flush(Instant now);

  [[nodiscard]] Instant hello_due() const { return hello_due_; }
  void hello_soon() { hello_due_ = {}; }
  void say_hello(std::span<const std::string_view> handlers, std::size_t capacity,
                 std::span<const std::string_view> holding, Instant now);
  // Whether the orchestrator has read all that was sent up to the last hello, or is past waiting for.
  [[nodiscard]] bool settled() const { return !serves() || (hellos_answered_ == hellos_ && hello_due_ != Instant{}); }

  void heard(Instant now);
  void hello_answered(std::uint64_t number);
  // The orchestrator has said that it cannot serve now.
  void refused(std::string_view code, Instant now);

  // This process has not run since `time`, so whatever it reads before the next hello's reply may be that old.
  void overslept(Instant time);
  [[nodiscard]] Instant earliest_sending(Instant now) const { return hellos_answered_ < fresh_from_ ? asleep_ : now; }

 private:
  enum class State : std::uint8_t { disconnected, serving, refusing, silent };

  void lose(State state, std::string_view why);

  Dealer dealer_;
  std::string endpoint_;
  std::size_t line_;
  ListWriter requests_;

  State state_ = State::disconnected;
  bool welcomed_ = false;  // As the log last told it.
  Instant heard_;
  Instant hello_due_;
  Clock::duration reconnect_pause_{};
  std::uint64_t hellos_ = 0;
  std::uint64_t hellos_answered_ = 0;
  std::uint64_t fresh_from_ = 0;
  Instant asleep_;
};

}  // namespace skald::worker
