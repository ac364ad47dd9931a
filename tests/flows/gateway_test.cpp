// Events that start and signal sagas, and sagas that publish events.
#include <algorithm>
#include <csignal>

#include "events/event.hpp"
#include "tests/flows/shop.hpp"

namespace skald::test {
namespace {

const std::string confirmed = R"({"order": 7, "items": []})";

struct Gateway : Shop {
  void orchestrate(const Words& flags = {}) {
    const Words command{program("skald-orchestrator"), "--listen", endpoint, "--data", folder / "data", "--sagas",
                        example / "delivery.yaml"};
    orchestrator.emplace(joined(command, flags), Process::Options{folder / "orchestrator.log"});
    REQUIRE_THAT(ask({"ping", "--timeout", "30s"}), StartsWith("0: "));
  }

  [[nodiscard]] Words plugin_flags(const std::string& config) const {
    return {"--plugin", plugin("gateway"),
            "--set",    "gateway.config=" + config,
            "--set",    "gateway.redis=" + redis.url(),
            "--set",    "gateway.connect=" + endpoint};
  }

  void connect() {
    work(plugin_flags(example / "gateway.yaml"));
    await({"graph"}, "saga delivery");
  }

  [[nodiscard]] std::string ask(const Words& arguments) const { return skald_at(endpoint, arguments); }

  void await_idle() const { await({"subscribers", "--json"}, R"("waiting":0,"lag_ms":0)"); }

  [[nodiscard]] static std::string receipt(std::string_view type, std::string_view flow, std::string_view id) {
    return "skald:{default:events}:receipt:" + events::delivery_key("saga.delivery", {type, flow, id});
  }

