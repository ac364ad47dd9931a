#include "orchestrator/definition/graph.hpp"

#include <algorithm>

namespace skald::definition {
namespace {

std::vector<StepIndex> read_after(const Yaml& after, const StepNames& names) {
  std::vector<StepIndex> steps;
  StepSet listed;
  const auto add = [&](const Yaml& value) {
    const std::string name = name_in(value, "after");
    const auto step = names.find(name);
    if (!step) names.reject_unknown(name, value.at);
    if (listed[*step]) reject(value.at, "'after' names step {} twice", quote(name));
    listed.set(*step);
    steps.push_back(*step);
  };
  if (after.type != Type::list) add(after);
  for (const auto& element : after.elements) add(*element);
  return steps;
}

// Depth first, so steps keep their written order wherever `after` allows it.
class Sorter {
 public:
  Sorter(std::span<const Fields> written, Definition& definition)
      : written_{written}, definition_{definition}, ancestors_(written.size()) {}

  Ancestors sort() && {
    for (std::size_t step = 0; step < written_.size(); ++step) place(static_cast<StepIndex>(step));
    return std::move(ancestors_);
  }

 private:
  void place(StepIndex step) {
    if (placed_[step]) return;
    if (entered_[step]) reject_cycle(step);
    entered_.set(step);
    path_.push_back(step);
    for (const StepIndex earlier : definition_.steps[step].after) {
      place(earlier);
      (ancestors_[step] |= ancestors_[earlier]).set(earlier);
    }
    path_.pop_back();
    placed_.set(step);
    definition_.order.push_back(step);
  }

  [[noreturn]] void reject_cycle(StepIndex first) const {
    constexpr std::size_t most_shown = 10;
    const std::span cycle{std::ranges::find(path_, first), path_.end()};
    std::string chain;
    for (const StepIndex step : cycle.first(std::min(cycle.size(), most_shown))) {
      chain += quote(definition_.steps[step].name) + " after ";
    }
    if (cycle.size() > most_shown) chain += "... after ";
    const auto is_explicit = [&](StepIndex step) { return written_[step].has("after"); };
    reject(written_[*std::ranges::find_if(cycle, is_explicit)].position_of("after"), "the steps form a cycle: {}{}{}",
           chain, quote(definition_.steps[first].name),
           std::ranges::all_of(cycle, is_explicit) ? "" : "; a step with no 'after' comes after the one above it");
  }

  std::span<const Fields> written_;
  Definition& definition_;
  Ancestors ancestors_;
  StepSet entered_, placed_;
  std::vector<StepIndex> path_;
};

void check_compensation(const Fields& fields, const Step& step, const Step* last_pivot_before) {
  if (step.kind != StepKind::action || step.pivot) return;
  if (last_pivot_before == nullptr && step.irreversible()) {
    fields.fault("name",
                 "step {} could not be undone: it needs 'compensation', 'read_only: true' or 'pivot: true', or else a "
                 "place after the last pivot",
                 quote(step.name));
  }
  if (last_pivot_before != nullptr && !step.compensation.empty()) {
    fields.fault("compensation", "step {} comes after the last pivot, {}, so it cannot have 'compensation'",
                 quote(step.name), quote(last_pivot_before->name));
  }
}

}  // namespace

std::optional<Ancestors> link_steps(std::span<const Fields> written, const StepNames& names, Definition& definition) {
  bool linked = true;
  for (std::size_t index = 0; index < written.size(); ++index) {
    Step& step = definition.steps[index];
    if (const Yaml* after = written[index].find("after")) {
      linked &= written[index].faults().check([&] { step.after = read_after(*after, names); });
    } else if (index > 0) {
      step.after = {static_cast<StepIndex>(index - 1)};
    }
    for (const StepIndex earlier : step.after) {
      definition.steps[earlier].followers.push_back(static_cast<StepIndex>(index));
    }
  }
  std::optional<Ancestors> ancestors;
  if (linked) written.front().faults().check([&] { ancestors = Sorter{written, definition}.sort(); });
  return ancestors;
}

void check_pivot_rules(std::span<const Fields> written, const Ancestors& ancestors, const Definition& definition) {
  const auto& steps = definition.steps;
  std::vector<StepIndex> pivots;
  std::ranges::copy_if(definition.order, std::back_inserter(pivots), [&](StepIndex step) { return steps[step].pivot; });

  for (std::size_t index = 0; index < steps.size(); ++index) {
    const Step& step = steps[index];
    const Fields& fields = written[index];
    // A step beside a pivot could fail, or be half done, just as the saga loses the right to roll back.
    const auto beside = std::ranges::find_if(pivots, [&](StepIndex pivot) {
      return pivot != index && !ancestors[pivot][index] && !ancestors[index][pivot];
    });
    if (beside != pivots.end()) {
      fields.fault("name", "step {} runs beside the pivot {}; use 'after' to put it before or after the pivot{}",
                   quote(step.name), quote(steps[*beside].name),
                   step.pivot ? " (exclusive branches stand one after another, each with its 'when')" : "");
    } else if (step.pivot && pivots.size() > 1 && !fields.has("when")) {
      fields.fault("pivot", "step {} is one of several pivots, so it needs a 'when' that excludes the others",
                   quote(step.name));
    } else {
      const bool past_the_last = !pivots.empty() && ancestors[index][pivots.back()];
      check_compensation(fields, step, past_the_last ? &steps[pivots.back()] : nullptr);
    }
  }
}

}  // namespace skald::definition
