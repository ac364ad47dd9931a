#include "tests/chaos/havoc.hpp"

#include <algorithm>

#include <fmt/chrono.h>

namespace skald::chaos {
namespace {

// From a hiccup to longer than a lease and a failover of Redis take.
constexpr Duration longest_fault{7'000};
constexpr Duration longest_calm{3'000};
// Other tiers' faults must end first, and a command that was lost with one may take its timeout of 30 seconds.
constexpr Duration longest_outage = std::chrono::minutes{1};
constexpr Duration longest_recovery = 3 * longest_outage;
constexpr std::size_t orders_for_every_partition = 50;

// With the time as the programs' logs have it.
void tell(const std::string& news) {
  const Time now = wall_clock();
  fmt::print("{:%T}.{:03}  {}\n", fmt::gmtime(std::chrono::system_clock::to_time_t(now)),
             now.time_since_epoch().count() % 1000, news);
}

}  // namespace

Havoc::Havoc(Site& site, Findings& findings, std::uint64_t seed, std::size_t faults, unsigned lasting_percent)
    : site_{site}, findings_{findings}, lasting_percent_{lasting_percent} {
  sim::Dice dice{seed};
  for (Tier& tier : all_tiers()) lanes_.push_back({std::move(tier), sim::Dice{dice.roll()}});
  for (std::size_t fault = 0; fault < faults; ++fault) ++lanes_[fault % lanes_.size()].planned;
  for (Lane& lane : lanes_) lane.due = Clock::now() + lane.dice.up_to(longest_calm);
}

void Havoc::advance(const Progress& progress) {
  for (Lane& lane : lanes_) {
    if (lane.done == lane.planned || Clock::now() < lane.due) continue;
    if (lane.stage != Lane::Stage::calm && Clock::now() > lane.due + longest_recovery) {
      throw std::runtime_error{fmt::format("{} did not recover from: {}", lane.tier.name, lane.fault.story)};
    }
    advance(lane, progress);
  }
}

void Havoc::advance(Lane& lane, const Progress& progress) {
  using enum Lane::Stage;
  switch (lane.stage) {
    case calm:
      if (!any_lasting() && progress.share * static_cast<double>(lane.planned) > static_cast<double>(lane.done))
        inject(lane);
      return;
    case faulty:
      lane.stage = lane.lasts && !any_lasting() ? lasting : undoing;
      lane.order_to_end = progress.placed + orders_for_every_partition;
      return;
    case lasting:
      if (has_been_borne(lane, progress)) lane.stage = undoing;
      return;
    case undoing:
      if (lane.fault.undo()) lane.stage = recovering;
      return;
    case recovering:
      if (!lane.tier.recovered(site_)) return;
      ++lane.done;
      lane.stage = calm;
      lane.due = Clock::now() + lane.dice.up_to(longest_calm);
  }
}

void Havoc::inject(Lane& lane) {
  if (lane.deck.empty()) lane.deck = lane.tier.faults;
  std::swap(lane.dice.among(lane.deck), lane.deck.back());
  lane.fault = lane.deck.back()(site_, lane.dice);
  lane.deck.pop_back();
  lane.lasts = lane.dice.percent(lasting_percent_) && lane.fault.bearable;
  // The longer of two, since the short ones set off no failover.
  const Duration length = std::max(lane.dice.up_to(longest_fault), lane.dice.up_to(longest_fault));
  lane.stage = Lane::Stage::faulty;
  lane.due = Clock::now() + length;
  tell(fmt::format("fault {:2}, for {:4} ms: {}", ++injected_, length.count(), lane.fault.story));
}

bool Havoc::has_been_borne(const Lane& lane, const Progress& progress) {
  const auto longer = std::chrono::floor<Duration>(Clock::now() - lane.due);
  if (progress.ended_through >= lane.order_to_end) {
    tell(fmt::format("  kept {} ms longer, until old and new orders had ended: {}", longer.count(), lane.fault.story));
    return true;
  }
  if (longer < longest_outage) return false;
  findings_.add(Promise::service, "order-{} does not end during: {}", progress.ended_through + 1, lane.fault.story);
  return true;
}

bool Havoc::any_lasting() const { return std::ranges::contains(lanes_, Lane::Stage::lasting, &Lane::stage); }

bool Havoc::over() const {
  return std::ranges::all_of(lanes_, [](const Lane& lane) { return lane.done == lane.planned; });
}

}  // namespace skald::chaos
