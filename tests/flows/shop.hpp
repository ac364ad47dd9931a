// The choreographed shop on a Redis of its own, seen through `skald events`.
#pragma once

#include <map>

#include <catch2/catch.hpp>
#include <skald/data.hpp>

#include "common/json.hpp"
#include "tests/cli/alone.hpp"
#include "tests/support/redis_server.hpp"

namespace skald::test {

using Catch::Contains;
using Catch::StartsWith;

inline bool has(const std::string& text, std::string_view part) { return text.contains(part); }

struct Shop : Alone {
  [[nodiscard]] std::string events(const Words& arguments) const {
    return skald(joined({"events", "--redis", redis.url()}, arguments));
  }

  // As msgpack.
  [[nodiscard]] std::string report(const Words& arguments) const {
    const std::string told = events(joined(arguments, {"--json"}));
    REQUIRE_THAT(told, StartsWith("0: "));
    return from_json(told.substr(3), "the output").value();
  }

  void await(const Words& arguments, std::string_view part) const {
    std::string told;
    const bool came = eventually([&] { return has(told = events(arguments), part); });
    CAPTURE(arguments, part, told, contents_of(folder / "worker.log"));
    REQUIRE(came);
  }

  void publish(const std::string& type, const std::string& flow, const std::string& data,
               const Words& more = {}) const {
    REQUIRE_THAT(events(joined({"publish", type, flow, "--data", data}, more)), StartsWith("0: Published"));
  }

  void order(const std::string& flow, std::string_view customer, std::string_view card, int samovars = 1) const {
    const auto items = fmt::format(R"([{{"sku": "mug", "count": 1}}, {{"sku": "samovar", "count": {}}}])", samovars);
    publish("order.requested", flow,
            fmt::format(R"({{"customer": "{}", "card": "{}", "items": {}}})", customer, card, items));
  }

  void enrol(const std::string& name, bool vip) const {
    publish("customer.submitted", name, fmt::format(R"({{"name": "{}", "vip": {}}})", name, vip));
    REQUIRE(eventually([&] {
      return query("orders", "SELECT vip FROM known_customers WHERE name = '" + name + "'") == (vip ? "1\n" : "0\n");
    }));
  }

  [[nodiscard]] std::string query(const std::string& service, const std::string& sql) const {
    return run({"sqlite3", "-init", "/dev/null", "-batch", "-cmd", ".timeout 10000", folder / (service + ".db"), sql})
        .output;
  }

  // The types of a flow's events, with spaces between.
  [[nodiscard]] std::string types_in(const std::string& flow) const {
    const std::string trace = report({"trace", flow});
    std::string types;
    for (const Data& event : Data{trace}["events"].elements()) {
      types += (types.empty() ? "" : " ") + event["type"].as<std::string>();
    }
    return types;
  }

  Process& work(const Words& flags) {
    const Words command{program("skald-worker"), "--redis", redis.url(), "--connect", endpoint};
    return workers.emplace_back(joined(command, flags), Process::Options{folder / "worker.log"});
  }

  Process& open(const Words& services, Words flags = {}) {
    for (const std::string& service : services) {
      flags = joined(flags, {"--plugin", plugin(service + "_events"), "--set",
                             fmt::format("{}_events.database={}.db", service, (folder / service).string())});
    }
    Process& worker = work(flags);
    for (const std::string& service : services) await({"subscribers", "--json"}, '"' + service + R"(","workers":1)");
    return worker;
  }

  RedisServer redis;
  std::string endpoint = "ipc://" + (folder / "orchestrator.sock").string();
  std::list<Process> workers;
};

}  // namespace skald::test
