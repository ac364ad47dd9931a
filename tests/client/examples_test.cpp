// Each example, on its happy path and its failure paths, judged by what is left in its databases.
#include <catch2/catch.hpp>
#include <skald/client.hpp>

#include "common/json.hpp"
#include "tests/support/stack.hpp"

namespace skald::test {
namespace {

using Catch::Contains;

class Example {
 public:
  Example(std::string_view name, const Words& plugins, Words flags = {})
      : folder{source_folder() / "examples" / name}, stack{{"--sagas", folder}} {
    for (const std::string& each : plugins) {
      flags.insert(flags.end(), {"--plugin", plugin(each), "--set", each + ".database=" + database(each)});
    }
    stack.add_worker(flags);
  }

  void start(const std::string& saga, const std::string& id, std::string_view input) {
    REQUIRE(client.start({saga, id, Data{from_json(input, "input").value()}}));
  }

  // The state, with the output or the cause.
  std::string ending(std::string_view id) {
    const SagaStatus status = client.status(id, {patience}).value();
    return fmt::format("{} {}", saga_states.of(status.state),
                       status.cause ? status.cause->message : to_json(Value::trusted(status.output().bytes())).value());
  }

  std::string play(const std::string& saga, const std::string& id, std::string_view input) {
    start(saga, id, input);
    return ending(id);
  }

  bool reaches(std::string_view id, std::size_t step, std::string_view state) {
    return eventually([&] { return client.status(id).value().steps.at(step).state == state; });
  }

  [[nodiscard]] std::string database(const std::string& name) const { return stack.folder() / (name + ".db"); }

  [[nodiscard]] std::string query(const std::string& name, const std::string& sql) const {
    return run({"sqlite3", "-init", "/dev/null", "-batch", "-cmd", ".timeout 10000", "-newline", ";", database(name),
                sql})
        .output;
  }

  [[nodiscard]] Words environment() const { return {"SKALD_CONNECT=" + stack.endpoint()}; }

