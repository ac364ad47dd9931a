// The config file, signatures, and whole sagas through a real worker.
#include <set>

#include <catch2/catch.hpp>
#include <skald/client.hpp>

#include "tests/http_plugin/rig.hpp"
#include "worker/plugins/http/signature.hpp"

using namespace skald;
using namespace skald::test;
using Catch::Contains;

namespace {

constexpr std::string_view some_url = "http://127.0.0.1";  // Never called.
const std::string old_secret = "whsec_" + std::string(32, 'A');
const std::string new_secret = "whsec_" + std::string(43, 'Q') + "=";

std::string refusal_of(const std::string& config) {
  try {
    const Loaded http{config};
    return "no refusal";
  } catch (const std::runtime_error& refusal) {
    return refusal.what();
  }
}

struct Shop {
  Shop(const std::string& config, std::string_view definition) {
    write_file(stack.folder() / "http.yaml", config);
    const std::string setting = "http.config=" + (stack.folder() / "http.yaml").string();
    stack.add_worker({"--plugin", plugin("http"), "--set", setting, "--threads", "400", "--log-level", "debug"});
    REQUIRE(client.define(definition));
  }

  Stack stack;
  Client client = Client::connect({.endpoint = stack.endpoint()}).value();
};

}  // namespace

TEST_CASE("a wrong config file is refused with its line and cause") {
  const auto handler = [](std::string_view value) { return shop_at(some_url, fmt::format("pay: {}", value)); };
  const auto service = [](std::string_view more) { return shop_at(some_url, "pay: /", fmt::format("{},", more)); };
  const Variable empty{"EMPTY", " "}, two_lines{"TWO_LINES", "a\r\nAdded: 1"};
  const std::vector<std::pair<std::string, std::string>> refusals{
      {"", "http.yaml:1:1: the config file is empty; it needs 'services'"},
      {"servces: {}", "http.yaml:1:1: unknown key 'servces' in the config file; did you mean 'services'?"},
      {"services: {}", "no service has a handler"},
      {"services: [a]", "'services' must be a map, not a list"},
      {"services:\n  shop: {handlers: {pay: /}}", "http.yaml:2:9: a service needs 'url'"},
      {"services: !env A", "the environment is read with ${env.NAME}"},
      {shop_at("file:///", "pay: /"), "must begin with http:// or https://"},
      {shop_at("http://127.0.0.1:x", "pay: /"), "is not a URL"},
      {shop_at("http://me:word@127.0.0.1", "pay: /"), "give an Authorization header"},
      {shop_at("http://${input.host}", "pay: /"), "'url' cannot depend on a saga"},
      {shop_at("http://127.0.0.1/?a=1", "pay: /b"), "no path can follow the query"},
      {handler("/") + "  other: {url: 'http://127.0.0.1', handlers: {pay: /}}", "repeated; it is first on line 3"},
      {handler("'${input.path}'"), "a path begins with '/' or '?'"},
      {handler("'/a b'"), "percent-encode it"},
      {handler("'/${inptu.id}'"), "http.yaml:3:23: unknown name 'inptu' in ${inptu.id}; did you mean 'input'?"},
      {handler("'/${input.n + 1}'"), "must be names joined by dots"},
      {handler("'/${id.x}'"), "has no fields"},
      {handler("'/${id'"), "never closed"},
      {handler("{pth: /}"), "did you mean 'path'?"},
      {handler("{url: /}"), "unknown key 'url' in a handler"},
      {handler("{method: POTS}"), "did you mean 'POST'?"},
      {handler("{method: GET, body: 1}"), "a GET has no 'body'"},
      {handler("{body: {'${id}': 1}}"), "must be fixed text"},
      {service("statuses: {409: faild}"), "did you mean 'failed'?"},
      {service("statuses: {40x: failed}"), "neither a status"},
      {service("statuses: {409: ok, '409': error}"), "is repeated"},
      {service("headers: {'A B': c}"), "is not a header's name"},
      {service("headers: {A: \"b\\nC: d\"}"), "holds a line break"},
      {service("headers: {A: Bearer\u00a0b}"), "not printable ASCII"},
      {service("headers: {A: 1}"), "put it in quotes"},
      {service("headers: {A: b, a: c}"), "the header 'a' is repeated"},
      {service("headers: {Idempotency-Key: a}"), "the plugin itself sets"},
      {service("headers: {Host: '${id}'}"), "cannot depend on a saga"},
      {service("headers: {A: '${env.NO_SUCH_VARIABLE}'}"), "'NO_SUCH_VARIABLE' is not set"},
      {service("headers: {A: '${env.EMPTY}'}"), "'EMPTY' is empty"},
      {service("headers: {A: '${env.TWO_LINES}'}"), "'TWO_LINES' holds a line break"},
      {service("proxy: '${meta.proxy}'"), "cannot depend on a saga"},
      {service("ca_file: missing.pem"), "missing.pem"},
      {service("client_key: http.yaml"), "needs 'client_certificate'"},
      {service("ca_file: http.yaml"), "is not a PEM file"},
      {service("signing_secret: whsec_AAAA"), "at least 24 bytes"},
      {service("max_response_bytes: 1000000000"), "is at most"},
  };
  for (const auto& [config, expected] : refusals) {
    CAPTURE(config);
    CHECK_THAT(refusal_of(config), Contains(expected));
  }
}

