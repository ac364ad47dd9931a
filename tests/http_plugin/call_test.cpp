// What a service receives for a command, and what its response comes to.
#include <catch2/catch.hpp>
#include <rapidcheck.h>

#include "common/json.hpp"
#include "tests/http_plugin/rig.hpp"

using namespace skald;
using namespace skald::test;
using Catch::Contains;

namespace {

template <typename T>
std::string json_of(const T& value) {
  return to_json(Value::trusted(encode(value))).value();
}

Given with_code(int code, Phase phase = Phase::action) { return {.input = std::to_string(code), .phase = phase}; }

}  // namespace

TEST_CASE("an action sends its input exactly, and gets the body as its output") {
  const Service service;
  const Loaded http{shop_at(service.url() + "/v1/", "pay: /charges")};
  const std::string input = R"({"big":18446744073709551615,"whole":2.0,"text":"é\n","seal":{"$binary":"AP8="}})";
  const Answer answer = http.call("pay", {.input = input, .attempt = 3, .timeout = Duration{20'000}});
  CHECK(answer.status == "ok");
  CHECK(answer.output == input);

  Seen seen = service.last();
  CHECK(seen.method + " " + seen.target == "POST /v1/charges");
  CHECK(seen.body == input);
  for (const char* name : {"host", "content-length", "user-agent"}) CHECK(seen.headers.erase(name) == 1);
  CHECK(seen.headers == decltype(seen.headers){{"accept", "application/json"},
                                               {"accept-encoding", "gzip"},
                                               {"content-type", "application/json"},
                                               {"idempotency-key", "key-1"},
                                               {"skald-attempt", "3"},
                                               {"skald-id", "order-1"},
                                               {"skald-phase", "action"},
                                               {"skald-saga", "order"},
                                               {"skald-step", "pay"},
                                               {"skald-timeout-ms", "20000"},
                                               {"skald-token", "token.order-1"}});
  const std::string large = json_of(std::string(2 * limits::mib, 'x'));
  CHECK((http.call("pay", {.input = large}).output == large));
}

TEST_CASE("a compensation gets the action's key, its result and the cause") {
  const Service service;
  const Loaded http{shop_at(service.url(), "refund: /refunds, remove: {method: DELETE, path: '/c/${result.id}'}")};
  Given given{.input = "7", .result = R"({"id":9})", .cause = R"({"code":"failed"})", .phase = Phase::compensation};
  CHECK(http.call("refund", given).status == "ok");
  CHECK(service.last().body == R"({"action_key":"key-0","input":7,"result":{"id":9},"cause":{"code":"failed"}})");
  CHECK(service.last().headers["skald-action-key"] == "key-0");

  CHECK(http.call("remove", given).status == "ok");
  CHECK(service.last().method + " " + service.last().target + service.last().body == "DELETE /c/9");

  given.result = "";
  CHECK(http.call("refund", given).status == "ok");
  CHECK_THAT(service.last().body, Contains(R"("result":null)"));
  CHECK(http.call("remove", given).status == "error");
  CHECK_THAT(http.call("remove", given).message, Contains("the action's output is not known"));
}

TEST_CASE("a handler may shape its request") {
  const Service service;
  const Variable token{"SHOP_TOKEN", "sesame\n"};
  const Loaded http{shop_at(service.url(), R"(
      put: {method: PUT, headers: {x-tenant: '${meta.tenant}', Accept: text/plain},
            body: {n: '${input.n}', all: [1, '${input}', '${result.id}'], note: '$5 $${id} ${ id }/${input.n}'}},
      get: {method: GET, path: '?q=${input.n}'})",
                            "headers: {Authorization: 'Bearer ${env.SHOP_TOKEN}', X-Tenant: none},")};
  const Given given{.input = R"({"n":-4})", .meta = R"({"tenant":"a b"})"};
  CHECK(http.call("put", given).output == R"({"n":-4,"all":[1,{"n":-4},null],"note":"$5 ${id} order-1/-4"})");
  Seen seen = service.last();
  CHECK(seen.method == "PUT");
  CHECK(seen.headers["authorization"] == "Bearer sesame");
  CHECK(seen.headers["x-tenant"] == "a%20b");
  CHECK(seen.headers["accept"] == "text/plain");

  CHECK(http.call("get", given).status == "ok");
  seen = service.last();
  CHECK(seen.method + " " + seen.target + seen.body == "GET /?q=-4");
  CHECK(seen.headers["x-tenant"] == "none");
  CHECK(!seen.headers.contains("content-type"));

  CHECK(http.call("get").message == "shop was not called: ${input.n} is missing");
  CHECK(http.call("get").status == "failed");
  CHECK(http.call("get", {.attempt = 2}).status == "error");
  CHECK_THAT(http.call("get", {.input = R"({"n":[]})"}).message, Contains("is a list; it must be text"));
  CHECK(service.requests().size() == 2);
}

TEST_CASE("only a valid trace context is passed on") {
  const Service service;
  const Loaded http{shop_at(service.url(), "pay: /")};
  const auto sent = [&](const std::string& parent, const std::string& state) {
    CHECK(http.call("pay", {.meta = json_of(fields("traceparent", parent, "tracestate", state))}).status == "ok");
    auto headers = service.last().headers;
    return headers["traceparent"] + " " + headers["tracestate"];
  };
  const std::string ids = "-0123456789abcdef0123456789abcdef-0123456789abcdef-01";
  CHECK(sent("00" + ids, "a=1,b=2") == "00" + ids + " a=1,b=2");
  CHECK(sent("00" + ids, "a=1\r\nAdded: 1") == "00" + ids + " ");
  CHECK(sent("01" + ids + "-more", "") == "01" + ids + " ");
  for (const std::string& wrong : {"00" + ids + "\r\nAdded: 1", "ff" + ids, "0G" + ids, std::string{"00-1"},
                                   "00-" + std::string(32, '0') + "-0123456789abcdef-01"}) {
    CHECK(sent(wrong, "a=1") == " ");
  }
}

TEST_CASE("a saga's data stays within its segment, parameter or header") {
  const Service service;
  const Loaded http{shop_at(service.url(), R"(
      path: {path: '/orders/${id}/pay', headers: {X-Note: '${id}'}}, input: '/orders/${input}',
      query: {path: '/orders?id=${id}', headers: {X-Note: '${id}'}})")};
  for (const char* id : {"", ".", "..", "../admin", "a/b", "a\\b", "a\r\nAdded: 1"}) {
    CHECK_THAT(http.call("input", {.input = json_of(std::string{id})}).message, Contains("cannot stand in a path"));
  }
  CHECK_THAT(http.call("query", {.id = std::string(3000, 'x')}).message, Contains("the limit in a path or header"));
  CHECK(service.requests().empty());

  CHECK(http.call("path", {.id = "%2e%2e?a=@b#;é"}).status == "ok");
  CHECK(service.last().target == "/orders/%252e%252e%3Fa%3D%40b%23%3B%C3%A9/pay");
  const Seen usual = service.last();

  const auto piece = rc::gen::element<std::string>("/", "\\", ".", "..", "\r\n", "Added: 1", "?", "&", "#", "@", "%2f",
                                                   " ", "a", "é", std::string(1, '\0'));
  CHECK(rc::check([&] {
    std::string id;
    for (const auto& part : *rc::gen::container<Words>(*rc::gen::inRange(1, 6), piece)) id += part;
    const bool in_path = *rc::gen::arbitrary<bool>();
    const Answer answer = http.call(in_path ? "path" : "query", {.id = id});
    if (in_path && answer.status == "failed") return;
    RC_ASSERT(answer.status == "ok");
    Seen seen = service.last();
    const std::string encoded = seen.headers["x-note"];
    RC_ASSERT(encoded.find_first_of("/\\?&#@: ") == std::string::npos);
    RC_ASSERT(seen.target == (in_path ? "/orders/" + encoded + "/pay" : "/orders?id=" + encoded));
    RC_ASSERT(seen.headers.size() == usual.headers.size());
    RC_ASSERT(seen.headers["host"] == usual.headers.at("host"));
  }));
}

TEST_CASE("by default only a certain refusal is failed") {
  const Service service;
  const Loaded http{shop_at(service.url(), "pay: '/status/${input}'")};
  for (int code = 200; code < 600; ++code) {
    CAPTURE(code);
    const char* expected = code == 202                  ? "pending"
                           : code < 300                 ? "ok"
                           : code == 402 || code == 422 ? "failed"
                                                        : "error";
    CHECK(http.call("pay", with_code(code)).status == expected);
    CHECK(http.call("pay", with_code(code, Phase::notify)).status == (code < 300 ? "ok" : "error"));
  }
  CHECK(service.requests().size() == 800);  // So no redirect was followed.
  CHECK(http.call("pay", with_code(422)).message == R"(shop answered 422: "why")");
  CHECK(http.call("pay", with_code(307)).message == "shop answered 307; redirects are not followed");
}

TEST_CASE("422 is no certain refusal of a request that changes between attempts") {
  const Service service;
  const Loaded http{shop_at(service.url(), R"(
      path: '/status/${input}?callback=${token}',
      body: {path: '/status/${input}', body: {callbacks: ['https://us/${ token }']}},
      steady: {path: '/status/${input}', body: {key: '${key}', text: '$${token}'}},
      known: {path: '/status/${input}', body: '${token}', statuses: {422: failed}})")};
  for (const char* handler : {"path", "body"}) {
    CHECK(http.call(handler, with_code(422)).status == "error");
    CHECK(http.call(handler, with_code(402)).status == "failed");
  }
  for (const char* handler : {"steady", "known"}) CHECK(http.call(handler, with_code(422)).status == "failed");
}

TEST_CASE("a handler's statuses are laid over its service's") {
  const Service service;
  const Loaded http{shop_at(service.url(), R"(
      shared: '/status/${input}',
      own: {path: '/status/${input}', statuses: {4XX: error, '404': ok}})",
                            "statuses: {409: failed, 202: ok},")};
  CHECK(http.call("shared", with_code(409)).status == "failed");
  CHECK(http.call("shared", with_code(422)).status == "failed");
  CHECK(http.call("own", with_code(409)).status == "error");
  CHECK(http.call("own", with_code(422)).status == "error");
  CHECK(http.call("own", with_code(404)).status == "ok");
  CHECK(http.call("own", with_code(202)).output == R"("why")");
}

TEST_CASE("a 2xx took effect whatever its body, and no more of it is read than the limit") {
  const Service service;
  const Loaded http{shop_at(service.url(), R"(say: /say/200, cut: /cut/200, endless: '/endless/${input}',
      gzip: {path: '/gzip/${input}', max_response_bytes: 1000})")};
  const auto output = [&](const char* handler, const auto& input) {
    const Answer answer = http.call(handler, {.input = json_of(input)});
    CHECK(answer.status == "ok");
    return answer.output;
  };
  CHECK(output("say", " \r\n").empty());
  CHECK(output("say", "\xef\xbb\xbf[1]\r\n") == "[1]");
  CHECK_THAT(output("say", "<html>"), Contains(R"({"unusable_response":"the body is not JSON)"));
  CHECK_THAT(output("say", std::string(100'000, '[')), Contains("too deep"));
  CHECK_THAT(output("cut", 0), Contains("unusable_response"));
  CHECK_THAT(output("endless", "body"), Contains("the body is over the limit of 4194304 bytes"));
  CHECK_THAT(output("endless", "headers"), Contains("the headers are over the limit"));
  CHECK(output("gzip", 1000).size() == 1000);
  CHECK_THAT(output("gzip", 1001), Contains("over the limit of 1000 bytes"));
  CHECK_THAT(output("gzip", 20'000'000), Contains("over the limit of 1000 bytes"));
  CHECK(output("say", "1") == "1");
}

TEST_CASE("no answer is an error") {
  const Service service;
  const Loaded http{shop_at(service.url(), "silent: /silent, interim: /silent/100, drop: /drop/422, warm: /",
                            "statuses: {4xx: failed, 5xx: failed},")};
  for (const char* handler : {"silent", "interim"}) {
    CHECK(http.call("warm").status == "ok");  // Its status must not linger.
    const Answer answer = http.call(handler, {.timeout = Duration{200}});
    CHECK(answer.status == "error");
    CHECK_THAT(answer.message, Contains("shop did not answer") && Contains("timed out"));
  }
  CHECK(http.call("silent", {.stopping = true}).message == "shop did not answer: the call was stopped");
  CHECK(http.call("drop").status == "error");
  CHECK(http.call("drop").status == "failed");

  // On a kept connection, libcurl repeats the request by itself.
  const Answer repeated = http.call("drop", {.key = "key-2"});
  CHECK(repeated.status == "error");
  CHECK_THAT(repeated.message, Contains("the first request may have taken effect"));

  const Loaded nowhere{shop_at(fmt::format("http://127.0.0.1:{}", free_port()), "pay: /")};
  CHECK(nowhere.call("pay").status == "error");
}

TEST_CASE("a message holds no secret, even one that the service repeats in part") {
  const Service service;
  const Variable token{"SHOP_TOKEN", "sk_Zq7Lw2Xv9Rt4/Hn6Bc1Md8Pf3"};
  const Variable url{"SHOP_URL", service.url() + "/tattle/422/Ky5Gs0Vj2Ue"};
  const Loaded http{shop_at("${env.SHOP_URL}", "pay: {}", "headers: {Authorization: 'Bearer ${env.SHOP_TOKEN}'},")};
  const Answer answer = http.call("pay");
  CHECK(answer.status == "failed");
  CHECK_THAT(answer.message, Contains("Bearer ***") && !Contains("Zq7") && !Contains("Pf3") && !Contains("Ky5"));

  const Loaded echo{shop_at(service.url(), "refuse: /say/422, deny: /say/401, accept: /say/200",
                            "headers: {X-Key: '${env.SHOP_TOKEN}'},")};
  CHECK(echo.call("deny", {.input = json_of("sk_****8Pf3")}).message == "shop answered 401; check the credentials");
  CHECK(echo.call("refuse", {.input = json_of("a\n\x1b[2J")}).message == R"(shop answered 422: a\n\u001b[2J)");
  const std::string at_the_cut = std::string(507, '-') + "sk_Zq7Lw2Xv9Rt4" + std::string(5000, '-');
  CHECK_THAT(echo.call("refuse", {.input = json_of(at_the_cut)}).message, Catch::EndsWith("-***..."));
  CHECK_THAT(echo.call("accept", {.input = json_of("\"sk_Zq7Lw2Xv9Rt4")}).output, !Contains("Zq7"));
}

TEST_CASE("a proxy is used only if the config file names it") {
  const Service service, proxy;
  const Variable http_proxy{"http_proxy", proxy.url()}, all_proxy{"ALL_PROXY", proxy.url()}, no_proxy{"no_proxy", ""};
  CHECK(Loaded{shop_at(service.url(), "pay: /pay")}.call("pay").status == "ok");
  CHECK(proxy.requests().empty());

  const Variable bypass{"no_proxy", "*"};
  CHECK(Loaded{shop_at(service.url(), "pay: /pay", "proxy: '${env.http_proxy}',")}.call("pay").status == "ok");
  CHECK(proxy.last().target == service.url() + "/pay");
  CHECK(service.requests().size() == 1);
}

TEST_CASE("TLS verifies both ends, and its connection is kept") {
  const TemporaryFolder folder;
  const std::string server = folder / "server.pem", client = folder / "client.pem", other = folder / "other.pem";
  make_certificate(server, "127.0.0.1");
  make_certificate(client, "127.0.0.1");
  make_certificate(other, "127.0.0.2");
  const auto call = [](const Service& service, const std::string& more) {
    return Loaded{shop_at(service.url(), "pay: /", more)}.call("pay");
  };

  const Service service{{server}};
  CHECK_THAT(call(service, "").message, Contains("certificate problem"));
  CHECK_THAT(call(service, "ca_file: " + client + ",").message, Contains("certificate problem"));
  CHECK_THAT(call(Service{{other}}, "ca_file: " + other + ",").message, Contains("subject name"));
  CHECK(service.requests().empty());

  const std::string beside_config = "../" + folder.path().filename().string() + "/server.pem";
  const Loaded http{shop_at(service.url(), "pay: /pay, refund: /refund", "ca_file: " + beside_config + ",")};
  for (const char* handler : {"pay", "refund", "pay"}) CHECK(http.call(handler).status == "ok");
  for (const Seen& seen : service.requests()) CHECK(seen.peer == service.last().peer);

  const Service mutual{{server, client}};
  const std::string trusting = "ca_file: " + server + ",";
  CHECK(call(mutual, trusting).status == "error");
  CHECK(call(mutual, fmt::format("{0} client_certificate: {1}, client_key: {1}.key,", trusting, client)).status ==
        "ok");
}
