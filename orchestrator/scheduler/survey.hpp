// Answers `troubles`: the stuck and troubled sagas, grouped by what is wrong. It reads a slice of them each turn.
#pragma once

#include <map>
#include <string>
#include <tuple>
#include <vector>

#include "orchestrator/saga/report.hpp"
#include "orchestrator/scheduler/outbox.hpp"
#include "orchestrator/scheduler/residents.hpp"

namespace skald::scheduler {

class Survey {
 public:
  Survey(const Residents& residents, Outbox& outbox, const saga::Obstacle& obstacle)
      : residents_{residents}, outbox_{outbox}, obstacle_{obstacle} {}

  void add(Caller&& caller) { waiting_.push_back(std::move(caller)); }
  [[nodiscard]] bool has_work() const { return !callers_.empty() || !waiting_.empty(); }
  void work(Among among);

 private:
  // Cheap to compare, unlike a group's name. Versions of one saga are joined into their group at the end.
  using Likeness =
      std::tuple<const saga::Definition*, saga::StepIndex, saga::Phase, std::string_view, std::string_view>;
  struct Group {
    std::uint64_t count = 0;
    Serial oldest = 0;
    std::string name;
    std::string description;  // A map, about the oldest saga.
  };

  void describe(Group& group, const saga::Saga& saga) const;
  void reply();

  const Residents& residents_;
  Outbox& outbox_;
  const saga::Obstacle& obstacle_;

  std::vector<Caller> callers_;  // One survey serves all who asked before it began.
  std::vector<Caller> waiting_;
  Serial below_ = 0;
  std::map<Likeness, Group> groups_;
};

}  // namespace skald::scheduler
