#include "tests/sim/plan.hpp"

#include <algorithm>

#include "tests/sim/climate.hpp"

namespace skald::sim {
namespace {

using namespace std::string_view_literals;
using Kind = Step::Kind;

Retry random_retry(Dice& dice, double odds_of_a_limit) {
  Retry retry{{}, dice.one_of({1ms, 20ms, 300ms})};
  retry.max_backoff = retry.backoff * dice.one_of({1, 4});
  if (dice.percent(odds_of_a_limit)) retry.attempts = dice.between(1, 3);
  return retry;
}

Condition random_condition(Dice& dice, const Step& step, double odds) {
  if (!dice.percent(odds)) return Condition::none;
  return step.each && dice.percent(60) ? Condition::item : Condition::flag;
}

Step random_action(Dice& dice, bool pivot, bool past_the_pivots) {
  Step step{.handler = dice.below(handler_count), .pivot = pivot};
  step.read_only = !pivot && dice.percent(20);
  if (!pivot && !step.read_only && !past_the_pivots) step.compensation = dice.below(handler_count);
  step.optional = !pivot && dice.percent(20);
  step.each = !pivot && dice.percent(22);
  if (step.each && dice.percent(55)) step.max_parallel = dice.between(1, 2);
  step.fail_fast = dice.percent(20);
  step.timeout = dice.one_of({60ms, 400ms, 400ms, 3'000ms, 8'000ms});
  step.pending_timeout = dice.one_of({300ms, 4'000ms});
  step.retry = random_retry(dice, 45);
  step.compensation_retry = random_retry(dice, 25);
  step.own_input = dice.percent(60);
  return step;
}

Step random_wait(Dice& dice) {
  if (dice.percent(45)) return {.kind = Kind::sleep, .timeout = dice.one_of({0ms, 50ms, 700ms})};
  Step step{.kind = Kind::signal, .handler = dice.below(signal_names.words.size()), .optional = dice.percent(30)};
  if (dice.percent(70)) step.timeout = dice.one_of({100ms, 1'500ms});
  return step;
}

// Steps from `first` on, which is the last pivot if there is one, may come directly before the new step.
void link(Step& step, const std::vector<Step>& earlier, std::size_t first, Dice& dice) {
  for (std::size_t index = first; index < earlier.size(); ++index) {
    step.after[index] = step.pivot || dice.percent(index + 1 == earlier.size() ? 55 : 25);
  }
  if (step.after.none() && !earlier.empty() && earlier[first].pivot) step.after.set(first);
  step.ancestors = step.after;
  for (std::size_t index = 0; index < earlier.size(); ++index) {
    if (step.after[index]) step.ancestors |= earlier[index].ancestors;
  }
  const std::size_t read = dice.below(earlier.size() + 1);
  if (step.own_input && step.ancestors[read]) step.reads = read;
}

std::vector<Step> random_steps(Dice& dice) {
  const std::size_t count = dice.one_of({1, 2, 3, 3, 4, 4, 5, 6, 8});
  std::bitset<most_steps> pivots;
  for (int wanted = dice.one_of({0, 1, 1, 1, 2}); wanted > 0; --wanted) pivots.set(dice.below(count));

  std::vector<Step> steps;
  std::size_t last_pivot = 0;
  for (std::uint32_t index = 0, branches = 0; index < count; ++index) {
    const bool past_the_pivots = pivots.any() && branches == pivots.count();
    Step step =
        !pivots[index] && dice.percent(15) ? random_wait(dice) : random_action(dice, pivots[index], past_the_pivots);
    step.when = random_condition(dice, step, 30);
    step.require = random_condition(dice, step, 20);
    // Nothing can check that the conditions of pivots exclude each other, so some here do not.
    if (step.pivot && pivots.count() > 1) step.when = dice.percent(70) ? Condition::branch : Condition::flag;
    link(step, steps, last_pivot, dice);
    if (step.pivot) {
      step.branch = branches++;
      last_pivot = index;
    }
    steps.push_back(step);
  }
  return steps;
}

// A YAML map on one line.
class Line {
 public:
  template <typename... Args>
  Line& add(bool wanted, fmt::format_string<Args...> format, Args&&... args) {
    if (wanted) text_ += (text_.empty() ? "" : ", ") + fmt::format(format, std::forward<Args>(args)...);
    return *this;
  }
  [[nodiscard]] const std::string& entries() const { return text_; }

 private:
  std::string text_;
};

void write_retry(Line& line, std::string_view key, const Retry& retry) {
  Line policy;
  policy.add(retry.attempts.has_value(), "attempts: {}", retry.attempts.value_or(0))
      .add(true, "backoff: {}ms, max_backoff: {}ms", retry.backoff.count(), retry.max_backoff.count());
  line.add(true, "{}: {{{}}}", key, policy.entries());
}

void write_action(Line& line, const Step& step, std::size_t index) {
  line.add(true, "action: h{}, pending_timeout: {}ms", step.handler, step.pending_timeout.count())
      .add(step.compensation.has_value(), "compensation: h{}", step.compensation.value_or(0))
      .add(step.pivot, "pivot: true")
      .add(step.read_only, "read_only: true")
      .add(step.fail_fast, "fail_fast: true")
      .add(step.each, "each: '${{input.items}}'")
      .add(step.max_parallel.has_value(), "max_parallel: {}", step.max_parallel.value_or(0));
  write_retry(line, "retry", step.retry);
  if (step.compensation) write_retry(line, "compensation_retry", step.compensation_retry);
  Line input;
  input.add(true, "sound: '${{!!input.sound[{}]}}', value: '${{input.value}}'", index)
      .add(step.each, "item: '${{item}}'")
      .add(step.reads.has_value(), "read: '${{steps.s{}}}'", step.reads.value_or(0));
  line.add(step.own_input, "input: {{{}}}", input.entries());
}

std::string source_of(const Step& step, std::size_t index) {
  Line after;
  for (std::size_t earlier = 0; earlier < index; ++earlier) after.add(step.after[earlier], "s{}", earlier);
  Line line;
  line.add(true, "name: s{}, after: [{}]", index, after.entries()).add(step.optional, "optional: true");
  for (const auto& [key, condition] : {std::pair{"when", step.when}, {"require", step.require}}) {
    line.add(condition == Condition::flag, "{0}: '${{input.{0}[{1}]}}'", key, index)
        .add(condition == Condition::item, "{0}: '${{item.{0}}}'", key)
        .add(condition == Condition::branch, "{}: '${{input.branch == {}}}'", key, step.branch);
  }
  if (step.kind == Kind::signal) line.add(true, "signal: {}", signal_names.of(step.handler));
  if (step.timeout) line.add(true, "{}: {}ms", step.kind == Kind::sleep ? "sleep" : "timeout", step.timeout->count());
  if (step.kind == Kind::action) write_action(line, step, index);
  return fmt::format("  - {{{}}}\n", line.entries());
}

std::string source_of(const Plan& plan, bool upside_down) {
  std::string source = fmt::format("saga: {}\n", plan.name);
  if (plan.deadline) source += fmt::format("deadline: {}ms\n", plan.deadline->count());
  if (plan.notify) source += fmt::format("notify: h{}\n", *plan.notify);
  if (plan.locks) source += "lock: ${input.lock}\n";
  source += "steps:\n";
  Line outputs;
  for (std::size_t place = 0; place < plan.steps.size(); ++place) {
    const std::size_t index = upside_down ? plan.steps.size() - 1 - place : place;
    source += source_of(plan.steps[index], index);
    outputs.add(true, "s{0}: '${{steps.s{0}}}'", index);
  }
  if (plan.output == Plan::Output::spelled_out) source += fmt::format("output: {{{}}}\n", outputs.entries());
  if (plan.output == Plan::Output::broken) source += "output: ${input.missing}\n";
  return source;
}

// Mostly true; and now and then no truth at all, which no expression can use.
void write_truth(Writer out, Dice& dice, double odds_of_false) {
  dice.percent(1.5) ? out.write("maybe"sv) : out.write(!dice.percent(odds_of_false));
}

void write_truths(Writer out, Dice& dice, double odds_of_false) {
  out.list(most_steps);
  for (std::size_t step = 0; step < most_steps; ++step) write_truth(out, dice, odds_of_false);
}

void write_items(Writer out, Dice& dice) {
  if (dice.percent(2)) return out.write("no list"sv);
  const std::uint32_t count = dice.between(0, most_items);
  out.list(count);
  for (std::uint32_t index = 0; index < count; ++index) {
    MapWriter item{out};
    item.field("n", index);
    write_truth(item.key("when"), dice, 25);
    write_truth(item.key("require"), dice, 8);
  }
}

}  // namespace

Plan::Plan(std::string saga, Dice& dice) : name{std::move(saga)}, steps{random_steps(dice)} {
  if (dice.percent(30)) deadline = dice.one_of({150ms, 1'000ms, 5'000ms});
  if (dice.percent(30)) notify = dice.below(handler_count);
  locks = dice.percent(25);
  if (dice.percent(30)) output = dice.percent(85) ? Output::spelled_out : Output::broken;
  source = source_of(*this, dice.percent(25));
}

std::string random_input(std::uint64_t order, std::size_t padding, bool reworded) {
  Dice dice{order};
  std::string input;
  MapWriter fields{input};
  if (!reworded) fields.field("order", order);
  write_truths(fields.key("when"), dice, 35);
  write_truths(fields.key("require"), dice, 15);
  write_truths(fields.key("sound"), dice, 0);
  write_items(fields.key("items"), dice);
  fields.field("branch", dice.below(3)).field("lock", dice.below(12));
  fields.field("value", Value::trusted(random_value(order)));
  fields.key("padding").binary(std::string(padding, 'x'));
  if (reworded) fields.field("order", static_cast<double>(order));
  return input;
}

std::string random_value(std::uint64_t number) {
  constexpr std::array oddities{
      "\xcf\xff\xff\xff\xff\xff\xff\xff\xff"sv,  // 2^64 - 1
      "\xcb\x40\0\0\0\0\0\0\0"sv,                // 2.0
      "\xc4\x02\xff\0"sv,                        // Binary.
      "\x81\x07\x80"sv,                          // {7: {}}
      "\x90"sv,                                  // []
      "\xd4\x05\x2a"sv,                          // An extension.
      "\xa5${id}"sv,
  };
  std::string value;
  Writer out{value};
  out.list(2);
  out.write(number);
  out.write(Value::trusted(oddities.at(number % oddities.size())));
  return value;
}

}  // namespace skald::sim
