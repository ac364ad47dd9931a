// Protects one handler's service: a concurrency limit, a rate limit and a circuit breaker.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include "common/time.hpp"
#include "common/writer.hpp"
#include "orchestrator/saga/terms.hpp"

namespace skald::scheduler {

// So many in so long.
struct Quota {
  std::uint32_t count = 0;
  Duration period;
};

struct Policy {
  std::optional<std::uint32_t> concurrency;
  std::optional<Quota> rate;
  // Opens after errors in `count` different sagas with no other answer between, and stays open for `period`.
  std::optional<Quota> breaker;
};

using Policies = std::map<std::string, Policy, std::less<>>;

class Gate {
 public:
  Gate() = default;
  explicit Gate(const Policy& policy) : policy_{policy} {}

  // When the next command may leave: `never` if that depends on an answer, not on time.
  [[nodiscard]] Time opens_at(std::uint32_t held) const;
  void passed(Time now, std::uint64_t flight);
  void landed(std::uint64_t flight);

  // An attempt has ended. Says whether that opened the breaker.
  bool observe(Time now, saga::Serial serial, bool erred);

  // Open or half-open.
  [[nodiscard]] bool tripped() const { return tripped_; }
  // No command, not even a trial, can leave.
  [[nodiscard]] bool broken(Time now) const { return tripped_ && (now < trial_at_ || trial_); }
  [[nodiscard]] std::uint32_t trials() const { return trials_; }

  void write(MapWriter& fields, Time now) const;

 private:
  using ExactTime = std::chrono::sys_time<std::chrono::nanoseconds>;

  Policy policy_;
  ExactTime next_slot_;

  std::set<saga::Serial> erring_;
  bool tripped_ = false;
  Time trial_at_;
  std::optional<std::uint64_t> trial_;
  std::uint32_t trials_ = 0;
};

}  // namespace skald::scheduler
