#include "orchestrator/definition/definition.hpp"

#include <array>

#include "orchestrator/definition/graph.hpp"
#include "orchestrator/definition/step.hpp"

namespace skald::definition {
namespace {

constexpr yaml::Wording wording{"the definition", "'saga' and 'steps'", "one saga",
                                "a condition is written as in ${!input.vip}"};
constexpr auto saga_keys = std::to_array<std::string_view>({"saga", "steps", "deadline", "lock", "notify", "output"});

std::vector<Fields> fields_of_steps(const Yaml& list, Faults& faults) {
  if (list.type != Type::list) {
    reject(list.at, "'steps' must be a list, not {}; each step begins with '- '", describe(list.type));
  }
  if (list.elements.empty()) reject(list.at, "'steps' is empty; a saga needs at least one");
  if (list.elements.size() > limits::steps) {
    reject_as_too_large(list.elements[limits::steps]->at, "there are {} steps; the limit is {}", list.elements.size(),
                        limits::steps);
  }
  std::vector<Fields> written;
  written.reserve(list.elements.size());
  for (const auto& step : list.elements) written.push_back(step_fields(*step, faults));
  return written;
}

StepNames names_of(std::span<const Fields> written, const std::vector<Step>& steps) {
  StepNames names;
  for (std::size_t index = 0; index < steps.size(); ++index) {
    const std::string& name = steps[index].name;
    if (const auto first = names.find(name)) {
      written[index].fault("name", "the step name {} is repeated; it is first on line {}", quote(name),
                           written[*first].position_of("name").line);
    } else if (!name.empty()) {
      names.add(name, static_cast<StepIndex>(index));
    }
  }
  return names;
}

StepSet skipping_items(std::span<const Fields> written, const std::vector<Step>& steps) {
  StepSet skipping;
  for (std::size_t index = 0; index < steps.size(); ++index) {
    skipping[index] = written[index].has("each") && (steps[index].optional || written[index].has("when"));
  }
  return skipping;
}

void read_steps_and_output(const Fields& saga, Definition& definition) {
  const std::size_t earlier_faults = saga.faults().count();
  const std::vector<Fields> written = fields_of_steps(*saga.find("steps"), saga.faults());
  auto& steps = definition.steps;
  steps.reserve(written.size());
  for (const Fields& fields : written) steps.push_back(read_step(fields));
  const StepNames names = names_of(written, steps);
  const auto ancestors = link_steps(written, names, definition);
  // One misspelt key could otherwise put every step in breach.
  if (ancestors && saga.faults().count() == earlier_faults) check_pivot_rules(written, *ancestors, definition);

  const Visible all{&names, StepSet{}.set(), skipping_items(written, steps)};
  for (std::size_t index = 0; index < steps.size(); ++index) {
    read_expressions(written[index], {&names, ancestors ? (*ancestors)[index] : all.steps, all.skipping_items},
                     steps[index]);
  }
  definition.output = saga.any_value("output", all);
}

Definition read_definition(std::string_view source, Faults& faults) {
  if (source.size() > limits::definition_bytes) {
    reject_as_too_large({}, "the definition is {} bytes; the limit is {} MiB", source.size(),
                        limits::definition_bytes / limits::mib);
  }
  const Yaml::Pointer root = read_yaml(source, wording);
  const Fields saga{*root, "a definition", saga_keys, faults};
  saga.require("saga");
  saga.require("steps");
  Definition definition{.name = saga.name("saga"),
                        .source = std::string{source},
                        .content = content_of(*root),
                        .deadline = saga.duration("deadline"),
                        .lock = saga.expression("lock", {}, Type::text),
                        .notify = saga.name("notify")};
  if (saga.has("steps")) read_steps_and_output(saga, definition);
  return definition;
}

}  // namespace

Result<std::shared_ptr<const Definition>> compile(std::string_view source, std::string_view file) {
  Faults faults;
  std::shared_ptr<const Definition> definition;
  faults.check([&] { definition = std::make_shared<const Definition>(read_definition(source, faults)); });
  if (faults.count() > 0) return std::unexpected{std::move(faults).report(file)};
  return definition;
}

}  // namespace skald::definition
