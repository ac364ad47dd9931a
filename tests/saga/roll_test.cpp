// How partitions are shared out, for any roll.
#include "orchestrator/fleet/roll.hpp"

#include <catch2/catch.hpp>
#include <rapidcheck.h>

namespace skald::fleet {
namespace {

Roll any_roll(Partition count) {
  Roll roll(*rc::gen::inRange<std::size_t>(1, 7));
  for (std::uint64_t id = 0; Member& member : roll) member.id = ++id;
  for (Partition partition = 0; partition < count; ++partition) {
    const auto owner = *rc::gen::inRange<std::size_t>(0, roll.size() + 1);
    if (owner < roll.size()) roll[owner].owned[partition] = 1;
  }
  return roll;
}

void move(Roll& roll, Partition partition, const Member* taker) {
  for (Member& member : roll)
    &member == taker ? void(member.owned[partition] = 2) : void(member.owned.erase(partition));
}

TEST_CASE("shares are even, nobody both gives and takes, and the plan holds while it is carried out") {
  CHECK(rc::check([] {
    const auto count = *rc::gen::inRange<Partition>(1, 40);
    Roll roll = any_roll(count);
    if (roll.size() > 1) roll.front().leaving = *rc::gen::arbitrary<bool>();
    const std::vector<const Member*> before = owners_in(roll, count), plan = assignment_for(roll, count);
    const std::size_t staying = roll.size() - (roll.front().leaving ? 1 : 0);
    for (const Member& member : roll) {
      const auto share = static_cast<std::size_t>(std::ranges::count(plan, &member));
      RC_ASSERT((member.leaving ? share == 0 : share - count / staying <= 1));
      const auto kept =
          std::ranges::count_if(member.owned, [&](const auto& owned) { return plan[owned.first] == &member; });
      RC_ASSERT(static_cast<std::size_t>(kept) == std::min(share, member.owned.size()));
    }
    for (int moves = 0; moves < 2 * count; ++moves) {
      const auto partition = *rc::gen::inRange<Partition>(0, count);
      const bool let_go_first = owners_in(roll, count)[partition] == before[partition] && before[partition] != nullptr;
      if (before[partition] != plan[partition]) move(roll, partition, let_go_first ? nullptr : plan[partition]);
      RC_ASSERT(assignment_for(roll, count) == plan);
    }
  }));
}

TEST_CASE("a partition goes to a member that can reach it, and stays put if none can") {
  Roll roll{{.id = 1, .owned = {{0, 1}}, .shunned = {0}}, {.id = 2, .owned = {{1, 1}}}};
  CHECK(assignment_for(roll, 2) == std::vector<const Member*>{&roll[1], &roll[1]});
  roll[1].shunned = {0};
  CHECK(assignment_for(roll, 2) == owners_in(roll, 2));
}

TEST_CASE("of two that claim a partition, the later takeover counts") {
  const Roll roll{{.id = 1, .owned = {{0, 3}}}, {.id = 2, .owned = {{0, 4}}}};
  CHECK(assignment_for(roll, 1).front() == &roll[1]);
}

}  // namespace
}  // namespace skald::fleet
