#include "tests/sim/simulation.hpp"

#include <algorithm>

#include "tests/sim/clients.hpp"
#include "tests/sim/workers.hpp"

namespace skald::sim {
namespace {

// Longer than any message straggles or any outage lasts.
constexpr Duration aftermath = 12s;
constexpr Duration time_to_settle = 30min;

void plan_mishaps(World& world, Host& host) {
  world.scatter(world.climate.crashes, [&] { world.dice.percent(60) ? host.crash_in_a_commit() : host.crash(); });
  world.scatter(world.climate.outages, [&] { host.suffer_outage(); });
  world.scatter(2, [&] { host.compare_with_reload(); });
  world.scatter(world.dice.percent(15) ? 1 : 0, [&] {
    host.fill_store(true);
    world.timeline.after(world.dice.up_to(2s), [&] { host.fill_store(false); });
  });
}

const Account* first_unsettled(const Ledger& ledger) {
  const auto found = std::ranges::find(ledger.accounts(), never, &Account::retired_at);
  return found == ledger.accounts().end() ? nullptr : &*found;
}

void settle(World& world, Clients& clients) {
  const Time give_up = world.now() + time_to_settle;
  while (const Account* unsettled = first_unsettled(world.ledger)) {
    if (world.now() > give_up) throw Violation{"every saga settles once all is healed, but not " + unsettled->id()};
    clients.attend_to_the_unfinished();
    world.timeline.run_for(1s);
  }
}

void live_through(World& world) {
  Host host{world};
  Network network{world, host};
  Workers workers{world, host, network};
  Clients clients{world, network};
  plan_mishaps(world, host);
  world.timeline.run_for(world.climate.storm + world.dice.soon(8s));

  world.tap.note("the world heals");
  world.climate.faults = {};
  world.climate.healed = true;
  workers.heal();
  world.timeline.run_for(aftermath);
  host.compare_with_reload();
  settle(world, clients);

  // What was acknowledged must be there after one more restart.
  host.crash();
  world.timeline.run_for(6s);
  clients.survey();
  world.timeline.run_for(aftermath);
  workers.dismiss();
  clients.dismiss();
  host.close_down();
}

}  // namespace

Verdict simulate(std::uint64_t seed, Sights& sights, bool tracing) {
  World world{seed, sights, tracing};
  try {
    live_through(world);
  } catch (const std::exception& failure) {
    return {failure.what(), world.tap.digest()};
  }
  return {{}, world.tap.digest()};
}

}  // namespace skald::sim
