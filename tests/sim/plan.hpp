// Random definitions, and inputs for them. The ledger reads a Plan, and the orchestrator reads its YAML.
#pragma once

#include <bitset>
#include <optional>
#include <string>
#include <vector>

#include "common/names.hpp"
#include "common/writer.hpp"
#include "tests/sim/dice.hpp"

namespace skald::sim {

inline constexpr auto step_names = names<std::size_t>("s0", "s1", "s2", "s3", "s4", "s5", "s6", "s7");
inline constexpr auto signal_names = names<std::size_t>("red", "blue");
inline constexpr std::size_t most_steps = step_names.words.size();
inline constexpr std::uint32_t most_items = 4;

// The defaults in here are the documented ones.
struct Retry {
  std::optional<std::uint32_t> attempts;
  Duration backoff = 200ms;
  Duration max_backoff = 30s;
};

// Where a condition finds its answer in the saga's input.
enum class Condition : std::uint8_t { none, flag, item, branch };

struct Step {
  enum class Kind : std::uint8_t { action, signal, sleep };

  Kind kind = Kind::action;
  std::size_t handler = 0;  // Or the signal.
  std::optional<std::size_t> compensation;
  bool pivot = false, read_only = false, optional = false, fail_fast = false, each = false;
  Condition when = Condition::none, require = Condition::none;
  std::uint32_t branch = 0;
  std::optional<std::uint32_t> max_parallel;
  std::optional<Duration> timeout;  // Or the sleep.
  Duration pending_timeout = 1h;
  Retry retry, compensation_retry;

  bool own_input = false;
  std::optional<std::size_t> reads;  // The step whose output its input holds.
  std::bitset<most_steps> after, ancestors;

  [[nodiscard]] bool irreversible() const { return kind == Kind::action && !compensation && !read_only; }
};

struct Plan {
  Plan(std::string saga, Dice& dice);

  enum class Output : std::uint8_t { by_default, spelled_out, broken };

  std::string name;
  std::vector<Step> steps;  // Each after those that come before it.
  std::optional<Duration> deadline;
  std::optional<std::size_t> notify;
  bool locks = false;
  Output output = Output::by_default;
  std::string source;
};

// An input that suits any plan. Two are equal if their `order` is; `reworded` gives equal input in other bytes.
std::string random_input(std::uint64_t order, std::size_t padding, bool reworded);

// Holds `number`, which tells it from others, and something that careless handling would change.
std::string random_value(std::uint64_t number);

}  // namespace skald::sim
