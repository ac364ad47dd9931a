#include "cli/drill/path.hpp"

namespace skald::cli::drill {
namespace {

using definition::StepKind;

std::vector<Fault> faults_at(const Visit& visit) {
  const definition::Step& step = *visit.step;
  if (step.kind == StepKind::signal && step.timeout) return {Fault::no_signal, Fault::cancel};
  if (step.kind != StepKind::action) return {Fault::cancel};

  std::vector<Fault> all{Fault::refusal, Fault::lost_request, Fault::lost_answer, Fault::repeat};
  if (!step.compensation.empty() && (step.optional || !visit.past_no_return)) {
    all.insert(all.end(), {Fault::compensation_alone, Fault::late_action, Fault::repeated_compensation});
  }
  all.push_back(Fault::cancel);
  return all;
}

}  // namespace

std::string_view likely_fix(Fault fault) {
  switch (fault) {
    case Fault::none:
      return "No fault was injected. Either the data were wrong before this drill, so start from clean databases, or "
             "the handlers and the check disagree about a saga that goes well.";
    case Fault::refusal:
    case Fault::no_signal:
      return "This step had no effect. Each compensation before it must undo all that its action did, and the steps "
             "after an optional one must do without it.";
    case Fault::lost_request:
      return "The handler first saw this command on a later attempt, or never. Go by `key`, never by `attempt`.";
    case Fault::lost_answer:
    case Fault::repeat:
      return "The action ran twice under one key. Put it behind the barrier, or store `key` in the transaction that "
             "makes the change, and answer a repeat as the first time without changing anything.";
    case Fault::compensation_alone:
      return "The compensation undid an action that never ran. Put both behind the barrier, or undo only what is "
             "stored under `action_key`, and answer ok if nothing is.";
    case Fault::late_action:
      return "The action came after its compensation, and its effect stayed. Put both behind the barrier, or have the "
             "compensation store `action_key` and the action refuse a key that is stored.";
    case Fault::repeated_compensation:
      return "The compensation ran twice under one key, and with no `result`. Put it and its action behind the "
             "barrier, or find the effect by `action_key` and remove that record in the transaction that undoes it.";
    case Fault::cancel:
      return "The saga was cancelled at this step. Each compensation must undo all that its action did, also while "
             "that action is pending.";
  }
  return {};
}

std::string label_of(std::string_view name, std::optional<std::uint64_t> item) {
  return item ? fmt::format("{}[{}]", name, *item) : std::string{name};
}

std::string Path::name() const {
  if (target.step == nullptr) return "the plain path";
  return fault == Fault::none ? step() : fmt::format("{}: {}", step(), faults.of(fault));
}

// Of many items only the first and the last are tried: each path runs them all, so the rest would square the time.
std::vector<Path> paths_for(const definition::Step& step, const std::vector<Visit>& visits) {
  std::vector<Visit> targets;
  for (const Visit& visit : visits) {
    if (visit.step != &step) continue;
    if (targets.size() == 2) targets.pop_back();
    targets.push_back(visit);
  }
  std::vector<Path> paths;
  for (const Visit& target : targets) {
    for (const Fault fault : faults_at(target)) paths.push_back({fault, target});
  }
  return paths;
}

}  // namespace skald::cli::drill