  fs::path example = source_folder() / "examples/shop/delivery";
  std::optional<Process> orchestrator;
};

TEST_CASE_METHOD(Gateway, "events start and signal a saga, which shows in the graph and the trace") {
  connect();
  publish("order.confirmed", "o1", confirmed, {"--id", "first", "--meta", "tenant=acme"});
  publish("order.confirmed", "o2", confirmed);
  await({"trace", "o1"}, "saga.delivery (retrying)");
  orchestrate();
  await({"trace", "o1"}, "pickup.requested");
  publish("parcel.collected", "o1", R"({"parcel": "P-1"})");
  await({"trace", "o1"}, "order.shipped");
  CHECK(types_in("o1") == "order.confirmed pickup.requested parcel.collected order.shipped");
  const std::string trace = report({"trace", "o1"});
  const Data shipped = Data{trace}["events"].elements().back();
  CHECK(shipped["data"]["output"]["parcel"].as<std::string>() == "P-1");
  CHECK(shipped["cause"].as<std::string>() == "first");
  CHECK(shipped["hops"].as<int>() == 1);
  CHECK(shipped["meta"].as<std::map<std::string, std::string>>() ==
        std::map<std::string, std::string>{{"tenant", "acme"}});
  CHECK_THAT(events({"trace", "o1"}), Contains("skald status delivery-o1"));
  CHECK_THAT(events({"graph"}), Contains("|starts|") && Contains("|signals collected|") && Contains("order.unshipped"));

  await({"trace", "o2"}, "pickup.requested");
  CHECK_THAT(ask({"cancel", "delivery-o2"}), StartsWith("0: "));
  await({"trace", "o2"}, "order.unshipped");
  CHECK(types_in("o2") == "order.confirmed pickup.requested pickup.withdrawn order.unshipped");
  publish("parcel.collected", "o2", "{}");
  publish("order.confirmed", "o1", R"({"order": 8})");
  await({"dead"}, "2 dead letters");

  workers.front().signal(SIGTERM);
  REQUIRE(workers.front().wait(patience) == 0);
  CHECK_THAT(events({"retire", "saga.delivery", "--drop-unhandled"}), StartsWith("0: "));
  CHECK(events({"graph"}) == "0: flowchart TD\n");
}

TEST_CASE_METHOD(Gateway, "an event starts its saga once, even after the orchestrator has forgotten it") {
  orchestrate({"--retention", "1m"});
  connect();
  publish("order.confirmed", "o1", confirmed, {"--id", "1"});
  publish("order.confirmed", "o2", confirmed, {"--id", "1"});
  await_idle();

  // As if its worker had died long ago, between the start and the receipt.
  redis.ask("SET", receipt("order.confirmed", "o1", "1"), 1);
  publish("order.confirmed", "o1", confirmed, {"--id", "1"});
  await_idle();
  CHECK(redis.ask("GET", receipt("order.confirmed", "o1", "1")).text() == "done");

  orchestrator.reset();
  orchestrate({"--retention", "1m", "--namespace", "forgetful"});
  redis.ask("SET", receipt("order.confirmed", "o2", "1"), 1);
  for (const char* flow : {"o1", "o2", "o3"}) publish("order.confirmed", flow, confirmed, {"--id", "1"});
  await_idle();
  CHECK_THAT(ask({"list"}), Contains("delivery-o3") && !Contains("delivery-o1") && !Contains("delivery-o2"));
  CHECK_THAT(events({"dead"}), Contains("1 dead letter") && Contains("o2") && Contains("perhaps sent"));
}

TEST_CASE_METHOD(Gateway, "an event does not start its saga again after a backup has been restored") {
  orchestrate();
  connect();
  publish("order.confirmed", "o1", confirmed, {"--id", "1"});
  await_idle();
  workers.clear();
  const std::string done = receipt("order.confirmed", "o1", "1"), in_doubt = receipt("order.confirmed", "o2", "1");
  redis.ask("SET", in_doubt, 1);
  const std::uint64_t expiry = redis.ask("PEXPIRETIME", done).number();
  REQUIRE_THAT(skald({"backup", folder / "backup", "--redis", redis.url()}), StartsWith("0: "));
  redis.ask("FLUSHALL");
  REQUIRE_THAT(skald({"restore", folder / "backup", "--redis", redis.url()}), StartsWith("0: "));
  CHECK(redis.ask("PEXPIRETIME", done).number() == expiry);

  orchestrator.reset();
  orchestrate({"--namespace", "forgetful"});
  connect();
  for (const char* flow : {"o1", "o2", "o3"}) publish("order.confirmed", flow, confirmed, {"--id", "1"});
  await_idle();
  CHECK_THAT(ask({"list"}), Contains("delivery-o3") && !Contains("delivery-o1") && !Contains("delivery-o2"));
}

// The orchestrator goes back to an earlier copy of its data, and so sends the same commands again.
TEST_CASE_METHOD(Gateway, "a command publishes once however often it comes, and never after its compensation") {
  const Words sagas{"repeated", "overtaken"};
  const auto stop = [](Process& process) {
    process.signal(SIGTERM);
    REQUIRE(process.wait(patience) == 0);
  };
  const auto await_history = [&](const std::string& id, std::string_view event, std::string_view phase) {
    REQUIRE(eventually([&] {
      const std::string status = from_json(ask({"status", id, "--history", "--json"}).substr(3), "the status").value();
      return std::ranges::any_of(Data{status}["history"].elements(), [&](const Data& entry) {
        return entry["event"].as<std::string>() == event && entry["phase"].as<std::optional<std::string>>() == phase;
      });
    }));
  };
  orchestrate();
  connect();
  REQUIRE_THAT(ask({"start", "delivery", "--id", "repeated", "--input", confirmed}), StartsWith("0: "));
  await({"trace", "repeated"}, "pickup.requested");
  stop(workers.back());
  REQUIRE_THAT(ask({"start", "delivery", "--id", "overtaken", "--input", confirmed}), StartsWith("0: "));
  stop(*orchestrator);
  fs::copy(folder / "data", folder / "earlier", fs::copy_options::recursive);

  orchestrate();
  for (const std::string& id : sagas) REQUIRE_THAT(ask({"cancel", id}), StartsWith("0: "));
  connect();
  for (const std::string& id : sagas) await_history(id, "ok", "notify");
  stop(*orchestrator);

  fs::remove_all(folder / "data");
  fs::rename(folder / "earlier", folder / "data");
  orchestrate();
  for (const std::string& id : sagas) {
    await_history(id, "ok", "action");
    REQUIRE_THAT(ask({"cancel", id}), StartsWith("0: "));
    await_history(id, "ok", "notify");
    CHECK_THAT(events({"trace", id}), !Contains("times"));
  }
  CHECK(types_in("repeated") == "pickup.requested pickup.withdrawn order.unshipped");
  CHECK(types_in("overtaken") == "pickup.withdrawn order.unshipped");
}

TEST_CASE_METHOD(Gateway, "a gateway that points at another namespace than its worker starts nothing") {
  orchestrate();
  work(joined(plugin_flags(example / "gateway.yaml"), {"--set", "gateway.namespace=other"}));
  await({"subscribers"}, "saga.delivery");
  publish("order.confirmed", "o1", confirmed);
  await({"trace", "o1"}, "gateway.namespace");
  CHECK_THAT(ask({"status", "delivery-o1"}), StartsWith("1: "));
}

TEST_CASE_METHOD(Gateway, "a wrong config file stops the worker, with the line and the cause") {
  const auto refusal = [&](const std::string& config) {
    const Words command{program("skald-worker"), "--redis", redis.url(), "--connect", endpoint};
    return outcome_of(joined(command, plugin_flags(file("gateway.yaml", config))), {});
  };
  CHECK_THAT(refusal("sagas:\n  a:\n    startedby: x\n"),
             StartsWith("1: ") && Contains(":3:5") && Contains("started_by"));
  CHECK_THAT(refusal("sagas: {a: {}}"), Contains("needs 'started_by'"));
  CHECK_THAT(refusal("sagas: {a: {started_by: 'x y'}}"), Contains("the event type 'x y'"));
  CHECK_THAT(refusal("sagas: {a: {started_by: x, signals: {x: go}}}"), Contains("also starts this saga"));
  CHECK_THAT(refusal("sagas: {a: {started_by: x}, b: {started_by: [x]}}"), Contains("'id_prefix'"));
  CHECK_THAT(refusal("sagas: {a: {publishes: {h: {complete: x}}}}"), Contains("completed"));
  CHECK_THAT(refusal("sagas: {a: {started_by: x, publishes: {h: {completed: x}}}}"), Contains("x -[saga.a]-> x"));

  work(plugin_flags(
      file("saved.yaml", "\xef\xbb\xbf# Saved on Windows\r\nsagas:\r\n  a:\r\n    signals: {x: 'a\"|b'}\r\n")));
  await({"graph"}, "|signals a#34;#124;b|");
  CHECK_THAT(events({"graph", "--format", "dot"}), Contains(R"(label=" signals a\"|b")"));
}

}  // namespace
}  // namespace skald::test
