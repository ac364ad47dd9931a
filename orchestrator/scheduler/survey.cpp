#include "orchestrator/scheduler/survey.hpp"

#include <algorithm>

#include "common/limits.hpp"

namespace skald::scheduler {

void Survey::work(Among among) {
  if (!has_work()) return;
  if (callers_.empty()) {
    callers_.swap(waiting_);
    below_ = std::numeric_limits<Serial>::max();
  }
  below_ = residents_.walk_down(below_, among, [&](const saga::Saga& saga) {
    const std::optional<saga::Problem> problem = problem_of(saga, obstacle_);
    if (!problem) return true;
    Group& group = groups_[group_of(saga, *problem)];
    ++group.count;
    group.description.clear();
    MapWriter fields{group.description};
    fields.field("id", saga.id()).field("saga", saga.definition().name);
    fields.field("started_at", saga.started_at().time_since_epoch().count()).field("message", problem->message);
    write_problem(fields, saga, *problem);
    return true;
  });
  if (below_ == 0) reply();
}

void Survey::reply() {
  std::vector<const Group*> largest;
  for (const auto& [name, group] : groups_) largest.push_back(&group);
  std::ranges::stable_sort(largest, std::greater{}, &Group::count);
  largest.resize(std::min(largest.size(), limits::page_sagas));
  for (Caller& caller : std::exchange(callers_, {})) {
    outbox_.reply(std::move(caller), [&](MapWriter& reply) {
      Writer list = reply.key("groups");
      list.list(largest.size());
      for (const Group* group : largest) {
        MapWriter fields{list};
        fields.field("count", group->count);
        for (const Entry& entry : Value::trusted(group->description).entries())
          fields.field(*entry.key.text(), entry.value);
      }
    });
  }
  groups_.clear();
}

}  // namespace skald::scheduler
