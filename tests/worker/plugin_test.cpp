// What the author of a handler sees: data, commands, settings, loading, and a worker in a program of their own.
#include <thread>

#include <catch2/catch.hpp>
#include <skald/worker.hpp>

#include "common/limits.hpp"
#include "tests/worker/stand_in.hpp"

using namespace skald;
using namespace skald::test;
using namespace std::string_literals;
using Catch::Contains;

namespace {

struct Line {
  std::string sku;
  std::uint8_t count;
  SKALD_FIELDS(sku, count)

  bool operator==(const Line&) const = default;
};

struct Order {
  std::int64_t id;
  double total;
  bool paid;
  std::vector<Line> lines;
  std::map<int, std::string> notes;
  std::vector<std::byte> seal;
  std::optional<std::string> coupon;
  SKALD_FIELDS(id, total, paid, lines, notes, seal, coupon)

  bool operator==(const Order&) const = default;
};

template <typename T, typename Source>
void read_as(const Source& source) {
  (void)Data{encode(source), "input"}.as<T>();
}

// Runs skald-worker until it gives up, and returns what it said.
std::string refusal_of(std::vector<std::string> flags, int status = 1) {
  const StandIn orchestrator;
  WorkerProcess worker{orchestrator, std::move(flags)};
  CHECK(worker.process().wait(patience) == status);
  return worker.log();
}

}  // namespace

SKALD_PLUGIN(registry) {
  registry.handle("linked", [name = registry.setting("name")](const Command&) { return ok(name); });
}

TEST_CASE("values survive the trip through msgpack") {
  const Order order{INT64_MIN, 2.0, true, {{"tea", 2}, {"", 255}}, {{7, "ring"}}, {std::byte{0xff}}, std::nullopt};
  const std::string bytes = encode(order);
  CHECK(Data{bytes}.as<Order>() == order);
  CHECK(Value::trusted(bytes)["total"].type() == Type::floating);
  CHECK(Value::trusted(bytes)["seal"].type() == Type::binary);
  CHECK(Data{encode(UINT64_MAX)}.as<std::uint64_t>() == UINT64_MAX);
  CHECK(Data{encode(3.0)}.as<int>() == 3);
  CHECK(Data{encode(fields("sku", "tea", "count", 1, "unknown", 0))}.as<Line>() == Line{"tea", 1});
  CHECK(Data{bytes}["no"]["such"].is_nil());
}

TEST_CASE("a wrong field is an error that names it") {
  using Lines = std::map<std::string, std::vector<Line>>;
  const std::string good = encode(Line{});
  const std::string bad = encode(fields("sku", "tea", "count", "two"));
  CHECK_THROWS_WITH(read_as<Lines>(fields("lines", std::vector{Data{good}, Data{bad}})),
                    "input.lines[1].count is text; it must be an integer");
  CHECK_THROWS_WITH(read_as<Line>(fields("count", 1)), "input.sku is missing; it must be text");
  CHECK_THROWS_WITH(read_as<Line>(fields("sku", nullptr)), "input.sku is nil; it must be text");
  CHECK_THROWS_WITH(read_as<Line>(fields("sku", "", "count", 256)), Contains("count") && Contains("from 0 to 255"));
  CHECK_THROWS_WITH(read_as<Line>(fields("sku", "", "count", -1)), Contains("from 0 to 255"));
  CHECK_THROWS_WITH(read_as<int>(1.5), Contains("input is a float; it must be an integer"));
  CHECK_THROWS_WITH(read_as<Line>(5), "input is an integer; it must be a map");
  CHECK_THROWS_WITH(read_as<Line>(nullptr), "input is nil; it must be a map");
  CHECK_THROWS_WITH(read_as<Lines>(fields(1, 2)), "input's key is an integer; it must be text");
  CHECK_THROWS_WITH(Data(good, "input")["a"]["b"].as<bool>(), "input.a.b is missing; it must be true or false");
  CHECK_THROWS_WITH(Data("\x92\x01"), Contains("not msgpack"));
}

