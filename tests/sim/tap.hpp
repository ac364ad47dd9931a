// Feeds the ledger what crosses the orchestrator's edge, in the order in which the orchestrator decided it.
//
// A reply is decided at once but leaves after a commit, so the tap keeps its place and lets all that follows wait.
// A request counts if it is ever replied to, and is otherwise lost in a crash. A worker's report is the exception: its
// receipt may be put off, so the host says when it was applied, and it counts if that turn's batch is stored.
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
  // One arrival of a worker's report. It travels as the request's slot, which is zero for all other requests.
  using ReportNumber = std::uint32_t;
  enum class Kind : std::uint8_t { heard, applied, held, receipt, command, note, lost };
  struct Entry {
    Kind kind;
    Time at;
    std::uint64_t input;
    ConnectionId connection = 0;
    std::string bytes;
    const Request* request = nullptr;
    ReportNumber report = 0;
    std::function<void(Ledger&)> act;

    [[nodiscard]] Value message() const { return Value::trusted(bytes); }
  };

  // A request's `ref` is its place in `requests`. With `tracing`, each thing is printed before it is checked.
  Tap(Ledger& ledger, const Timeline& timeline, const std::deque<Request>& requests, bool tracing)
      : ledger_{ledger}, timeline_{timeline}, requests_{requests}, tracing_{tracing} {}

  // The scheduler is about to get another input.
  void next_input() { ++input_; }
  void heard(ConnectionId from, const Request& request);
  [[nodiscard]] ReportNumber number(ConnectionId from, const Request& report);
  void applied(ReportNumber report);
  // Keeps a place for a message that waits for a commit. Each message that leaves has such a place, or none.
  [[nodiscard]] Entry* hold(ConnectionId to);
  void left(Entry* place, Value message, ReportNumber report);
  void sent(ConnectionId to, Value command);
  // Something that befalls the orchestrator, and what the ledger is to make of it.
  void note(std::string words, std::function<void(Ledger&)> entry = {});

  // Tells the ledger all that is known. The turn's changes are in the batch `last_batch`, or an earlier one.
  void end_turn(std::uint64_t last_batch);
  // The orchestrator has died with this batch stored. Until end_crash(), only receipts are taken in.
  void begin_crash(std::uint64_t stored);
  void end_crash();

  // Of all that the ledger has been told, to show that a seed replays.
  [[nodiscard]] std::size_t digest() const { return digest_; }

 private:
  struct Report {
    const Request* request;
    ConnectionId connection;
    std::uint64_t batch = UINT64_MAX;
    std::string receipt;
  };

  [[nodiscard]] bool known(const Entry& entry) const;
  void drain();
  Entry& add(Kind kind, ConnectionId connection);
  void tell(Entry& entry);
  void tell_held(Entry& entry);
  void tell_reply(const Entry& entry, const Request& request, Value reply);
  void tell_consequences();
  void trace(const Entry& entry, std::string_view arrow, Value message) const;

  Ledger& ledger_;
  const Timeline& timeline_;
  const std::deque<Request>& requests_;
  const bool tracing_;

  std::deque<Entry> entries_;
  // Changes and waiting replies are decided before the reply to the request that caused them, and are told after it.
  std::vector<Entry> consequences_;
  std::vector<Report> reports_{1};
  std::vector<ReportNumber> applied_this_turn_;
  bool crashing_ = false;
  std::uint64_t input_ = 0;
  std::size_t digest_ = 0;
};

}  // namespace skald::sim
