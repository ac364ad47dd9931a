// What operators and developers do with `skald`: bulk actions, diagnosis, pictures, terminals and `skald dev`.
#include <csignal>
#include <sstream>

#include <catch2/catch.hpp>

#include "common/dealer.hpp"
#include "common/writer.hpp"
#include "tests/cli/alone.hpp"

namespace skald::test {
namespace {

using Catch::Contains;
using Catch::EndsWith;
using Catch::StartsWith;

struct Operated : Alone {
  Operated() {
    worker = stack.add_worker({"--plugin", plugin("noop")}).id();
    define(
        "{saga: jam, lock: '${id}', steps: [{name: gate, signal: open}, {name: pay, action: noop.ok, pivot: true},"
        " {name: ship, action: noop.fail}]}");
  }

  [[nodiscard]] std::string ask(const Words& arguments) const { return skald_at(stack.endpoint(), arguments); }
  [[nodiscard]] bool comes_to(const Words& arguments, const std::string& text) const {
    return eventually([&] { return ask(arguments).contains(text); });
  }
  void define(std::string_view source) const {
    REQUIRE_THAT(ask({"define", file("saga.yaml", source)}), StartsWith("0: "));
  }

  void start(std::size_t count, const std::string& prefix) const {
    std::string lines;
    for (std::size_t number = 0; number < count; ++number)
      lines += fmt::format("{{\"id\": \"{}{}\"}}\n", prefix, number);
    REQUIRE_THAT(ask({"start-all", file("sagas.jsonl", lines), "--saga", "jam"}), StartsWith("0: "));
  }

  // `script` lends it a terminal. In `command`, $SKALD is the program.
  [[nodiscard]] Words on_terminal(const std::string& keys, const std::string& command) const {
    return {"env",
            "TERM=xterm",
            "NO_COLOR=",
            "SHELL=/bin/sh",
            "SKALD=" + program("skald"),
            "SKALD_CONNECT=" + stack.endpoint(),
            "sh",
            "-c",
            "(" + keys + R"() | script -qec "$0" /dev/null)",
            command};
  }

