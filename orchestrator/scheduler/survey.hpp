// Answers `troubles`: the stuck and troubled sagas, grouped by what is wrong. It reads a slice of them each turn.
#pragma once

#include <map>
#include <string>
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
  struct Group {
    std::string description;  // As a map, of the oldest saga's problem.
    std::uint64_t count = 0;
  };

  void reply();

  const Residents& residents_;
  Outbox& outbox_;
  const saga::Obstacle& obstacle_;

  std::vector<Caller> callers_;  // One survey serves all who asked before it began.
  std::vector<Caller> waiting_;
  Serial below_ = 0;
  std::map<std::string, Group> groups_;
};

}  // namespace skald::scheduler