TEST_CASE("a worker logs each fault of a config file on a line of its own") {
  const TemporaryFolder folder;
  write_file(folder / "http.yaml", "services:\n  a: {url: nowhere, handlers: {pay: /pay}}\n  b: {handlers: {}}\n");
  const Finished worker = run({program("skald-worker"), "--connect", "ipc://" + (folder / "none").string(), "--plugin",
                               plugin("http"), "--set", "http.config=" + (folder / "http.yaml").string()});
  CHECK(worker.status == 1);
  CHECK(std::ranges::count(worker.output, '\n') == 2);
  CHECK_THAT(worker.output, Contains("http.yaml:2:") && Contains("http.yaml:3:") && !Contains("\\n"));
}

TEST_CASE("a refusal shows nothing from the environment") {
  const Variable secret{"SECRET", "Zq7Lw2 Xv9Rt4"};
  const std::string refusal = refusal_of(
      shop_at("${env.SECRET}", "pay: '/${env.SECRET}'", "signing_secret: '${env.SECRET}', ca_file: '${env.SECRET}',"));
  CHECK(std::ranges::count(refusal, '\n') == 3);
  CHECK_THAT(refusal, !Contains("Zq7"));
}

TEST_CASE("a config file may have a byte order mark, CRLF and comments") {
  const Service service;
  const Loaded http{"\xef\xbb\xbf# Ours\r\nservices:\r\n    shop:\r\n        url: " + service.url() +
                    "  # Local\r\n\r\n        handlers:\r\n            pay: /pay/${id} \r\n"};
  CHECK(http.call("pay").status == "ok");
  CHECK(service.last().target == "/pay/order-1");
}

TEST_CASE("signatures are those of Standard Webhooks") {
  // The example that its libraries are tested with.
  const std::string key = http::signing_key("whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw").value();
  CHECK(http::signatures({key}, "msg_p5jXN8AQM9LWM0D4loKWxJek", "1614265330", R"({"test": 2432232314})") ==
        "v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE=");

  const Service receiver{{}, {"RECEIVER_SECRET=" + new_secret}};
  const auto announce = [&](const std::string& secrets) {
    const Loaded http{shop_at(receiver.url(), "announce: /verify", "signing_secret: " + secrets + ",")};
    return http.call("announce", {.input = R"({"id":"é"})", .phase = Phase::notify}).status;
  };
  CHECK(announce(new_secret) == "ok");
  CHECK(announce(old_secret + " " + new_secret) == "ok");
  CHECK(announce(old_secret) == "error");
}

TEST_CASE("a saga runs on HTTP alone: a callback, a refusal, compensations and a webhook") {
  const Service service{{}, {"RECEIVER_SECRET=" + new_secret}};
  const Variable secret{"WEBHOOK_SECRET", new_secret};
  Shop shop{shop_at(service.url(), R"(book: /status/202, unbook: /unbook, pay: /status/402,
                                      announce: {path: /verify, signing_secret: '${env.WEBHOOK_SECRET}'})"),
            R"(
saga: trip
notify: announce
steps:
  - {name: book, action: book, compensation: unbook}
  - {name: pay, action: pay, pivot: true})"};
  REQUIRE(shop.client.start({.saga = "trip", .id = "trip-1", .input = 5}));
  REQUIRE(eventually([&] { return service.requests().size() == 1; }));
  Seen booking = service.last();
  REQUIRE(shop.client.outcome(booking.headers["skald-token"], ok("seat 7")));

  REQUIRE(eventually([&] { return service.requests().size() == 4; }));
  CHECK(service.requests()[2].body ==
        fmt::format(R"({{"action_key":"{}","input":5,"result":"seat 7","cause":{{"code":"failed",)"
                    R"("message":"pay failed: shop answered 402: \"why\"","step":"pay"}}}})",
                    booking.headers["idempotency-key"]));
  Seen webhook = service.last();
  CHECK_THAT(webhook.body, Contains(R"("state":"compensated")"));
  CHECK(webhook.headers["webhook-id"] == webhook.headers["idempotency-key"]);
  CHECK_THAT(contents_of(shop.stack.folder() / "worker-1.log"), !Contains("QQQQ"));
}

TEST_CASE("hundreds of calls are in flight at once, and their connections are kept") {
  constexpr std::size_t at_once = 400;
  const Service service;
  Shop shop{shop_at(service.url(), fmt::format("meet: /gather/{}", at_once)), R"(
saga: crowd
steps:
  - {name: first, action: meet, read_only: true, retry: {attempts: 1}}
  - {name: second, action: meet, read_only: true, retry: {attempts: 1}})"};
  const std::vector<StartRequest> starts(at_once, {.saga = "crowd", .wait = patience});
  for (const Started& started : shop.client.start_all(starts)) {
    REQUIRE(started.summary.value().state == SagaState::completed);
  }
  std::set<int> connections;
  for (const Seen& seen : service.requests()) connections.insert(seen.peer);
  CHECK(connections.size() == at_once);
}
