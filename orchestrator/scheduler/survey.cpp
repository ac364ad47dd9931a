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
  std::vector<Group*> met;
  const Serial from = below_;
  below_ = residents_.walk_down(from, among, [&](const saga::Saga& saga) {
    const std::optional<saga::Problem> problem = problem_of(saga, obstacle_);
    if (!problem) return true;
    const saga::Address call = problem->address;
    Group& group = groups_[{&saga.definition(), call.step, call.phase, problem->kind, problem->code}];
    if (group.count++ == 0 || group.oldest >= from) met.push_back(&group);
    group.oldest = saga.serial();
    return true;
  });
  // Now, since the sagas may have moved on by the next slice.
  for (Group* group : met) describe(*group, residents_.all().at(group->oldest).saga);
  if (below_ == 0) reply();
}

void Survey::describe(Group& group, const saga::Saga& saga) const {
  const saga::Problem problem = *problem_of(saga, obstacle_);
  group.name = group_of(saga, problem);
  group.description.clear();
  MapWriter fields{group.description};
  fields.field("id", saga.id()).field("saga", saga.definition().name);
  fields.field("started_at", saga.started_at().time_since_epoch().count()).field("message", message_of(saga, problem));
  write_problem(fields, saga, problem);
}

void Survey::reply() {
  std::map<std::string, Group> by_name;
  for (const auto& [likeness, group] : std::exchange(groups_, {})) {
    Group& joined = by_name[group.name];
    const std::uint64_t count = joined.count + group.count;
    if (joined.count == 0 || group.oldest < joined.oldest) joined = group;
    joined.count = count;
  }
  std::vector<const Group*> largest;
  largest.reserve(by_name.size());
  for (const auto& [name, group] : by_name) largest.push_back(&group);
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
}

}  // namespace skald::scheduler
