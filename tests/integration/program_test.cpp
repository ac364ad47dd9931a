// skald-orchestrator as a program: its flags, its private Redis and its log.
#include <csignal>
#include <sstream>

#include <catch2/catch.hpp>

#include "common/json.hpp"
#include "tests/integration/servers.hpp"

namespace skald::test {
namespace {

namespace fs = std::filesystem;
using Catch::Contains;

bool is_running(pid_t process) {
  const std::string status = contents_of(fmt::format("/proc/{}/status", process));
  return !status.empty() && !status.contains("zombie");
}

TEST_CASE("the private Redis never outlives its orchestrator, and keeps its sagas") {
  Orchestrator orchestrator;
  for (const int signal : {SIGTERM, SIGINT, SIGKILL}) {
    Socket client = orchestrator.connect();
    client.send("start saga=patient id=a wait=true");
    CHECK(client.ask("status id=a")["state"] == "running");
    const pid_t redis = orchestrator.private_redis();
    REQUIRE(is_running(redis));

    orchestrator.process().signal(signal);
    const std::optional<int> status = orchestrator.process().wait(patience);
    if (signal != SIGKILL) {
      CHECK(status == 0);
      CHECK_FALSE(is_running(redis));
      CHECK(client.receive().verdict() == "unavailable");
    }
    CHECK(eventually([&] { return !is_running(redis); }));
    orchestrator.kill_and_restart();
    CHECK(orchestrator.ask("start saga=patient id=a")["existing"] == "true");
  }
}

TEST_CASE("a data folder may have a long and awkward path, is private, and serves one orchestrator") {
  const TemporaryFolder folder;
  const fs::path data = folder / "it's \"here\" --port 1" / std::string(200, 'd');
  Orchestrator orchestrator{{"--data", data}};
  CHECK(orchestrator.ask("start saga=patient id=a")["state"] == "running");
  CHECK(fs::status(data).permissions() == fs::perms::owner_all);

  const Finished second = refusal_of({"--data", data});
  CHECK(second.status == 1);
  CHECK_THAT(second.output, Contains("in use by another orchestrator"));
  CHECK_THAT(refusal_of({"--listen", orchestrator.endpoint()}).output, Contains("another program listens"));
  CHECK(orchestrator.ask("signal id=a name=go")["state"] == "completed");
}

TEST_CASE("a private Redis that cannot start is reported with its cause") {
  const TemporaryFolder folder;
  write_file(folder / "file", "");
  CHECK_THAT(refusal_of({"--data", folder / "file"}).output, Contains("cannot use the data folder"));
  write_file(folder / "appendonly.aof", "damaged");
  const Finished damaged = refusal_of({"--data", folder.path()});
  CHECK(damaged.status == 1);
  CHECK_THAT(damaged.output, Contains("the private Redis did not start") && Contains("redis.log"));
}

TEST_CASE("a wrong flag is refused by name") {
  const TemporaryFolder folder;
  write_file(folder / "precious", "kept");
  const std::vector<std::pair<Words, std::string>> cases{
      {{"--retension", "1h"}, "--retension"},
      {{"--retention", "24"}, "not a duration"},
      {{"--durability", "fsink"}, "fsync"},
      {{"--durability", "replicated"}, "needs --redis"},
      {{"--namespace", "a}b"}, "--namespace"},
      {{"--max-memory", "1KB"}, "--max-memory"},
      {{"--redis", "localhost"}, "redis://"},
      {{"--listen", "7400"}, "not an endpoint"},
      {{"--listen", "tcp://127.0.0.1:70000"}, "not an endpoint"},
      {{"--listen", "ipc://" + (folder / "precious").string()}, "not a socket"},
      {{"--concurrency", "mail.send"}, "HANDLER="},
      {{"--concurrency", "mail.send=0"}, "1 or more"},
      {{"--rate", "mail.send=5"}, "COUNT/DURATION"},
      {{"--rate", "mail.send=5/0s"}, "zero"},
      {{"--breaker", "mail.send=1/10s"}, "2 or more"},
  };
  for (const auto& [flags, cause] : cases) {
    const Finished refusal = refusal_of(flags);
    CHECK_THAT(refusal.output, Contains(cause));
    CHECK(refusal.status == 2);
  }
  CHECK(contents_of(folder / "precious") == "kept");
}

// The missing definition ends the program before it listens, should the address ever be let through.
TEST_CASE("an address that others could reach needs --insecure") {
  const TemporaryFolder folder;
  const std::string address = GENERATE("tcp://0.0.0.0:7400", "tcp://*:7400", "tcp://[::]:7400", "tcp://eth0:7400");
  const Words flags{"--listen", address, "--sagas", folder / "missing.yaml"};
  CHECK_THAT(refusal_of(flags).output, Contains("add --insecure"));
  CHECK_THAT(refusal_of(flags, {"SKALD_INSECURE=true"}).output, Contains("missing.yaml") && !Contains("--insecure"));
}

TEST_CASE("every fault in --sagas is reported, with its file and line, before anything starts") {
  const TemporaryFolder folder, empty;
  write_file(folder / "a.yaml", "saga: a\nsteps:\n  - {name: x, signal: go, timout: 1s}\n");
  write_file(folder / "b.yml", "saga: b\nsteps: [{name: x, signal: go}]\n");
  write_file(folder / "c.JSON", R"({"saga": "b", "steps": [{"name": "x", "signal": "go"}]})");
  write_file(folder / "notes.txt", "not a definition");
  const Finished refusal = refusal_of(
      {"--sagas", folder.path(), "--sagas", empty.path(), "--sagas", folder / "gone.yaml", "--data", empty / "data"});
  CHECK(refusal.status == 1);
  CHECK_THAT(refusal.output, Contains("a.yaml:3:") && Contains("did you mean 'timeout'") &&
                                 Contains("c.JSON: the saga 'b' is also in") && Contains("has no .yaml") &&
                                 Contains("gone.yaml") && !Contains("notes.txt"));
  CHECK_FALSE(fs::exists(empty / "data"));
}

TEST_CASE("a file in --sagas makes a new version only when its content changes") {
  const TemporaryFolder folder;
  write_file(folder / "a.yaml", "saga: a\nsteps: [{name: x, signal: go}]\n");
  Orchestrator orchestrator{{"--sagas", folder.path()}};
  const auto version_with = [&](std::string_view source) {
    orchestrator.ask("start saga=a");
    write_file(folder / "a.yaml", source);
    orchestrator.kill_and_restart();
    return orchestrator.ask("start saga=a")["version"];
  };
  CHECK(version_with("\xef\xbb\xbf# Saved again\r\nsaga: a\r\nsteps:\r\n  - signal: go\r\n    name: x\r\n") == "1");
  CHECK(version_with("saga: a\nsteps: [{name: x, signal: stop}]\n") == "2");
}

TEST_CASE("flags come from variables and a config file too, and the start-up line tells the result") {
  const TemporaryFolder folder;
  const std::string endpoint = fmt::format("tcp://127.0.0.1:{}", free_port());
  write_file(folder / "skald.yaml",
             fmt::format("orchestrator:\n  listen: {}\n  data: {}\n  namespace: from-file\n  sagas: [{}]\n"
                         "  concurrency: {{stock.reserve: 1}}\n",
                         endpoint, (folder / "data").string(), (source_folder() / "tests/integration/sagas").string()));
  const Process process{{program("skald-orchestrator"), "--config", folder / "skald.yaml"},
                        {folder / "log", {"SKALD_NAMESPACE=from-variable"}}};
  REQUIRE(eventually([&] { return contents_of(folder / "log").contains("listening"); }));
  CHECK_THAT(contents_of(folder / "log"), Contains("listening on " + endpoint) && Contains("namespace from-variable") &&
                                              Contains((folder / "data").string()) && Contains("durability fsync"));
  Socket worker{endpoint};
  CHECK(worker.ask(hello())["orchestrators.0"] == endpoint);
  worker.ask("start saga=order id=a");
  worker.ask("start saga=order id=b");
  CHECK(worker.ask("status id=b")["steps.0.attempts"] == "0");
  CHECK(worker.ask("status id=a")["steps.0.attempts"] == "1");

  CHECK_THAT(refusal_of({"--listen", endpoint}).output, Contains("cannot listen on") && Contains("in use"));
  CHECK_THAT(refusal_of({}, {"SKALD_RETENTION=soon"}).output, Contains("SKALD_RETENTION") && Contains("'soon'"));
}

std::string log_of_a_troubled_saga(const std::string& format) {
  Orchestrator orchestrator{{"--log-level", "debug", "--log-format", format}};
  Socket worker = orchestrator.connect();
  worker.greet();
  const std::string_view id = "a\"b\\\nforged \x1b[2J";
  worker.ask(Message{R"(start saga=order input=payload meta={"card": "payload"})"}.with("id", id));
  worker.answer(worker.receive(), "status=error message=payload");
  worker.answer(worker.receive(), "status=ok output=payload");
  worker.answer(worker.receive(), "status=failed message=payload");
  worker.answer(worker.receive(), "status=failed message=payload");
  const Message resolve = "resolve step=reserve status=ok output=payload reason=payload";
  CHECK(worker.ask(Message{resolve}.with("id", id))["state"] == "compensated");
  CHECK_THAT(orchestrator.log(), !Contains("payload") && !Contains("\x1b") && !Contains("\nforged"));
  return orchestrator.log();
}

TEST_CASE("a text log carries the saga's id, escaped, and no payload") {
  CHECK_THAT(log_of_a_troubled_saga("text"),
             Contains(R"(saga order is stuck (failed at step reserve) id="a\"b\\\\nforged \\u001b[2J")"));
}

TEST_CASE("a JSON log has an object a line, with the saga's id and no payload") {
  std::istringstream lines{log_of_a_troubled_saga("json")};
  std::string about_the_saga;
  for (std::string line; std::getline(lines, line);) {
    const Message entry{Value::trusted(from_json(line, "the line").value())};
    CHECK((entry.at("time").text() && entry.at("level").text() && entry.at("message").text()));
    if (entry["id"] == R"(a"b\\nforged \u001b[2J)") about_the_saga += entry["level"] + ' ' + entry["message"] + '\n';
  }
  CHECK_THAT(about_the_saga, Contains("debug saga order has started") && Contains("warning saga order is stuck") &&
                                 Contains("info accepted a resolve"));
}

}  // namespace
}  // namespace skald::test
