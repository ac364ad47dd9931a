// The operations, checked and typed. Every transport brings its requests in this form.
#pragma once

#include <memory>
#include <optional>
#include <string_view>
#include <variant>

#include "orchestrator/saga/rules.hpp"
#include "orchestrator/scheduler/note.hpp"
#include "orchestrator/scheduler/peer.hpp"
#include "orchestrator/scheduler/token.hpp"

namespace skald::scheduler {

// How long a reply may be held for the saga to end or get stuck.
inline constexpr Duration no_wait{};
inline constexpr Duration wait_for_ever = Duration::max();

namespace op {

struct Ping {};

struct Define {
  std::string_view source;
  // The transport compiles it, away from the commit loop.
  std::shared_ptr<const definition::Definition> compiled;
  std::optional<std::uint32_t> version;  // Once the first partition has given it one.
};

struct Start {
  std::string_view saga;
  std::string_view id;  // Empty if the orchestrator is to make one.
  Value input;
  Value meta;
  Duration wait;
  std::uint32_t version = 0;  // The latest when the request arrived.
};

struct Status {
  std::string_view id;
  Duration wait;
  bool history = false;
};

struct List {
  std::string_view saga;
  std::optional<saga::State> state;
  std::optional<bool> troubled;
  std::size_t limit = 0;
  std::string_view cursor;
  std::string_view group;   // Of `troubles`.
  std::string_view search;  // Part of an id.
};

struct Cancel {
  std::string_view id;
  std::string_view reason;
};

struct Signal {
  std::string_view id;
  std::string_view name;
  Value data;
  std::string_view reason;
};

struct Retry {
  std::string_view id;
  std::string_view reason;
};

struct Resolve {
  std::string_view id;
  saga::Resolution resolution;
};

struct Subscribe {
  std::string_view id;               // Empty for all sagas.
  bool local = false;                // Only those of this orchestrator's partitions.
  std::shared_ptr<Peer> subscriber;  // Who gets the changes, once the orchestrator has read it.
};

struct Unsubscribe {};

struct Definitions {};

struct Definition {
  std::string_view saga;
  std::optional<std::uint32_t> version;
};

struct Stats {
  bool local = false;
  bool with_commons = true;  // Of an orchestrator's partitions, one speaks for what they share.
};

struct Troubles {};

// About the process and its Redis, so it is answered also while there is no scheduler.
struct Health {};

struct Hello {
  std::string_view name;
  Value handlers;  // A list of texts.
  std::uint32_t capacity = 0;
  Children<Value> holding;  // Texts.
};

// What a worker says about one command.
struct Report {
  enum class Kind : std::uint8_t { outcome, extend, release };

  explicit Report(Kind its_kind, std::string_view its_token = {}) : kind{its_kind}, token{its_token} {}

  Kind kind;
  std::string_view token;
  saga::Outcome outcome;
  std::optional<Error> flaw;  // The outcome is acted on as far as it can be, and the worker is told this.
  Flight flight;              // What the token says, once the orchestrator has read it.
  std::string_view id;
};

// These pass between orchestrators, and are read from the request's message: see fleet/relay.hpp and fleet/warden.hpp.
struct Relay {};
struct Permits {};

}  // namespace op

using Operation = std::variant<op::Ping, op::Define, op::Start, op::Status, op::List, op::Cancel, op::Signal, op::Retry,
                               op::Resolve, op::Subscribe, op::Unsubscribe, op::Definitions, op::Definition, op::Stats,
                               op::Troubles, op::Health, op::Hello, op::Report, op::Relay, op::Permits, Note>;

// It lets work that is under way go on, so it is not held back or refused as a client's request may be.
inline bool carries_work_on(const Operation& operation) {
  return std::holds_alternative<op::Report>(operation) || std::holds_alternative<op::Hello>(operation) ||
         std::holds_alternative<op::Relay>(operation) || std::holds_alternative<Note>(operation);
}

// Of a request that an orchestrator has made, or passed on.
struct Passage {
  Partition to = 0;
  std::uint8_t hops = 0;
};

struct Request {
  Operation operation;
  Caller caller;
  std::shared_ptr<const void> storage;  // Owns the bytes that `operation` and `message` point into.
  Value message;                        // The request as it came.
  std::optional<Passage> passage;

  [[nodiscard]] Request on_behalf_of(Caller&& other) const {
    return {operation, std::move(other), storage, message, passage};
  }
};

struct Message {
  Value whole;
  Value ref;  // Also of a message that is refused, so that the refusal can repeat it.
  Result<Operation> operation;
};

Message read_message(Value message);
// The same, for the first of several that have been parsed together.
Message take_message(std::string_view& messages);

}  // namespace skald::scheduler
