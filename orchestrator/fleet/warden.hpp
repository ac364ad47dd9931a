// With several partitions, a handler's commands leave from several orchestrators. Its gate is then with the owner of
// the first partition, the warden, from whom each asks for permits (see permits.hpp).
//
// The request: {op: permits, from, number, leaving, gates: [{handler, held, wanted, trial_out, endings}]}
// Its reply:   {gates: [{granted, retry_ms, breaker, trial_out, trials, openings}]}
// Each of the `endings` is the serial of a saga whose attempt erred, or 0 for any other answer.
#pragma once

#include <map>

#include "orchestrator/fleet/relay.hpp"
#include "orchestrator/scheduler/gate.hpp"

namespace skald::fleet {

class Warden {
 public:
  Warden(const scheduler::Policies& policies, Time now);

  void serve(Request&& request, Time now);

 private:
  // One orchestrator's part in one gate.
  struct Account {
    std::uint32_t held = 0;
    Time believed_until;
    std::uint64_t place_in_line = 0;  // Zero unless it wants more than it got.
    Time keeps_place_until;
  };
  struct Post {
    scheduler::SoleGate gate;
    std::map<std::uint64_t, Account> accounts;
  };
  struct Ruling {
    std::uint32_t granted = 0;
    Duration retry{};
  };

  static void take_report(Post& post, std::uint64_t from, Value report, Time believed_until, Time now);
  Ruling rule(Post& post, std::uint64_t from, std::uint32_t wanted, Time now);

  std::map<std::string, Post, std::less<>> posts_;
  std::map<std::uint64_t, std::uint64_t> last_numbers_;  // Of each orchestrator's requests.
  Time all_heard_at_;
  std::uint64_t places_given_ = 0;
};

}  // namespace skald::fleet
