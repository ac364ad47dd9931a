// What an orchestrator says about a saga. docs/protocol.md gives the meaning of each field.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <skald/outcome.hpp>

#include "common/names.hpp"
#include "common/time.hpp"

namespace skald {
inline namespace v1 {

// Owns one value. It is made from anything that skald/data.hpp can encode.
class Payload {
 public:
  Payload() = default;
  template <typename T>
  Payload(const T& value) : msgpack_{encode(value)} {}

  // A view, valid while this payload is. Errors in reading it call it `name`.
  [[nodiscard]] Data data(const char* name = "data") const { return Data{msgpack_, name}; }
  [[nodiscard]] std::string_view bytes() const { return msgpack_; }

 private:
  std::string msgpack_ = encode(nullptr);
};

enum class SagaState : std::uint8_t { running, compensating, stuck, completed, compensated };
inline constexpr auto saga_states = names<SagaState>("running", "compensating", "stuck", "completed", "compensated");

inline constexpr auto phase_names = names<Phase>("action", "compensation", "notify");

// The call that keeps a saga stuck or troubled.
struct Problem {
  std::string group, kind, code, phase, handler;
  std::optional<std::string> step;
  std::optional<std::uint32_t> index;
  SKALD_FIELDS(group, kind, code, phase, handler, step, index)
};

struct Summary {
  std::string id;
  std::string saga;
  std::uint64_t version = 0;
  SagaState state = SagaState::running;
  Time started_at;
  Time updated_at;
  std::string progress;  // Empty if there is none.
  std::string trouble;   // Empty if there is none.
  std::optional<Cause> cause;
  std::optional<Problem> problem;
  bool existing = false;  // From start(): a saga with this id was there already.
  Payload fields;         // Everything that the orchestrator said, as a map.

  [[nodiscard]] bool final() const { return state == SagaState::completed || state == SagaState::compensated; }
  // What a wait ends on.
  [[nodiscard]] bool settled() const { return final() || state == SagaState::stuck; }

  // Throws BadData if the output is not a T. Ask for a std::optional<T> if there may be none.
  template <typename T = Data>
  [[nodiscard]] T output() const {
    return Data{fields.data()["output"].bytes(), "output"}.as<T>();
  }
};

struct StepStatus {
  struct Items {
    std::uint32_t total = 0;
    std::uint32_t finished = 0;
    SKALD_FIELDS(total, finished)
  };

  std::string name;
  std::string state;
  std::uint64_t attempts = 0;
  std::optional<Items> items;            // Under `each`.
  std::optional<std::string> in_effect;  // "certainly" or "perhaps", for an action that has not been undone.
  SKALD_FIELDS(name, state, attempts, items, in_effect)
};

struct LockStatus {
  std::string name;
  std::optional<std::string> holder;
  SKALD_FIELDS(name, holder)
};

// One entry of a history. Times are in Unix milliseconds.
struct HistoryEvent {
  std::int64_t at = 0;
  std::string event;
  std::optional<std::string> step, phase, code, message, name, status, state;
  std::optional<std::uint64_t> index, attempt;
  std::optional<std::int64_t> due;
  SKALD_FIELDS(at, event, step, phase, code, message, name, status, state, index, attempt, due)
};

struct SagaStatus : Summary {
  std::vector<StepStatus> steps;
  std::optional<LockStatus> lock;
  std::vector<HistoryEvent> history;  // Oldest first. Empty unless asked for.

  template <typename T = Data>
  [[nodiscard]] T input() const {
    return Data{fields.data()["input"].bytes(), "input"}.as<T>();
  }
};

}  // namespace v1
}  // namespace skald
