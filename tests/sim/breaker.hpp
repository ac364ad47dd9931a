// Checks one handler's circuit breaker: it opens when it should, and not before. A restart begins it afresh.
#pragma once

#include <set>

#include "tests/sim/account.hpp"

namespace skald::sim {

class Breaker {
 public:
  Breaker(const Moment& moment, const scheduler::Quota& quota) : moment_{moment}, quota_{quota} {}

  void sent(const Sending& sending);
  // Call these before the account learns of it.
  void heard_of(const Sending& sending);
  void answered(const Sending& sending, Status status);

  // Attempts in enough different sagas may have ended in doubt.
  [[nodiscard]] bool perhaps_open() const;

 private:
  const Moment& moment_;
  scheduler::Quota quota_;

  std::vector<const Sending*> unproven_;  // None has surely had a good answer.
  std::set<const Account*> erring_;       // Surely, with no good answer since.
  Time quiet_until_;
  const Sending* trial_ = nullptr;
};

}  // namespace skald::sim
