#include "orchestrator/definition/step.hpp"

#include <algorithm>
#include <array>

namespace skald::definition {
namespace {

constexpr auto kinds = names<StepKind>("action", "signal", "sleep");

constexpr auto step_keys = std::to_array<std::string_view>({"name",
                                                            "action",
                                                            "signal",
                                                            "sleep",
                                                            "compensation",
                                                            "pivot",
                                                            "read_only",
                                                            "optional",
                                                            "after",
                                                            "when",
                                                            "require",
                                                            "each",
                                                            "max_parallel",
                                                            "input",
                                                            "timeout",
                                                            "pending_timeout",
                                                            "retry",
                                                            "compensation_retry",
                                                            "fail_fast",
                                                            "label",
                                                            "compensation_label"});
constexpr auto signal_keys =
    std::to_array<std::string_view>({"name", "signal", "after", "when", "require", "label", "timeout", "optional"});
constexpr auto sleep_keys = std::to_array<std::string_view>({"name", "sleep", "after", "when", "require", "label"});
constexpr auto retry_keys = std::to_array<std::string_view>({"attempts", "backoff", "max_backoff"});

struct Need {
  std::string_view key, other;
};
struct Clash {
  std::string_view key, other, reason;
};

constexpr auto needs = std::to_array<Need>({
    {"compensation_retry", "compensation"},
    {"compensation_label", "compensation"},
    {"max_parallel", "each"},
});

constexpr auto clashes = std::to_array<Clash>({
    {"compensation", "pivot", "a pivot is never undone"},
    {"each", "pivot", "a pivot is one action, which decides the whole saga"},
    {"optional", "pivot", "a pivot's failure rolls the saga back"},
    {"read_only", "pivot", "a pivot takes effect"},
    {"compensation", "read_only", "a read-only step leaves nothing to undo"},
});

// `pivot: false` says no more than leaving it out.
bool is_set(const Fields& fields, std::string_view key) {
  return fields.has(key) && fields.find(key)->value().boolean() != false;
}

std::optional<StepKind> read_kind(const Fields& fields, std::string_view name) {
  std::optional<StepKind> kind;
  for (const std::string_view word : kinds.words) {
    if (!fields.has(word)) continue;
    if (kind) {
      fields.fault(word, "step {} has both '{}' and '{}'; make them two steps", quote(name), kinds.of(*kind), word);
      return std::nullopt;
    }
    kind = kinds.find(word);
  }
  if (!kind && fields.all_known()) fields.fault("name", "step {} needs 'action', 'signal' or 'sleep'", quote(name));
  return kind;
}

void check_waiting_keys(const Fields& fields, const Step& step, std::span<const std::string_view> allowed) {
  for (const std::string_view key : step_keys) {
    if (!is_set(fields, key) || std::ranges::contains(allowed, key)) continue;
    fields.fault(key, "step {} is a {}, so it cannot have '{}'", quote(step.name), kinds.of(step.kind), key);
  }
}

void check_action_keys(const Fields& fields, const Step& step) {
  for (const auto& [key, other] : needs) {
    if (!is_set(fields, key) || is_set(fields, other) || !fields.all_known()) continue;
    fields.fault(key, "step {} has '{}' but no '{}'", quote(step.name), key, other);
  }
  for (const auto& [key, other, reason] : clashes) {
    if (!is_set(fields, key) || !is_set(fields, other)) continue;
    fields.fault(key, "step {} cannot have both '{}' and '{}': {}", quote(step.name), key, other, reason);
  }
}

RetryPolicy read_retry(const Fields& step, std::string_view key) {
  RetryPolicy policy;
  if (!step.has(key)) return policy;
  step.faults().check([&] {
    const std::string what = quote(key);
    const Fields fields{*step.find(key), what, retry_keys, step.faults()};
    const auto backoff = fields.duration("backoff");
    const auto max_backoff = fields.duration("max_backoff");
    // A default gives way to what the user wrote.
    policy = {fields.count("attempts"),
              backoff.value_or(std::min(policy.backoff, max_backoff.value_or(policy.backoff))),
              max_backoff.value_or(std::max(policy.max_backoff, backoff.value_or(policy.max_backoff)))};
    if (policy.max_backoff < policy.backoff) {
      fields.fault("max_backoff", "'max_backoff' ({}) is less than 'backoff' ({})", format_duration(policy.max_backoff),
                   format_duration(policy.backoff));
    }
  });
  return policy;
}

void read_action(const Fields& fields, Step& step) {
  check_action_keys(fields, step);
  step.action = fields.name("action");
  step.compensation = fields.name("compensation");
  step.timeout = fields.duration("timeout").value_or(default_timeout);
  step.pending_timeout = fields.duration("pending_timeout").value_or(step.pending_timeout);
  step.retry = read_retry(fields, "retry");
  step.compensation_retry = read_retry(fields, "compensation_retry");
  step.pivot = fields.flag("pivot");
  step.read_only = fields.flag("read_only");
  step.optional = fields.flag("optional");
  step.fail_fast = fields.flag("fail_fast");
  step.max_parallel = fields.count("max_parallel");
  step.compensation_label = fields.label("compensation_label");
}

void read_signal(const Fields& fields, Step& step) {
  check_waiting_keys(fields, step, signal_keys);
  step.signal = fields.name("signal");
  step.timeout = fields.duration("timeout");
  step.optional = fields.flag("optional");
}

void read_sleep(const Fields& fields, Step& step) {
  check_waiting_keys(fields, step, sleep_keys);
  step.timeout = fields.duration("sleep", Duration::zero());
}

}  // namespace

Fields step_fields(const Yaml& yaml, Faults& faults) { return {yaml, "a step", step_keys, faults}; }

Step read_step(const Fields& fields) {
  fields.require("name");
  Step step{.name = fields.name("name"), .label = fields.label("label")};
  const auto kind = read_kind(fields, step.name);
  if (!kind) return step;
  step.kind = *kind;
  switch (step.kind) {
    case StepKind::action: read_action(fields, step); break;
    case StepKind::signal: read_signal(fields, step); break;
    case StepKind::sleep: read_sleep(fields, step); break;
  }
  return step;
}

void read_expressions(const Fields& fields, Visible visible, Step& step) {
  if (step.kind == StepKind::action) step.each = fields.expression("each", visible, Type::list);
  visible.item = fields.has("each") || !fields.all_known();
  step.when = fields.expression("when", visible, Type::boolean);
  step.require = fields.expression("require", visible, Type::boolean);
  if (step.kind == StepKind::action) step.input = fields.any_value("input", visible);
}

}  // namespace skald::definition
