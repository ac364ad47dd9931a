#include "tests/events/rig.hpp"

#include <csignal>
#include <iostream>
#include <sstream>

#include <catch2/catch.hpp>

#include "common/json.hpp"
#include "common/random.hpp"
#include "events/publisher.hpp"
#include "events/tail.hpp"

namespace skald::test {
namespace {

std::size_t occurrences(std::string_view text, std::string_view words) {
  std::size_t count = 0;
  for (std::size_t at = text.find(words); at != std::string_view::npos; at = text.find(words, at + 1)) ++count;
  return count;
}

}  // namespace

void stop(Process& worker) {
  worker.signal(SIGTERM);
  REQUIRE(worker.wait(patience) == 0);
}

Choreography::Choreography(const std::string& redis_url, redis::Durability durability)
    : url{redis_url}, bus{redis::Address::parse(redis_url).value(), durability} {}

Choreography::~Choreography() {
  if (std::uncaught_exceptions() > 0) std::cerr << log();
}

Words Choreography::worker(std::string_view links, const Words& more) const {
  Words command{program("skald-worker"),
                "--redis=" + url,
                fmt::format("--durability={}", redis::durabilities.of(bus.durability)),
                "--plugin=" + (build_folder() / "tests/plugins/chain.so").string(),
                fmt::format("--set=chain.links={}", links),
                "--set=chain.journal=" + (folder / "journal").string()};
  for (const std::string& word : more) command.push_back(word.starts_with("--") ? word : "--set=chain." + word);
  return command;
}

Process& Choreography::start(const Words& command, std::size_t subscribers) {
  const std::size_t wanted = occurrences(log(), "subscribed as") + subscribers;
  Process& process = workers_.emplace_back(command, Process::Options{folder / "log"});
  const auto registered = [&] { return occurrences(log(), "subscribed as") >= wanted; };
  if (!eventually([&] { return registered() || process.wait({}); }) || !registered()) {
    throw std::runtime_error{"the worker did not subscribe"};
  }
  return process;
}

Process& Choreography::add_worker(std::string_view links, const Words& more) {
  std::set<std::string> subscribers;
  std::istringstream words{std::string{links}};
  for (std::string link; words >> link;) subscribers.insert(link.substr(0, link.find(':')));
  return start(worker(links, more), subscribers.size());
}

void Choreography::publish(std::string_view type, std::string_view flow, std::string_view json) {
  publish_value(type, flow, Payload{Data{from_json(json, "data").value()}});
}

void Choreography::publish_value(std::string_view type, std::string_view flow, const Payload& data) {
  const std::string id = random_id();
  const events::Event event{.type = type, .flow = flow, .id = id, .data = Value::trusted(data.bytes())};
  REQUIRE(ask([&](const auto& session) { return events::publish(session, {&event, 1}); }));
}

void Choreography::publish_round(std::string_view type, int flows, int n, std::string_view more_json) {
  const std::string id = std::to_string(n);
  const std::string data = from_json(fmt::format(R"({{"n": {}{}}})", n, more_json), "data").value();
  std::deque<std::string> names;
  std::vector<events::Event> round;
  round.reserve(flows);
  for (int flow = 0; flow < flows; ++flow) {
    round.push_back(
        {.type = type, .flow = names.emplace_back(fmt::format("f{}", flow)), .id = id, .data = Value::trusted(data)});
  }
  REQUIRE(ask([&](const auto& session) { return events::publish(session, round); }));
}

std::vector<Attempt> Choreography::attempts(std::string_view subscriber, std::string_view flow) const {
  std::vector<Attempt> found;
  std::istringstream journal{contents_of(folder / "journal")};
  for (Attempt line; journal >> line.subscriber >> line.type >> line.flow >> line.n >> line.attempt >> line.worker;) {
    if ((subscriber.empty() || line.subscriber == subscriber) && (flow.empty() || line.flow == flow)) {
      found.push_back(line);
    }
  }
  return found;
}

std::vector<Stored> Choreography::stored(std::string_view type) {
  return ask([&](const events::Session& session) {
    std::vector<Stored> found;
    const auto read = [&](events::EntryId /*id*/, redis::Element fields) {
      for (std::string_view rest = fields[1].text(); !rest.empty();) {
        const std::string_view record = events::Record::skip(rest);
        if (events::Record::type_for({}, record) != type) continue;
        const events::Event event = events::Record::read(record).event;
        found.push_back({std::string{event.flow}, std::string{event.id}, std::string{event.cause},
                         std::string{event.source}, to_json(event.data).value(), event.hops});
      }
      return true;
    };
    for (std::size_t partition = 0; partition < events::partitions; ++partition) {
      events::scan(session, session.keys.log(partition), {}, {}, read);
    }
    return found;
  });
}

bool Choreography::reaches(std::string_view type, std::size_t count) {
  return eventually([&] { return stored(type).size() >= count; });
}

// Twice in a row, since one subscriber may emit for another that has just been looked at.
bool Choreography::settles() {
  const auto quiet = [&] {
    return ask([](const events::Session& session) {
      const auto idle = [](const events::Standing& standing) { return standing.waiting == 0 && standing.lag_ms == 0; };
      return session.ask("XLEN", session.keys.inbox).number() == 0 &&
             std::ranges::all_of(events::standings(session), idle);
    });
  };
  int in_a_row = 0;
  return eventually([&] { return (in_a_row = quiet() ? in_a_row + 1 : 0) == 2; });
}

bool Choreography::shared_by(std::string_view subscriber, std::size_t workers) {
  return eventually([&] {
    return ask([&](const events::Session& session) {
      const redis::Reply owners = session.ask("HVALS", session.keys.owners(subscriber));
      std::map<std::string_view, std::size_t> shares;
      for (std::size_t index = 0; index < owners.size(); ++index) ++shares[owners[index].text()];
      const auto fair = [&](const auto& share) {
        return share.second >= events::partitions / workers &&
               session.ask("HEXISTS", session.keys.members(subscriber), share.first).number() == 1;
      };
      return owners.size() == events::partitions && shares.size() == workers && std::ranges::all_of(shares, fair);
    });
  });
}

std::vector<events::DeadLetter> Choreography::dead() {
  return ask([](const auto& session) { return events::dead_letters(session, 1'000).letters; });
}

events::Trace Choreography::trace(std::string_view flow) {
  return ask([&](const auto& session) { return events::trace(session, flow); }).value();
}

}  // namespace skald::test