  std::filesystem::path folder;
  Stack stack;
  Client client = Client::connect({stack.endpoint()}).value();
};

std::string basket(std::string_view customer, std::string_view card, std::string_view sku, int count) {
  return fmt::format(
      R"({{"customer": "{}", "card": "{}", "items": [{{"sku": "mug", "count": 1}}, {{"sku": "{}", "count": {}}}]}})",
      customer, card, sku, count);
}

TEST_CASE("the shop sells, refuses, and charges once however often it is asked") {
  Example shop{"shop", {"orders", "stock", "payment"}};
  CHECK(shop.play("order", "sold", basket("customer-1", "good", "kettle", 1)) ==
        R"(completed {"order":1,"total":4298})");
  CHECK_THAT(shop.play("order", "a", basket("customer-1", "good", "yacht", 1)), Contains("we do not sell yacht"));
  CHECK_THAT(shop.play("order", "b", basket("customer-1", "good", "samovar", 13)), Contains("sold out"));
  CHECK_THAT(shop.play("order", "c", basket("customer-1", "declined", "kettle", 1)), Contains("declined"));
  CHECK_THAT(shop.play("order", "d", basket("customer-1", "good", "samovar", 4)), Contains("credit limit"));
  CHECK_THAT(shop.play("order", "e", basket("nobody", "good", "kettle", 1)), Contains("no such customer"));
  CHECK_THAT(shop.play("order", "slow", basket("customer-1", "slow", "kettle", 1)), Contains("completed"));
  CHECK(shop.client.status("slow").value().steps.at(2).attempts == 2);

  CHECK_THAT(shop.play("checkout", "vip", basket("vip-1", "declined", "kettle", 1)),
             Contains(R"("paid_by":"invoice")"));
  CHECK_THAT(shop.play("checkout", "plain", basket("customer-2", "good", "kettle", 1)),
             Contains(R"("paid_by":"card")"));
  CHECK_THAT(shop.play("checkout", "f", basket("customer-2", "declined", "kettle", 1)), Contains("declined"));
  CHECK_THAT(shop.play("checkout", "g", basket("vip-1", "good", "kettle", 300)), Contains("credit limit"));
  CHECK_THAT(shop.play("checkout", "h", basket("nobody", "good", "kettle", 1)), Contains("no such customer"));

  CHECK(shop.query("orders", "SELECT saga FROM orders WHERE state != 'cancelled' ORDER BY id") ==
        "sold;slow;vip;plain;");
  CHECK(shop.query("stock", "SELECT sku, delivered - on_shelf FROM products ORDER BY 1") ==
        "kettle|4;mug|4;samovar|0;teapot|0;");
  CHECK(shop.query("payment", "SELECT method, sum(cents) FROM charges GROUP BY 1") == "card|12894;invoice|4298;");
}

TEST_CASE("the shop's plain Python client and worker take part") {
  Example shop{"shop", {"orders", "stock"}};
  const Process worker{{"/usr/bin/python3", shop.folder / "worker.py"}, {{}, shop.environment()}};
  CHECK(run({"/usr/bin/python3", shop.folder / "client.py"}, shop.environment()).output ==
        "completed {'order': 1, 'total': 1598}\n");
  CHECK_THAT(shop.play("order", "a", basket("customer-1", "declined", "kettle", 1)), Contains("declined"));
}

TEST_CASE("a trip is booked side by side, and confirmed by webhook") {
  Example travel{"travel", {"travel"}};
  const auto request = [&](const std::string& id, std::string_view input) {
    travel.start("trip", id, input);
    REQUIRE((travel.reaches(id, 0, "pending") && travel.reaches(id, 1, "completed")));
  };
  const auto webhook = [&](const std::string& id, const std::string& verdict) {
    return run({build_folder() / "examples/travel-webhook", travel.database("travel"), id, verdict},
               travel.environment())
        .status;
  };
  const auto held = [&](const std::string& id) {
    return travel.query("travel", "SELECT kind FROM bookings WHERE state IN ('booked', 'requested') AND trip = '" + id +
                                      "' ORDER BY 1");
  };

  request("whole", R"({"city": "Oslo", "car": true, "card": "good"})");
  CHECK(webhook("whole", "confirmed") == 0);
  CHECK_THAT(travel.ending("whole"), Contains("completed") && !Contains("null"));
  CHECK(webhook("whole", "refused") == 0);
  CHECK(held("whole") == "car;flight;hotel;");

  request("no car", R"({"city": "Venice", "car": true, "card": "good"})");
  CHECK(webhook("no car", "confirmed") == 0);
  CHECK_THAT(travel.ending("no car"), Contains("completed") && Contains(R"("car":null)"));

  request("no seat", R"({"city": "Oslo", "card": "good"})");
  CHECK(webhook("no seat", "refused") == 0);
  CHECK_THAT(travel.ending("no seat"), Contains("compensated") && Contains("no seat"));

  request("no money", R"({"city": "Oslo", "car": true, "card": "declined"})");
  std::string token = travel.query("travel", "SELECT token FROM bookings WHERE trip = 'no money' AND kind = 'flight'");
  token.pop_back();
  CHECK(run({program("skald"), "outcome", "--output", R"({"booking": 0})", "--", token, "ok"}, travel.environment())
            .status == 0);
  CHECK_THAT(travel.ending("no money"), Contains("compensated") && Contains("declined"));

  request("called off", R"({"city": "Oslo", "card": "good"})");
  REQUIRE(travel.client.cancel("called off"));
  CHECK_THAT(travel.ending("called off"), Contains("compensated"));
  CHECK(webhook("called off", "confirmed") == 0);

  CHECK_THAT(travel.play("trip", "no hotel", R"({"city": "Atlantis", "card": "good"})"), Contains("nothing is free"));
  CHECK(webhook("unheard of", "confirmed") == 1);
  for (const char* id : {"no seat", "no money", "called off", "no hotel"}) CHECK(held(id).empty());
  CHECK(travel.query("travel", "SELECT trip FROM payments") == "whole;no car;");
}

TEST_CASE("servers are provisioned one at a time for each tenant, the large ones after approval") {
  Example cloud{"provisioning", {"provisioning"}, {"--set", "provisioning.boot_time=1200ms", "--threads", "4"}};
  cloud.start("provision", "small", R"({"tenant": "a", "name": "www", "cores": 2})");
  cloud.start("provision", "same name", R"({"tenant": "a", "name": "www", "cores": 2})");
  CHECK(cloud.client.status("same name").value().lock.value().holder == "small");

  cloud.start("provision", "called off", R"({"tenant": "b", "name": "mail", "cores": 2})");
  REQUIRE(cloud.reaches("called off", 2, "running"));
  REQUIRE(cloud.client.cancel("called off"));

  cloud.start("provision", "rejected", R"({"tenant": "c", "name": "db", "cores": 64})");
  cloud.start("provision", "approved", R"({"tenant": "d", "name": "db", "cores": 64})");
  CHECK(cloud.client.status("approved").value().progress == "Waiting for approval");
  REQUIRE(cloud.client.signal("rejected", "reviewed", fields("approved", false)));
  REQUIRE(cloud.client.signal("approved", "reviewed", fields("approved", true)));

  CHECK(cloud.ending("small") == R"(completed {"host":"www.example.com"})");
  CHECK(cloud.client.status("small").value().steps.at(2).attempts == 1);
  CHECK(cloud.ending("approved") == R"(completed {"host":"db.example.com"})");
  CHECK_THAT(cloud.ending("same name"), Contains("compensated") && Contains("is taken"));
  for (const char* id : {"rejected", "called off"}) CHECK_THAT(cloud.ending(id), Contains("compensated"));
  CHECK(cloud.query("provisioning", "SELECT saga, count(*) FROM resources GROUP BY 1") == "approved|2;small|2;");
  CHECK(eventually([&] {
    return cloud.query("provisioning", "SELECT state, count(*) FROM announcements GROUP BY 1") ==
           "compensated|3;completed|2;";
  }));
}

}  // namespace
}  // namespace skald::test
