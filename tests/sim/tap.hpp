// Feeds the ledger what crosses the orchestrator's edge, in the order in which the orchestrator decided it.
//
// A reply is decided at once but leaves after a commit, so the tap keeps its place and lets all that follows wait.
// A request counts if it is ever replied to, and is otherwise lost in a crash.
#pragma once

#include <deque>
#include <functional>
#include <string>

#include "tests/sim/ledger.hpp"
#include "tests/sim/timeline.hpp"

namespace skald::sim {

// The subscription to all sagas, through which the ledger learns of changes.
inline constexpr std::uint64_t observer_ref = 0;

class Tap {
 public:
  // A request's `ref` is its place in `requests`. With `tracing`, each thing is printed before it is checked.
  Tap(Ledger& ledger, const Timeline& timeline, const std::deque<Request>& requests, bool tracing)
      : ledger_{ledger}, timeline_{timeline}, requests_{requests}, tracing_{tracing} {}

  // The scheduler is about to get another input.
  void next_input() { ++input_; }
  void heard(ConnectionId from, const Request& request);
  // Returns the place for the message, which must be filled when it leaves.
  std::string& hold(ConnectionId to);
  void sent(ConnectionId to, Value command);
  // Something that befalls the orchestrator, and what the ledger is to make of it.
  void note(std::string words, std::function<void(Ledger&)> entry = {});

  // Tells the ledger all that is known. After a crash, nothing more will be.
  void drain(bool crashed);
  // Of all that the ledger has been told, to show that a seed replays.
  [[nodiscard]] std::size_t digest() const { return digest_; }

 private:
  enum class Kind : std::uint8_t { heard, held, command, note };
  struct Entry {
    Kind kind;
    Time at;
    std::uint64_t input;
    ConnectionId connection = 0;
    std::string bytes;
    const Request* request = nullptr;
    std::function<void(Ledger&)> act;

    [[nodiscard]] Value message() const { return Value::trusted(bytes); }
  };

  Entry& add(Kind kind, ConnectionId connection);
  void tell(Entry& entry);
  void tell_held(Entry& entry);
  void tell_consequences();
  void trace(const Entry& entry, std::string_view arrow, Value message) const;

  Ledger& ledger_;
  const Timeline& timeline_;
  const std::deque<Request>& requests_;
  const bool tracing_;

  std::deque<Entry> entries_;
  // Changes and waiting replies are decided before the reply to the request that caused them, and are told after it.
  std::vector<Entry> consequences_;
  std::uint64_t input_ = 0;
  std::size_t digest_ = 0;
};

}  // namespace skald::sim
