// A checked, compiled definition. docs/definitions.md describes the format.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "common/error.hpp"
#include "common/time.hpp"
#include "orchestrator/definition/expression.hpp"

namespace skald::definition {

struct RetryPolicy {
  std::optional<std::uint32_t> attempts;  // Counts the first. If not set, the saga's rules choose.
  Duration backoff{200};
  Duration max_backoff = std::chrono::seconds{30};
};

enum class StepKind : std::uint8_t { action, signal, sleep };

struct Step {
  std::string name;
  StepKind kind = StepKind::action;
  std::string action;
  std::string compensation;  // Empty if there is none.
  std::string signal;
  // An action's or compensation's timeout, a signal's if it has one, or the length of a sleep.
  std::optional<Duration> timeout;
  Duration pending_timeout = std::chrono::hours{1};
  RetryPolicy retry;
  RetryPolicy compensation_retry;

  bool pivot = false;
  bool read_only = false;
  bool optional = false;
  bool fail_fast = false;  // Fails, rather than waits, while the action's breaker is open.

  std::vector<StepIndex> after;      // The steps directly before this one.
  std::vector<StepIndex> followers;  // The steps that list this one in `after`.

  std::optional<Expression> when;
  std::optional<Expression> require;
  std::optional<Expression> each;
  std::optional<Expression> input;
  std::optional<std::uint32_t> max_parallel;  // Items of `each` at once.

  std::string label;
  std::string compensation_label;

  // Sending such an action is the point of no return.
  [[nodiscard]] bool irreversible() const { return kind == StepKind::action && compensation.empty() && !read_only; }
};

inline constexpr Duration default_timeout = std::chrono::seconds{30};

struct Definition {
  std::string name;
  std::string source;
  std::string content;  // Equal for two sources that differ only in comments, layout or the order of keys.

  std::vector<Step> steps;       // As written.
  std::vector<StepIndex> order;  // Each step after all that come before it.

  std::optional<Duration> deadline;
  std::optional<Expression> lock;
  std::string notify;  // Empty if there is none.
  std::optional<Expression> output;
};

// A refusal is `invalid_definition`, or `too_large` for a limit. Its message has a line per fault, in the form
// "FILE:LINE:COLUMN: cause", or "line LINE: cause" if `file` is empty. Any thread may call this.
Result<std::shared_ptr<const Definition>> compile(std::string_view source, std::string_view file = {});

}  // namespace skald::definition
