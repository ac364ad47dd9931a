// The parts of the HTTP API that need no socket.
#include <set>

#include <catch2/catch.hpp>
#include <rapidcheck.h>

#include "common/json.hpp"
#include "common/trace_parent.hpp"
#include "orchestrator/api/conversations.hpp"
#include "orchestrator/api/http/access.hpp"
#include "orchestrator/api/http/routes.hpp"
#include "orchestrator/api/telemetry/metrics.hpp"
#include "orchestrator/api/telemetry/spans.hpp"

namespace skald::api::http {
namespace {

using Catch::Contains;

std::string packed(std::string_view json) { return from_json(json, "the test's text").value(); }

TEST_CASE("the OpenAPI file has the server's routes, query parameters and need of a token") {
  std::set<std::string> served, described;
  for (const Route& route : routes()) {
    served.insert(
        fmt::format("{} {} ?{} {}", route.method, route.path, route.query, route.access == Route::Access::open));
  }
  const std::string document = packed(openapi_document());
  for (const Entry& path : Value::trusted(document)["paths"].entries()) {
    for (const Entry& method : path.value.entries()) {
      std::string query;
      for (const Value parameter : method.value["parameters"].elements()) {
        if (parameter["in"].text() == "query")
          query += fmt::format("{}{}", query.empty() ? "" : " ", *parameter["name"].text());
      }
      described.insert(fmt::format("{} {} ?{} {}", method.key.text() == "get" ? "GET" : "POST", *path.key.text(), query,
                                   !method.value["security"].is_nil()));
    }
  }
  CHECK(served == described);
}

TEST_CASE("any text survives a path and a query") {
  CHECK(rc::check([](std::string text) {
    std::erase(text, '\0');
    const Target target{fmt::format("/v1/{0}/x?a={0}", percent_encoded(text))};
    RC_ASSERT((target.segments == std::vector<std::string>{"v1", text, "x"}));
    RC_ASSERT(target.query.at(0).second == text);
  }));
  CHECK(Target{"/a+b%00c?q=a+b"}.segments.at(0) == std::string_view{"a+b\0c", 5});
  CHECK(Target{"/a+b%00c?q=a+b"}.query.at(0).second == "a b");
}

TEST_CASE("an address that other machines reach needs tokens or --insecure, and takes any Host") {
  Settings settings{.address = Address{"0.0.0.0", 7401}};
  CHECK_THAT(settings.complete(false).error().message, Contains("--http-token-file") && Contains("--insecure"));
  CHECK(settings.complete(true));
  REQUIRE(settings.tokens.add("0123456789abcdef", Role::read, "the test"));
  CHECK(settings.complete(false));

  CHECK(check_site({.host = "skald.example:7401", .origin = "https://skald.example:7401"}, settings));
  CHECK_FALSE(check_site({.host = "skald.example:7401", .origin = "https://other.example"}, settings));
  settings.hosts = {"skald.example"};
  CHECK(check_site({.host = "127.0.0.1:7401", .origin = "https://skald.example"}, settings));
  CHECK_FALSE(check_site({.host = "other.example"}, settings));
}

TEST_CASE("a file of tokens is read as people save it") {
  Tokens tokens;
  REQUIRE(tokens.add("\xef\xbb\xbf# For the shop\r\n  first-0123456789 \r\n\r\nsecond-0123456789\t# old", Role::full,
                     "it"));
  CHECK(tokens.role_of("first-0123456789") == Role::full);
  CHECK(tokens.role_of("second-0123456789") == Role::full);
  CHECK_FALSE(tokens.role_of("first-012345678"));
  CHECK_FALSE(tokens.role_of(""));
  CHECK_THAT(tokens.add("# none\n", Role::read, "it").error().message, Contains("holds no token"));
  CHECK_THAT(tokens.add("hunter2", Role::read, "it").error().message, Contains("16 or more") && !Contains("hunter2"));
  CHECK_THAT(tokens.add("first-0123456789", Role::read, "it").error().message, Contains("both"));
}

TEST_CASE("a long wait is asked for again until its client hangs up, and is then let go") {
  const Wakeup loop;
  Bridge bridge{loop};
  bridge.on_first_ask = [&] { bridge.send_off(); };
  const std::string running = packed(R"({"ok": true, "id": "a", "state": "running"})");
  Compiler compiler{loop, [&](scheduler::Request&& request) {
                      CHECK(std::get<scheduler::op::Status>(request.operation).wait < std::chrono::minutes{1});
                      request.caller.send(Value::trusted(running));
                    }};
  auto inquiry = std::make_shared<Inquiry>(bridge, Role::read, packed(R"([{"op": "status", "id": "a", "wait": true}])"),
                                           [](Value /*replies*/) { FAIL("nobody is left to answer"); });
  bridge.ask(inquiry);
  bridge.collect();
  for (int spell = 0; spell < 3; ++spell) {
    bridge.pass_next(compiler);
    REQUIRE(bridge.has_next());
  }
  inquiry->hang_up();
  bridge.pass_next(compiler);
  bridge.flush();
  bridge.call_listeners();
  CHECK(inquiry.use_count() == 1);
}

TEST_CASE("only a well-formed traceparent is believed") {
  const std::string ids = "-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-";
  CHECK(read_traceparent("00" + ids + "01").value().sampled);
  CHECK_FALSE(read_traceparent("00" + ids + "02").value().sampled);
  CHECK(read_traceparent("01" + ids + "01-more").value().span_id == "00f067aa0ba902b7");
  for (const std::string& bad : {"00" + ids + "01-more", "ff" + ids + "01", "00" + ids + "0G", "00" + ids,
                                 std::string{}, "00-" + std::string(32, '0') + "-00f067aa0ba902b7-01"}) {
    CHECK_FALSE(read_traceparent(bad));
  }
}

TEST_CASE("labels are bounded, and nothing goes uncounted") {
  ListWriter handlers;
  for (std::size_t count = 0; count < telemetry::named_labels + 70; ++count) {
    MapWriter{handlers.next()}.field("handler", std::to_string(count)).field("queued", 2);
  }
  std::string stats;
  MapWriter{stats}.field("ok", true).field("handlers", handlers.list());
  CHECK_THAT(telemetry::exposition({}, Value::trusted(stats), {}),
             Contains("skald_commands_queued{handler=\"(other)\"} 140\n") && Contains("\"499\"") &&
                 !Contains("handler=\"500"));
}

}  // namespace
}  // namespace skald::api::http
