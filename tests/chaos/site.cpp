#include "tests/chaos/site.hpp"

#include <algorithm>

#include <skald/sqlite.hpp>

#include "tests/topology/manual.hpp"

namespace skald::chaos {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

std::string endpoint_on(const Machine& machine) { return fmt::format("tcp://{}:7400", machine.place.host); }

// down-after-milliseconds is as low as docs/redis.md allows.
test::RedisSentinels::Options redis_on(const std::array<const Machine*, 3>& machines) {
  return {.settings = {"protected-mode no", test::documented_user("skald")},
          .sentinel_settings = {test::documented_user("watcher"), "sentinel down-after-milliseconds main 3100"},
          .places = {machines[0]->place, machines[1]->place, machines[2]->place}};
}

}  // namespace

Site::Site(const Words& orchestrator_flags) : redis{redis_on(redis_machines)} {
  define_sagas();
  while (orchestrators.size() < 3) add_orchestrator(test::joined(orchestrator_flags, keys_.orchestrator_flags()));
  while (workers.size() < 2) add_worker();
  const auto is_up = [&] {
    check_programs();
    const auto works = [](const Program& one) { return test::contents_of(one.log).contains("working for"); };
    return std::ranges::all_of(workers, works) &&
           std::ranges::all_of(orchestrators, [&](const Program& one) { return serves(one); });
  };
  if (!test::eventually(is_up)) throw std::runtime_error{"the shop does not open"};
  stock_up();
}

// The shop's order, and the same under its customer's lock.
void Site::define_sagas() const {
  std::string order = test::contents_of(test::source_folder() / "examples/shop/order.yaml");
  fs::create_directory(folder / "sagas");
  test::write_file(folder / "sagas/order.yaml", order);
  constexpr std::string_view name = "saga: order";
  test::write_file(folder / "sagas/locked.yaml",
                   order.replace(order.find(name), name.size(), "saga: locked\nlock: ${input.customer}"));
}

void Site::add_orchestrator(const Words& flags) {
  const Machine& machine = network.add(fmt::format("orchestrator-{}", orchestrators.size() + 1));
  const std::string url = redis.url("skald:secret") + "?sentinel_username=watcher&sentinel_password=secret";
  const Words command{test::program("skald-orchestrator"),
                      "--listen",
                      endpoint_on(machine),
                      "--redis",
                      url,
                      "--sagas",
                      folder / "sagas"};
  orchestrators.emplace_back(machine, test::joined(command, flags), folder / (machine.name + ".log"));
}

void Site::add_worker() {
  const Machine& machine = network.add(fmt::format("worker-{}", workers.size() + 1));
  Words command{test::program("skald-worker"),
                "--threads",
                "8",
                "--plugin",
                test::build_folder() / "tests/plugins/witness.so",
                "--set",
                "witness.data=" + folder.path().string(),
                "--set",
                "witness.plugins=" + (test::build_folder() / "plugins").string()};
  for (const Program& one : orchestrators) command.insert(command.end(), {"--connect", endpoint_on(one.machine)});
  workers.emplace_back(machine, test::joined(command, keys_.flags("worker")), folder / (machine.name + ".log"));
}

// Samovars stay scarce, and customer-1 stays short of credit.
void Site::stock_up() const {
  const auto change = [&](const char* database, const char* statement) {
    sqlite(folder / database)->transact([&](Transaction& sql) { return sql.execute(statement) > 0; });
  };
  change("stock.db", "UPDATE products SET delivered = 1e9, on_shelf = 1e9 WHERE sku != 'samovar'");
  change("payment.db", "UPDATE customers SET credit_limit = 1e12 WHERE name != 'customer-1'");
}

Client Site::client_of(Words endpoints, Duration patience) const {
  return Client::connect({.first_contact = patience,
                          .outage = patience,
                          .endpoints = std::move(endpoints),
                          .key = keys_.file("client,operator.key"),
                          .orchestrator_key = keys_.file("orchestrator.pub")})
      .value();
}

Client Site::connect(std::size_t first) const {
  Words endpoints;
  for (std::size_t step = 0; step < orchestrators.size(); ++step) {
    endpoints.push_back(endpoint_on(orchestrators[(first + step) % orchestrators.size()].machine));
  }
  return client_of(std::move(endpoints), ClientOptions{}.outage);
}

bool Site::serves(const Program& orchestrator) const {
  return client_of({endpoint_on(orchestrator.machine)}, 500ms).ping().has_value();
}

const Machine& Site::machine_of(const test::RedisServer& server) const {
  return **std::ranges::find(redis_machines, server.host(), [](const Machine* one) { return one->place.host; });
}

const test::RedisServer& Site::sentinel_beside(const test::RedisServer& server) const {
  return *std::ranges::find(redis.sentinels, server.host(), &test::RedisServer::host);
}

void Site::check_programs() {
  for (std::deque<Program>* group : {&orchestrators, &workers}) {
    for (Program& program : *group) {
      if (!program.crashed()) continue;
      const std::string log = test::contents_of(program.log);
      throw std::runtime_error{fmt::format("{} ended with status {}: {}", program.machine.name, *program.ended(),
                                           log.substr(log.rfind('\n', log.size() - 2) + 1))};
    }
  }
}

void Site::check_logs(Findings& findings) const {
  for (const std::deque<Program>* group : {&orchestrators, &workers}) {
    for (const Program& program : *group) {
      const std::string log = test::contents_of(program.log);
      for (const std::string_view line : redis::split(log, '\n')) {
        for (const char* alarm : {"came back without", "lost acknowledged", "NOPERM", "Sanitizer"}) {
          if (line.contains(alarm)) findings.add(Promise::programs, "{}: {}", program.machine.name, line);
        }
      }
    }
  }
}

void Site::copy_to(const fs::path& target) const {
  fs::remove_all(target);
  fs::copy(folder.path(), target);
  for (const test::RedisServer& server : redis.servers) {
    test::write_file(target / (machine_of(server).name + ".log"), server.log());
    test::write_file(target / (machine_of(server).name + "-sentinel.log"), sentinel_beside(server).log());
  }
}

}  // namespace skald::chaos
