#include "tests/chaos/faults.hpp"

#include <algorithm>
#include <csignal>

namespace skald::chaos {
namespace {

using sim::Dice;
using test::RedisServer;
using Machines = std::vector<const Machine*>;

Fault undone_by(std::string story, const std::function<void()>& undo) {
  return {std::move(story), [undo] {
            undo();
            return true;
          }};
}

Fault both(const Fault& first, const Fault& second) {
  return {first.story + ", and " + second.story, [=] { return first.undo() && second.undo(); }};
}

Injector unbearable(const Injector& inject) {
  return [=](Site& site, Dice& dice) {
    Fault fault = inject(site, dice);
    fault.bearable = false;
    return fault;
  };
}

// Links.

Machines machines_of(const std::deque<Program>& programs) {
  Machines machines;
  for (const Program& program : programs) machines.push_back(&program.machine);
  return machines;
}

Machines redis_machines(const Site& site) { return {site.redis_machines.begin(), site.redis_machines.end()}; }

Machines servers_and_workers(const Site& site) {
  Machines all = redis_machines(site);
  for (const auto* group : {&site.orchestrators, &site.workers})
    std::ranges::copy(machines_of(*group), back_inserter(all));
  return all;
}

// In one direction or both, as the dice fall.
Fault cut(Site& site, Dice& dice, const Machines& these, const Machines& others, std::string_view whom) {
  enum Way : std::uint8_t { outward, inward, each };
  const Way way = dice.one_of({outward, inward, each, each});
  std::vector<std::pair<const Machine*, const Machine*>> links;
  Words names;
  for (const Machine* one : these) {
    names.push_back(one->name);
    for (const Machine* other : others) {
      if (std::ranges::contains(these, other)) continue;
      if (way != inward) links.emplace_back(one, other);
      if (way != outward) links.emplace_back(other, one);
    }
  }
  for (const auto& [from, to] : links) site.network.cut(*from, *to);
  const char* const arrow = std::array{"->", "<-", "<->"}.at(way);
  return undone_by(fmt::format("cut {} {} {}", fmt::join(names, " and "), arrow, whom), [&site, links] {
    for (const auto& [from, to] : links) site.network.mend(*from, *to);
  });
}

// Orchestrators and workers.

Fault kill_program(Program& program) {
  program.kill();
  return undone_by("kill " + program.machine.name, [&] { program.start(); });
}

Fault freeze_program(Program& program) {
  program.signal_all(SIGSTOP);
  return undone_by("freeze " + program.machine.name, [&] { program.signal_all(SIGCONT); });
}

Fault stop_program(Program& program) {
  program.ask_to_stop();
  return {"stop " + program.machine.name, [&] {
            const std::optional<int> status = program.ended();
            if (!status) return false;
            if (status != 0)
              throw std::runtime_error{fmt::format("{} stopped with status {}", program.machine.name, *status)};
            program.start();
            return true;
          }};
}

using Group = std::deque<Program> Site::*;

Injector to_one_of(Group group, Fault (*harm)(Program&)) {
  return [=](Site& site, Dice& dice) { return harm(dice.among(site.*group)); };
}

Injector cut_one_of(Group group, const char* whom, Machines (*others)(const Site&)) {
  return
      [=](Site& site, Dice& dice) { return cut(site, dice, {&dice.among(site.*group).machine}, others(site), whom); };
}

Fault lose_two_orchestrators(Site& site, Dice& dice) {
  const std::size_t first = dice.below(3);
  const auto harm = dice.one_of({kill_program, freeze_program});
  return both(kill_program(site.orchestrators[first]), harm(site.orchestrators[(first + 1) % 3]));
}

Tier orchestrator_tier() {
  const Group group = &Site::orchestrators;
  const auto peers = [](const Site& site) { return machines_of(site.orchestrators); };
  const auto home = [](const Site& site) { return Machines{&site.network.home()}; };
  const auto all_serve = [](Site& site) {
    return std::ranges::all_of(site.orchestrators, [&](const Program& one) { return site.serves(one); });
  };
  return {"orchestrators",
          {to_one_of(group, kill_program), to_one_of(group, freeze_program), to_one_of(group, stop_program),
           lose_two_orchestrators, cut_one_of(group, "all servers and workers", servers_and_workers),
           cut_one_of(group, "Redis", redis_machines), cut_one_of(group, "the client", home),
           unbearable(cut_one_of(group, "the other orchestrators", peers))},
          all_serve};
}

Fault cut_worker_from_one(Site& site, Dice& dice) {
  const Machine& orchestrator = dice.among(site.orchestrators).machine;
  return cut(site, dice, {&dice.among(site.workers).machine}, {&orchestrator}, orchestrator.name);
}

// A frozen worker may hold the lock of a database that the other needs.
Tier worker_tier() {
  const Group group = &Site::workers;
  return {"workers",
          {to_one_of(group, kill_program), unbearable(to_one_of(group, freeze_program)), to_one_of(group, stop_program),
           cut_one_of(group, "all servers and workers", servers_and_workers), cut_worker_from_one},
          [](Site&) { return true; }};
}

// Redis.

struct Target {
  RedisServer& server;
  std::string name;
  bool is_sentinel = false;
};

Target the_primary(Site& site, Dice& /*dice*/) {
  RedisServer& server = site.redis.primary();
  return {server, "the primary on " + site.machine_of(server).name};
}

Target a_replica(Site& site, Dice& dice) {
  std::vector<RedisServer*> replicas = site.redis.replicas();
  RedisServer& server = *dice.among(replicas);
  return {server, "the replica on " + site.machine_of(server).name};
}

Target a_sentinel(Site& site, Dice& dice) {
  RedisServer& server = dice.among(site.redis.sentinels);
  return {server, "the Sentinel on " + site.machine_of(server).name, true};
}

Fault kill_server(const Target& target) {
  target.server.kill();
  return undone_by("kill " + target.name, [target] {
    target.server.start();
    if (target.is_sentinel) test::RedisSentinels::hasten(target.server);
  });
}

Fault freeze_server(const Target& target) {
  target.server.signal(SIGSTOP);
  return undone_by("freeze " + target.name, [target] { target.server.signal(SIGCONT); });
}

Fault switch_over(Site& site, Dice& /*dice*/) {
  const std::string from = site.machine_of(site.redis.primary()).name;
  site.redis.switch_over();
  return {"have Sentinel replace the healthy primary on " + from};
}

// The primary goes on taking an orchestrator's writes, while the majority promotes a replica.
Fault split_brain(Site& site, Dice& dice) {
  const Machines minority{&site.machine_of(site.redis.primary()), &dice.among(site.orchestrators).machine};
  Machines majority = redis_machines(site);
  std::ranges::copy(machines_of(site.orchestrators), back_inserter(majority));
  return cut(site, dice, minority, majority, "the other servers, with the primary on the smaller side");
}

Tier redis_tier() {
  std::vector<Injector> faults{switch_over, split_brain};
  for (const auto harm : {kill_server, freeze_server}) {
    for (const auto choose : {the_primary, a_replica}) {
      faults.emplace_back([=](Site& site, Dice& dice) { return harm(choose(site, dice)); });
    }
    faults.emplace_back([=](Site& site, Dice& dice) {
      const Target primary = the_primary(site, dice);
      const Target sentinel = a_sentinel(site, dice);
      return both(harm(sentinel), harm(primary));
    });
  }
  for (const auto choose : {the_primary, a_replica}) {
    faults.emplace_back([=](Site& site, Dice& dice) {
      const Target target = choose(site, dice);
      return cut(site, dice, {&site.machine_of(target.server)}, redis_machines(site),
                 "the rest of Redis: " + target.name);
    });
  }
  return {"Redis", faults, [](Site& site) { return site.redis.whole(); }};
}

}  // namespace

std::vector<Tier> all_tiers() { return {redis_tier(), orchestrator_tier(), worker_tier()}; }

}  // namespace skald::chaos
