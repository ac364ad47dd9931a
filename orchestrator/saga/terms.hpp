// The words in which sagas are described. Records store these enums by number, so add values only at the end.
#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string_view>

#include "common/error.hpp"
#include "common/names.hpp"
#include "common/value.hpp"
#include "orchestrator/definition/expression.hpp"

namespace skald::saga {

using definition::StepIndex;

enum class State : std::uint8_t { running, compensating, stuck, completed, compensated };
inline constexpr auto states = names<State>("running", "compensating", "stuck", "completed", "compensated");

constexpr bool is_final(State state) { return state == State::completed || state == State::compensated; }

enum class Phase : std::uint8_t { action, compensation, notify };
inline constexpr auto phases = names<Phase>("action", "compensation", "notify");

enum class Status : std::uint8_t { ok, failed, error, pending };
inline constexpr auto statuses = names<Status>("ok", "failed", "error", "pending");

// Why an attempt's effect is unknown.
enum class Fault : std::uint8_t { error, timeout, lost };
inline constexpr auto faults = names<Fault>("error", "timeout", "lost");

// What is known of an action's effect. Knowledge only moves down this list.
enum class Effect : std::uint8_t { none, unknown, done };
inline constexpr auto effects = names<Effect>("no_effect", "unknown_effect", "took_effect");

enum class CauseCode : std::uint8_t {
  failed,
  attempts_exhausted,
  timeout,
  cancelled,
  deadline,
  expression,
  too_large,
  contradiction,
  breaker_open,
};
inline constexpr auto cause_codes = names<CauseCode>("failed", "attempts_exhausted", "timeout", "cancelled", "deadline",
                                                     "expression", "too_large", "contradiction", "breaker_open");

struct Cause {
  CauseCode code{};
  std::string_view message;
  std::optional<StepIndex> step;
};

// Counts the times that an orchestrator has taken the partition over.
using Epoch = std::uint32_t;
// Numbers a partition's sagas in the order of their starts.
using Serial = std::uint64_t;

// Names a call: one item's action or compensation, or a notification.
struct Address {
  StepIndex step = 0;
  Phase phase = Phase::action;
  std::uint32_t item = 0;  // The index under `each`, or the notification's number.

  [[nodiscard]] Address in(Phase other) const { return {step, other, item}; }
  bool operator==(const Address&) const = default;

  [[nodiscard]] std::uint64_t packed() const {
    return std::uint64_t{item} << 16 | std::uint64_t{step} << 2 | static_cast<std::uint64_t>(phase);
  }
  static Address unpacked(std::uint64_t bits) {
    return {static_cast<StepIndex>((bits & 0xffff) >> 2), static_cast<Phase>(bits & 3),
            static_cast<std::uint32_t>(bits >> 16)};
  }
};

// A number can come twice, once on each side of a restart; with the epoch it is unique. Zero stands for no attempt.
struct Attempt {
  Epoch epoch = 0;
  std::uint32_t number = 0;

  bool operator==(const Attempt&) const = default;
};

// One sending of a command. Sendings are not stored: the token carries this there and back.
struct Sending {
  Address address;
  Attempt attempt;
  std::uint32_t round = 0;   // Counts the times that a compensation has had to run once more.
  bool first = false;        // No earlier sending can exist.
  std::uint32_t ticket = 0;  // Tells it from a sending of the same attempt that was handed back.
};

struct Outcome {
  Status status{};
  Value output;
  std::string_view message;
  std::optional<Error> oversize;  // Why an `ok` comes without its output.
};

}  // namespace skald::saga