  Stack stack;
  pid_t worker = 0;
};

TEST_CASE_METHOD(Operated, "a thousand sagas are signalled, retried and resolved by filter") {
  start(1'200, "jam-");
  start(3, "spared-");
  CHECK_THAT(ask({"cancel-all", "--yes"}), StartsWith("2: ") && Contains("say which"));
  CHECK_THAT(ask({"cancel-all", "--yes", "--saga", "jam", "--search", ""}), StartsWith("2: ") && Contains("empty"));
  CHECK_THAT(ask({"cancel-all", "--saga", "jam"}), StartsWith("2: ") && Contains("--yes"));
  CHECK_THAT(ask({"cancel-all", "--saga", "jam", "--dry-run"}),
             Contains("\njam-0\n") && Contains("would cancel 1203 sagas"));
  CHECK_THAT(ask({"signal-all", "open", "--search", "jam-", "--yes"}), EndsWith("1200 accepted, 0 refused.\n"));

  const std::string group = "stuck/failed/jam/ship/action";
  REQUIRE(comes_to({"troubles"}, " 1200  " + group));
  CHECK_THAT(ask({"doctor"}), StartsWith("1: ") && Contains("1200 stuck"));
  CHECK_THAT(ask({"cancel-all", "--group", group, "--yes"}),
             StartsWith("1: ") && Contains("no return") && Contains("1200 refused"));
  CHECK_THAT(ask({"retry-all", "--saga", "jam", "--yes", "--json"}),
             EndsWith("{\"accepted\":1200,\"refused\":0,\"left\":0}\n"));
  REQUIRE(comes_to({"troubles"}, " 1200  " + group));
  CHECK_THAT(ask({"resolve-all", "pay", "ok", "--saga", "jam", "--yes"}),
             Contains("Left out: 1203") && Contains("0 accepted"));
  CHECK_THAT(ask({"resolve-all", "ship", "ok", "--group", group, "--limit", "5", "--yes"}),
             EndsWith("\n5 accepted, 0 refused.\n"));
  CHECK_THAT(ask({"resolve-all", "ship", "ok", "--state", "stuck", "--yes"}), EndsWith("1195 accepted, 0 refused.\n"));
  CHECK_THAT(ask({"stats", "--json"}), Contains(R"("running":3,)") && Contains(R"("completed":1200)"));
}

TEST_CASE_METHOD(Operated, "a bulk action looks past a finished saga whose notification is on its way") {
  Dealer listener = Dealer::connect(stack.endpoint()).value();
  std::string hello;
  Writer handlers = MapWriter{hello}.field("op", "hello").key("handlers");
  handlers.list(1);
  handlers.write("tell");
  REQUIRE(listener.send(hello, patience));
  REQUIRE(listener.receive(patience));
  define("{saga: jam, notify: tell, steps: [{name: gate, signal: open}]}");
  start(10, "jam-");
  REQUIRE_THAT(ask({"signal", "jam-7", "open"}), StartsWith("0: "));
  REQUIRE(eventually([&] { return listener.receive().value_or("").contains("jam-7"); }));
  CHECK_THAT(ask({"cancel-all", "--saga", "jam", "--dry-run"}), Contains("would cancel 9 sagas"));
  CHECK_THAT(ask({"cancel-all", "--saga", "jam", "--dry-run", "--limit", "3"}),
             StartsWith("0: jam-9\njam-8\njam-6\n\n"));
}

TEST_CASE_METHOD(Operated, "on a terminal a bulk action asks, and acts only on what it showed") {
  start(2, "early-");
  const std::string cancel = R"("$SKALD" cancel-all --saga jam)";
  CHECK_THAT(outcome_of(on_terminal("echo n", cancel), {}), StartsWith("1: ") && Contains("nothing was changed"));

  const std::string answer = fmt::format("until [ -e '{}' ]; do sleep 0.05; done; echo y", (folder / "go").string());
  Process asking{on_terminal(answer, cancel), {folder / "screen"}};
  const bool asked = eventually([&] { return contents_of(folder / "screen").contains("cancel 2 sagas?"); });
  start(1, "late-");
  write_file(folder / "go", "");
  CHECK(asked);
  CHECK(asking.wait(patience) == 0);
  CHECK_THAT(contents_of(folder / "screen"), Contains("] 0 of 2") && Contains("2 accepted"));
  CHECK_THAT(ask({"list", "--state", "running"}), Contains("late-0") && !Contains("early"));
}

TEST_CASE_METHOD(Operated, "a terminal gets colour unless told otherwise, and lines that fit") {
  start(1, "日本語日本語日本語日本語日本語日本語日本語日本語");
  CHECK_THAT(outcome_of(on_terminal("true", R"("$SKALD" list)"), {}), Contains("\x1b[36mrunning"));
  std::istringstream screen{run(on_terminal("true", R"(stty cols 30; NO_COLOR=1 "$SKALD" list)")).output};
  CHECK_THAT(screen.str(), Contains("日本") && !Contains("\x1b"));
  for (std::string line; std::getline(screen, line);) {
    const auto wide =
        static_cast<std::size_t>(std::ranges::count_if(line, [](char byte) { return (byte & 0xf0) == 0xe0; }));
    CHECK(line.size() - wide <= 30 + 1);
  }
}

TEST_CASE_METHOD(Operated, "start-all names bad lines, and starts nothing twice when run again") {
  const std::string good = "\xef\xbb\xbf{\"input\": 1}\r\n\r\n// the same twice is two sagas\n{\"input\": 1}\n";
  const std::string lines = file("a.jsonl", good + "{\"inptu\": 2}\n{oops\n[1]\n{\"saga\": \"none\"}\n{\"input\": 3}");
  const Words start_all{"start-all", lines, "--saga", "jam", "--id-prefix", "a-"};
  CHECK_THAT(ask({"start-all", lines, "--saga", "jam"}), Contains(":1: no id") && Contains("0 started, "));
  CHECK_THAT(ask(start_all), StartsWith("1: ") && Contains(":5: unknown key 'inptu'; did you mean 'input'?") &&
                                 Contains("a.jsonl:6: ") && Contains("a.jsonl:7: ") && Contains("a.jsonl:8: ") &&
                                 EndsWith("3 started, 0 started earlier, 4 refused.\n"));
  write_file(lines, good + "{\"input\": 3}\n{\"input\": 2}\n");
  CHECK(ask(start_all) == "0: 1 started, 3 started earlier, 0 refused.\n");
  CHECK_THAT(ask({"start-all", folder / "absent"}), StartsWith("1: skald: cannot read"));
  CHECK_THAT(ask({"start-all", folder.path()}), StartsWith("1: skald: cannot read"));
  CHECK_THAT(ask({"start-all", "/dev/zero"}), StartsWith("1: skald: line 1 is over the limit"));
}

TEST_CASE_METHOD(Operated, "the views and the doctor show what is missing") {
  CHECK_THAT(ask({"doctor"}), StartsWith("0: ") && Contains("every handler is offered, by 1 worker"));
  define("{saga: lonely, steps: [{name: a, action: no.body, read_only: true}]}");
  start(1, "locked-");
  CHECK_THAT(ask({"doctor", "--json"}),
             StartsWith("1: ") && Contains(R"("failed","message":"no worker offers no.body")"));
  CHECK_THAT(ask({"start", "lonely"}), StartsWith("0: "));
  CHECK_THAT(ask({"workers"}),
             Contains(fmt::format(":{} ", worker)) && Contains("no worker offers it") && Contains("locked-0"));
  CHECK_THAT(ask({"definitions"}), Contains("\nlonely        1      1  no.body\n"));
  CHECK(ask({"definition", "lonely", "1"}) == "0: " + contents_of(folder / "saga.yaml"));
  CHECK_THAT(ask({"health"}), StartsWith("0: serving     yes\n"));
}

TEST_CASE_METHOD(Alone, "the doctor checks a Redis that no orchestrator would take") {
  const std::string url = "unix://" + (folder / "redis").string();
  CHECK_THAT(skald({"doctor", "--redis", url}), StartsWith("1: failed"));
  const Process redis{{"redis-server", "--port", "0", "--unixsocket", folder / "redis", "--dir", folder.path()},
                      {folder / "log"}};
  CHECK(eventually([&] { return skald({"doctor", "--redis", url}).contains("set 'appendonly yes'"); }));
  CHECK_THAT(
      outcome_of({program("skald"), "doctor", "--redis", "env", "--durability", "relaxed"}, {"SKALD_REDIS=" + url}),
      StartsWith("0: ") && Contains("no maxmemory"));
}

TEST_CASE_METHOD(Alone, "a graph shows where each failure leads, and names stay text") {
  const std::string saga = file("a.yaml", R"(
    saga: a
    steps:
      - {name: hold, action: h, compensation: free, when: '${input.a == "<b>\\N&lt;"}'}
      - {name: look, action: l, read_only: true}
      - {name: pay, action: p, pivot: true}
      - {name: ship, action: s})");
  CHECK_THAT(skald({"graph", saga}), Contains("step1 -.->|fails| undo0\n") && Contains("step2 -.->|fails| undo0\n") &&
                                         Contains("undo0 -.-> compensated\n") &&
                                         Contains("step3 -.->|fails| stuck\n") && !Contains("step3 -.->|fails| undo") &&
                                         Contains("#34;#60;b#62;"));
  CHECK_THAT(skald({"graph", saga, "--format", "dot"}), Contains(R"(\"<b>\\\\N&amp;lt;\")"));
  write_file(
      saga,
      "{saga: a, steps: [{name: a, action: a, compensation: b}, {name: c, action: c, read_only: true, after: []}]}");
  CHECK_THAT(skald({"graph", saga}), Contains("step1 -.->|fails| rollback\n") && Contains("rollback -.-> undo0\n"));
}

TEST_CASE_METHOD(Alone, "completion offers the declared commands, flags and choices") {
  const auto offered = [&](const std::string& words) {
    const std::string script =
        R"(source <("$0" completion bash); COMP_WORDS=(skald $1); COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
      _skald skald "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; echo "${COMPREPLY[*]}")";
    return run({"bash", "-c", script, program("skald"), words}).output;
  };
  CHECK(offered("--json ret") == "retry retry-all\n");
  CHECK(offered("retry-all --dr") == "--dry-run\n");
  CHECK(offered("list --state comp") == "compensating completed compensated\n");
  CHECK_THAT(skald({"completion", "zsh"}), Contains(":FORMAT:(mermaid dot)"));
  CHECK_THAT(skald({"completion", "fish"}), Contains("-a 'mermaid dot' -l format"));
}

TEST_CASE_METHOD(Alone, "dev follows definitions and plugins as they are saved, and stops cleanly") {
  const std::string endpoint = "ipc://" + (folder / "socket").string();
  const std::string saga = file("a.yaml", "{saga: a, steps: [{name: a, action: noop.ok, read_only: true}]}");
  fs::copy(plugin("noop"), folder / "noop.so");
  Process dev{
      {program("skald"), "dev", folder.path(), "--plugin", folder / "noop.so", "--data", folder / "data", "--listen",
       endpoint, "--http", std::to_string(free_port()), "--run", "echo \"own $SKALD_CONNECT\"; sleep 600"},
      {folder / "told", {"SKALD_REDIS=unix://" + (folder / "none").string()}}};
  const auto tells = [&](const std::string& text) {
    return eventually([&] { return contents_of(folder / "told").contains(text); });
  };
  REQUIRE(tells("Ctrl-C"));
  CHECK(tells("the dashboard is at http://127.0.0.1:"));
  CHECK(tells("| own " + endpoint));

  write_file(saga, "{saga: a, steps: [{name: a, actoin: noop.ok}]}");
  CHECK((tells("a.yaml:1:") && tells("version 1 of a is still serving")));
  CHECK_THAT(skald_at(endpoint, {"start", "a", "--id", "one", "--wait"}), StartsWith("0: "));
  CHECK(tells("a one is completed"));
  fs::rename(file(".swap", "{saga: a, steps: [{name: a, action: noop.fail, read_only: true}]}"), saga);
  CHECK(tells("a is at version 2"));
  fs::copy(saga, folder / "b.yaml");
  CHECK(tells("is also in"));

  fs::copy(plugin("noop"), folder / "built");
  fs::rename(folder / "built", folder / "noop.so");
  CHECK(tells("the workers start again"));
  CHECK_THAT(skald_at(endpoint, {"start", "a", "--wait"}), StartsWith("4: "));

  dev.signal(SIGINT);
  CHECK(dev.wait(patience) == 0);
  CHECK(eventually([&] { return processes() == 0; }));
}

}  // namespace
}  // namespace skald::test