TEST_CASE("a worker runs the handlers of its plugins") {
  StandIn orchestrator;
  const WorkerProcess worker{orchestrator,
                             {"--plugin", test_plugin("plain"), "--plugin", build_folder() / "plugins/noop.so"}};

  SECTION("raw msgpack passes through, in C++ and in C") {
    const std::string odd = "\x84\x01\xca\x40\0\0\0\xc2\xd6\xff\0\0\0\x01\xa1x\xc4\x01\xff\xa1y\x90"s;
    CHECK(orchestrator.call("echo", Data{odd}).output == odd);
    CHECK(orchestrator.call("c.echo", Data{odd}).output == odd);
    const std::string largest(limits::payload_bytes - 5, 'x');
    CHECK((orchestrator.call("echo", largest).output == encode(largest)));
  }
  SECTION("noop") {
    CHECK(orchestrator.call("noop.ok", nullptr).output == encode(fields("done", true)));
    CHECK(orchestrator.call("noop.fail", nullptr).status == "failed");
    CHECK(orchestrator.call("noop.sleep", fields("ms", 1)).status == "ok");
  }
  SECTION("a handler sees the whole command") {
    const auto cause = fields("code", "failed", "message", "declined", "step", "pay");
    const auto result = fields("sku", "tea", "count", 2);
    Errand errand{"describe", encode(nullptr), Duration{9000}, "k2"};
    errand.extras = {{"saga", encode("order")},   {"id", encode("o1")},
                     {"step", encode("reserve")}, {"phase", encode("compensation")},
                     {"attempt", encode(3)},      {"action_key", encode("k1")},
                     {"result", encode(result)},  {"meta", encode(fields("trace", "t"))},
                     {"cause", encode(cause)},    {"from_the_future", encode(1)}};
    CHECK(orchestrator.await(orchestrator.submit(errand)).output ==
          encode(fields("saga", "order", "id", "o1", "step", "reserve", "handler", "describe", "key", "k2",
                        "action_key", "k1", "attempt", 3, "timeout_ms", 9000, "compensation", true, "result", result,
                        "cause", cause, "trace", "t")));
    const Value bare = Value::trusted(orchestrator.call("describe", nullptr).output);
    CHECK((bare["result"].is_nil() && bare["cause"].is_nil() && bare["trace"].is_nil()));
  }
  SECTION("an exception or a broken answer is an error") {
    const auto error_of = [&](const std::string& handler, const auto& input) {
      const Errand& errand = orchestrator.call(handler, input);
      CHECK(errand.status == "error");
      return errand.message;
    };
    CHECK(error_of("throw", "boom") == "boom");
    CHECK(error_of("throw", "\xff") == "\ufffd");
    CHECK(error_of("throw", std::string(100'000, 'x')).size() == limits::message_bytes);
    CHECK_THAT(error_of("throw", nullptr), Contains("not a std::exception"));
    CHECK(error_of("typed", std::vector{fields("sku", "tea")}) == "input[0].count is missing; it must be an integer");
    CHECK_THAT(error_of("c.mute", nullptr), Contains("without an answer"));
    CHECK_THAT(error_of("c.cut_short", nullptr), Contains("not msgpack"));
    CHECK_THAT(error_of("c.not_utf8", nullptr), Contains("not UTF-8"));
    CHECK_THAT(error_of("c.no_status", nullptr), Contains("status 99"));
    CHECK_THAT(error_of("echo", std::string(16 * limits::mib, 'x')), Contains("too large"));
  }
  SECTION("an oversize output stays ok and oversize, in a frame that fits") {
    const Errand& errand = orchestrator.call("large", limits::frame_bytes + 1);
    CHECK(errand.status == "ok");
    CHECK(errand.output.size() > limits::payload_bytes);
    CHECK(orchestrator.largest_frame < 2 * limits::payload_bytes);
  }
  SECTION("what a worker cannot use does it no harm") {
    orchestrator.call("echo", 1);
    for (const std::string& frame : {""s, "\xc1"s, "\xdd"s, "\xdd\xff\xff\xff\xff\x81"s, encode(5),
                                     encode(fields("op", "probe")), encode(fields("op", "command", "token", 5)),
                                     encode(fields("ok", true, "ref", std::vector{1, 2})), encode(fields(1, 2))}) {
      orchestrator.send_frame(frame);
    }
    Errand& stranger = orchestrator.submit({.handler = "unknown", .token = "t"});
    orchestrator.send_frame(encode(fields("op", "command", "token", "t", "handler", "unknown")));
    CHECK(orchestrator.await(stranger).message == "this worker has no handler 'unknown'");
    CHECK(orchestrator.call("echo", 2).status == "ok");
  }
}

TEST_CASE("settings come from flags or a config file") {
  const TemporaryFolder folder;
  write_file(
      folder / "skald.yaml",
      "worker:\n  set: {probe.name: a=b, probe.port: 8080, probe.ratio: 2, probe.loud: true, probe.pause: 2s}\n");
  std::vector<std::string> flags{"--set=probe.name=a=b", "--set=probe.port=8080", "--set=probe.ratio=2",
                                 "--set=probe.loud=true", "--set=probe.pause=2s"};
  if (GENERATE(false, true)) flags = {"--config", folder / "skald.yaml"};
  StandIn orchestrator;
  const WorkerProcess worker{orchestrator, flags};
  CHECK(orchestrator.call("settings", nullptr).output ==
        encode(fields("name", "a=b", "port", 8080, "ratio", 2.0, "loud", true, "pause", 2000)));
}

TEST_CASE("a wrong setting or flag stops the worker, and is named") {
  CHECK_THAT(refusal_of({"--set", "probe.prot=1"}),
             Contains("reads the setting 'probe.prot'; did you mean 'probe.port'"));
  CHECK_THAT(refusal_of({"--set", "probe.port=secret"}), Contains("'port' must be a number") && !Contains("secret"));
  CHECK_THAT(refusal_of({"--set", "probe.port=65536"}), Contains("'port'") && Contains("from 0 to 65535"));
  CHECK_THAT(refusal_of({"--set", "probe.loud=maybe"}), Contains("'loud' must be true or false"));
  CHECK_THAT(refusal_of({"--set", "probe.pause=5"}), Contains("'pause' must be a duration"));
  CHECK_THAT(refusal_of({"--set", "probe.port"}, 2), Contains("PLUGIN.NAME=VALUE"));
  CHECK_THAT(refusal_of({"--threads", "0"}, 2), Contains("--threads"));
  CHECK_THAT(refusal_of({"--connect", "nonsense"}, 2), Contains("'nonsense' is not an endpoint"));
}

TEST_CASE("a wrong plugin stops the worker, and is named") {
  const TemporaryFolder folder;
  write_file(folder / "text.so", std::string(100, 'x'));
  CHECK_THAT(refusal_of({"--plugin", folder / "gone.so"}), Contains("gone.so") && Contains("No such file"));
  CHECK_THAT(refusal_of({"--plugin", folder / "text.so"}), Contains("text.so' cannot be loaded as a shared library"));
  CHECK_THAT(refusal_of({"--plugin", test_plugin("no_entry")}), Contains("no_entry.so' has no skald_plugin_entry"));
  CHECK_THAT(refusal_of({"--plugin", test_plugin("other_abi")}),
             Contains("other_abi.so' was built for ABI version 99"));
  CHECK_THAT(refusal_of({"--plugin", test_plugin("later_host")}), Contains("later_host.so' needs a later version"));
  CHECK_THAT(refusal_of({"--plugin", test_plugin("plain"), "--plugin", test_plugin("plain")}), Contains("already has"));
  CHECK_THAT(refusal_of({"--set", "probe.unless=/"}), Contains("probe.so' did not start: the database is down"));
  CHECK_THAT(refusal_of({"--set", "probe.crash=abort"}), Contains("while loading the plugin") && Contains("SIGABRT"));
}

TEST_CASE("handlers run in a program of the user's own") {
  StandIn orchestrator;
  WorkerOptions options{.endpoints = {orchestrator.endpoint()}};

  SECTION("those of SKALD_PLUGIN, beside a plugin file") {
    options.plugins = {test_plugin("plain")};
    options.settings = {{"name", "here"}};
    Worker worker{options};
    std::thread running{&Worker::run, &worker};
    CHECK(orchestrator.call("linked", nullptr).output == encode("here"));
    CHECK(orchestrator.call("c.echo", 1).output == encode(1));
    worker.stop();
    CHECK(orchestrator.until([&] { return orchestrator.capacity_for("linked") == 0; }));
    running.join();
  }
  SECTION("those that share its state, and are destroyed at the end") {
    const auto calls = std::make_shared<std::atomic<int>>(0);
    std::optional<Later> kept;
    Worker worker{options, [&](const Registry& registry) {
                    kept = registry.later("token");
                    registry.handle("count", [calls](const Command&) { return ok(++*calls); });
                  }};
    std::thread running{&Worker::run, &worker};
    CHECK(orchestrator.call("count", nullptr).output == encode(1));
    worker.stop();
    CHECK(orchestrator.until([&] { return orchestrator.capacity_for("count") == 0; }));
    running.join();
    CHECK(*calls == 1);
    CHECK(calls.use_count() == 1);
    kept->answer(ok(std::string(limits::mib, 'x')));  // Too late, but it neither blocks nor crashes.
  }
  SECTION("a failure to start is thrown") {
    CHECK_THROWS_WITH(Worker{options}.run(), Contains("the setting 'name' is missing"));
    CHECK_THROWS_WITH(Worker(options, [](const Registry&) {}).run(), Contains("there is no handler"));
    CHECK_THROWS_AS(Worker{{.threads = 0}}, std::invalid_argument);
  }
}
