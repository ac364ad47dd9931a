#include "cli/graph.hpp"

#include <algorithm>
#include <array>
#include <bitset>
#include <set>

#include <fmt/format.h>

#include "common/limits.hpp"

namespace skald::cli {
namespace {

using definition::Step;
using definition::StepIndex;
using definition::StepKind;

constexpr Look start_look{"([", "])", "shape=ellipse", "#eeeeee"};
constexpr Look action_look{"[", "]", "shape=box", "#dbeafe"};
constexpr Look wait_look{"[/", "/]", "shape=parallelogram", "#ede9fe"};
constexpr Look pivot_look{"[[", "]]", "shape=box, peripheries=2", "#bfdbfe"};
constexpr Look undo_look{"(", ")", R"(shape=box, style="filled,rounded")", "#ffedd5"};
constexpr Look completed_look{"([", "])", "shape=ellipse", "#dcfce7"};
constexpr Look compensated_look{"([", "])", "shape=ellipse", "#fed7aa"};
constexpr Look stuck_look{"([", "])", "shape=ellipse", "#fecaca"};

Picture::Node node_of(const Step& step, std::string id) {
  Picture::Node node{std::move(id), step.pivot ? &pivot_look : &action_look, {step.name, step.action}};
  if (step.kind != StepKind::action) {
    node.look = &wait_look;
    node.label.back() = step.kind == StepKind::signal ? "signal " + step.signal
                                                      : "sleep " + format_duration(step.timeout.value_or(Duration{}));
  }
  if (step.pivot) node.label.emplace_back("point of no return");
  if (step.read_only) node.label.emplace_back("read-only");
  if (step.optional) node.label.emplace_back("optional");
  if (step.each) node.label.push_back(fmt::format("each {}", step.each->text()));
  if (step.when) node.label.push_back(fmt::format("when {}", step.when->text()));
  return node;
}

class Painter {
 public:
  explicit Painter(const definition::Definition& definition) : steps_{definition.steps}, behind_(steps_.size()) {
    picture.nodes.push_back({"begin", &start_look, {definition.name}});
    for (const StepIndex index : definition.order) behind_[index] = look_behind(steps_[index]);
    for (const StepIndex index : definition.order) {
      draw_forward(index);
      draw_backward(index);
    }
    picture.nodes.push_back({"completed", &completed_look, {"completed"}});
    draw_rollback();
    draw_if_reached("compensated", compensated_look);
    draw_if_reached("stuck", stuck_look);
  }

  Picture picture{"saga"};

 private:
  // What has happened by the time a step begins.
  struct Behind {
    std::bitset<limits::steps> steps;
    std::set<StepIndex> to_undo;  // The nearest steps that have a compensation.
    bool surely_past_return = false;
    bool perhaps_past_return = false;
  };

  static std::string step_id(StepIndex index) { return fmt::format("step{}", index); }
  static std::string undo_id(std::size_t index) { return fmt::format("undo{}", index); }

  [[nodiscard]] Behind look_behind(const Step& step) const {
    Behind behind;
    for (const StepIndex index : step.after) {
      const Step& before = steps_[index];
      const Behind& further = behind_[index];
      (behind.steps |= further.steps).set(index);
      if (before.compensation.empty()) behind.to_undo.insert(further.to_undo.begin(), further.to_undo.end());
      if (!before.compensation.empty()) behind.to_undo.insert(index);
      behind.surely_past_return |= further.surely_past_return || (before.irreversible() && !before.when);
      behind.perhaps_past_return |= further.perhaps_past_return || before.irreversible();
    }
    // One that another of them leads back to needs no edge of its own.
    for (const StepIndex index : std::set{behind.to_undo}) {
      for (const StepIndex earlier : behind_[index].to_undo) behind.to_undo.erase(earlier);
    }
    return behind;
  }

  void draw_forward(StepIndex index) {
    const Step& step = steps_[index];
    picture.nodes.push_back(node_of(step, step_id(index)));
    if (step.after.empty()) picture.edges.push_back({"begin", step_id(index)});
    for (const StepIndex before : step.after) picture.edges.push_back({step_id(before), step_id(index)});
    if (step.followers.empty()) picture.edges.push_back({step_id(index), "completed"});
  }

  void draw_backward(StepIndex index) {
    const Step& step = steps_[index];
    const Behind& behind = behind_[index];
    const bool can_fail = !step.optional && (step.kind == StepKind::action || step.require ||
                                             (step.kind == StepKind::signal && step.timeout));
    if (can_fail && behind.perhaps_past_return) picture.edges.push_back({step_id(index), "stuck", true, "fails"});
    if (!step.compensation.empty()) {
      picture.nodes.push_back({undo_id(index), &undo_look, {"undo " + step.name, step.compensation}});
      lead_back(undo_id(index), behind, "");
    }
    if (!can_fail || behind.surely_past_return || (step.irreversible() && !step.pivot)) return;
    if (runs_beside_work_to_undo(index)) {
      picture.edges.push_back({step_id(index), "rollback", true, "fails"});
    } else if (!step.compensation.empty()) {
      picture.edges.push_back({step_id(index), undo_id(index), true, "fails"});
    } else {
      lead_back(step_id(index), behind, "fails");
    }
  }

  [[nodiscard]] bool runs_beside_work_to_undo(StepIndex index) const {
    for (std::size_t other = 0; other < steps_.size(); ++other) {
      const bool ordered = other == index || behind_[index].steps[other] || behind_[other].steps[index];
      if (!ordered && !steps_[other].compensation.empty()) return true;
    }
    return false;
  }

  // A failure on one branch undoes the others too, however far they have come.
  void draw_rollback() {
    if (!std::ranges::contains(picture.edges, "rollback", &Picture::Edge::to)) return;
    picture.nodes.push_back({"rollback", &start_look, {"undo whatever has run"}});
    std::bitset<limits::steps> undone_later;
    for (std::size_t index = 0; index < steps_.size(); ++index) {
      if (!steps_[index].compensation.empty()) undone_later |= behind_[index].steps;
    }
    for (std::size_t index = 0; index < steps_.size(); ++index) {
      if (steps_[index].compensation.empty() || undone_later[index]) continue;
      picture.edges.push_back({"rollback", undo_id(index), true});
    }
  }

  void lead_back(const std::string& from, const Behind& behind, const std::string& label) {
    if (behind.to_undo.empty()) picture.edges.push_back({from, "compensated", true, label});
    for (const StepIndex index : behind.to_undo) picture.edges.push_back({from, undo_id(index), true, label});
  }

  void draw_if_reached(const std::string& id, const Look& look) {
    if (std::ranges::contains(picture.edges, id, &Picture::Edge::to)) picture.nodes.push_back({id, &look, {id}});
  }

  const std::vector<Step>& steps_;
  std::vector<Behind> behind_;
};

}  // namespace

Picture picture_of(const definition::Definition& definition) { return Painter{definition}.picture; }

}  // namespace skald::cli
