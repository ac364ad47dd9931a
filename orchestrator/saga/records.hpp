// What is stored of a saga: a journal of records, each a decision already made. The journal is also the history.
// This is a stored format (docs/storage.md): add kinds and fields only at the end.
#pragma once

#include <string>
#include <variant>

#include "common/draft.hpp"
#include "common/time.hpp"
#include "orchestrator/saga/terms.hpp"

namespace skald::saga {
namespace record {

// Each record's fields() hands its members, in stored order, to a reader or a writer.

struct Started {
  std::uint64_t origin = 0;  // Random for each epoch, so that keys stay unique even if Redis is wiped or restored.
  Serial serial = 0;
  std::string_view id;
  std::string_view saga;
  std::uint32_t version = 0;
  Value input;
  Value meta;
  std::optional<std::string_view> lock;
  void fields(auto&& visit) { visit(origin, serial, id, saga, version, input, meta, lock); }
};

// The saga holds its lock, and its steps may begin.
struct Locked {
  void fields(auto&& visit) { visit(); }
};

struct Skipped {
  StepIndex step = 0;
  void fields(auto&& visit) { visit(step); }
};

// A step with `each` has these items.
struct Expanded {
  StepIndex step = 0;
  Value items;
  void fields(auto&& visit) { visit(step, items); }
};

// A command may be sent from now on. For a compensation that has succeeded, this begins another round.
struct Readied {
  Address call;
  void fields(auto&& visit) { visit(call); }
};

// A signal or sleep step has begun.
struct Waiting {
  Address call;
  Time due = never;
  void fields(auto&& visit) { visit(call, due); }
};

struct Succeeded {
  Address call;
  Attempt attempt;
  bool overtook = false;  // A later attempt is still in flight, and a compensation must wait for it.
  Value output;
  void fields(auto&& visit) { visit(call, attempt, overtook, output); }
};

// The current attempt ended with its effect unknown.
struct Erred {
  Address call;
  Attempt attempt;
  Fault fault{};
  std::string_view message;
  Time due = never;  // Of the next attempt.
  void fields(auto&& visit) { visit(call, attempt, fault, message, due); }
};

// The current attempt answered `pending`, or has been extended since.
struct Deferred {
  Address call;
  Attempt attempt;
  bool repeated = false;
  Time due = never;
  void fields(auto&& visit) { visit(call, attempt, repeated, due); }
};

// An attempt answered `failed`.
struct Refused {
  Address call;
  Attempt attempt;
  bool current = false;
  std::string_view message;
  void fields(auto&& visit) { visit(call, attempt, current, message); }
};

// The call is given up, or its item is skipped.
struct Closed {
  Address call;
  Effect effect{};
  bool overtook = false;
  std::optional<Cause> cause;  // Of an optional step's failure, which its compensation is told.
  void fields(auto&& visit) { visit(call, effect, overtook, cause); }
};

// It also holds what is known of the sendings, of which there may be no other record.
struct Stuck {
  Address call;
  Cause cause;
  Attempt attempt;
  bool sent = false;
  void fields(auto&& visit) { visit(call, cause, attempt, sent); }
};

struct RolledBack {
  Cause cause;
  void fields(auto&& visit) { visit(cause); }
};

// An action answered `ok` too late to settle its step, or with an output that cannot be kept.
struct Landed {
  Address call;
  Attempt attempt;
  bool after_compensation = false;
  Value output;
  void fields(auto&& visit) { visit(call, attempt, after_compensation, output); }
};

// An earlier attempt of an action has answered after all, but not with `ok`.
struct LateError {
  Address call;
  Attempt attempt;
  void fields(auto&& visit) { visit(call, attempt); }
};

// The attempt that was overtaken is no longer in flight.
struct Drained {
  Address call;
  void fields(auto&& visit) { visit(call); }
};

struct Signalled {
  StepIndex step = 0;  // The first that waits for this signal.
  Value data;
  std::string_view reason;
  void fields(auto&& visit) { visit(step, data, reason); }
};

// An operator's `retry`: the call goes now. If it was stuck, its attempts count afresh.
struct Retried {
  Address call;
  std::uint32_t forgiven = 0;
  std::string_view reason;
  void fields(auto&& visit) { visit(call, forgiven, reason); }
};

// An operator's `resolve`. The records that follow hold its consequences.
struct Resolved {
  Address call;
  Status status{};
  std::string_view reason;
  void fields(auto&& visit) { visit(call, status, reason); }
};

struct Notified {
  Address call;
  Value summary;
  void fields(auto&& visit) { visit(call, summary); }
};

struct Ended {
  State state{};
  Value output;                // Only if the definition has one; the default is made from the steps' outputs.
  std::optional<Cause> cause;  // Why there is no output.
  void fields(auto&& visit) { visit(state, output, cause); }
};

}  // namespace record

// A record's kind is its place in this list.
using Record =
    std::variant<record::Started, record::Locked, record::Skipped, record::Expanded, record::Readied, record::Waiting,
                 record::Succeeded, record::Erred, record::Deferred, record::Refused, record::Closed, record::Stuck,
                 record::RolledBack, record::Landed, record::LateError, record::Drained, record::Signalled,
                 record::Retried, record::Resolved, record::Notified, record::Ended>;

struct Stamped {
  Duration at;  // Since the saga's start; for Started itself, since 1970.
  Record record;
};

void encode(Draft& out, Duration at, const Record& record);

// Removes the first record from `journal`, whose bytes its fields then point into. Throws if they are damaged.
Stamped decode(std::string_view& journal);

// The same, and quicker, for a record whose kind is known.
template <typename Kind>
Kind decode_as(std::string_view record);

// Whether any of its fields is a Value.
bool has_payload(const Record& record);

// The call that a record is about, if it is about one.
std::optional<Address> call_of(const Record& record);

}  // namespace skald::saga
