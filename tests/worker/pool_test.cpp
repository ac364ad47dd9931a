// A real skald-worker under load, beside slow and crashing handlers, and with an orchestrator that comes and goes.
#include <csignal>

#include <catch2/catch.hpp>

#include "tests/worker/stand_in.hpp"

using namespace skald;
using namespace skald::test;
using namespace std::chrono_literals;
using Catch::Contains;

namespace {

using Clock = std::chrono::steady_clock;

bool succeeded(const Errand& errand) { return errand.status == "ok"; }
bool in_flight(const Errand& errand) { return !errand.holder.empty(); }
bool released(const Errand& errand) { return errand.releases > 0; }

template <typename Input>
void submit_many(StandIn& orchestrator, int count, const std::string& handler, const Input& input,
                 Duration timeout = patience) {
  while (count-- > 0) orchestrator.submit(handler, input, timeout);
}

// Has the worker find "work" quick.
void deepen_window(StandIn& orchestrator) {
  REQUIRE(orchestrator.until([&] {
    if (!orchestrator.all_answered()) return false;
    if (orchestrator.capacity_for("work") >= 32) return true;
    submit_many(orchestrator, 100, "work", nullptr);
    return false;
  }));
}

pid_t pool_of(StandIn& orchestrator) { return Data{orchestrator.call("work", nullptr).output}.as<pid_t>(); }

bool has_ended(pid_t process) {
  const std::string status = contents_of(fmt::format("/proc/{}/status", process));
  return status.empty() || status.contains("zombie");
}

std::optional<int> exit_status(StandIn& orchestrator, WorkerProcess& worker) {
  CHECK(orchestrator.until([&] { return worker.process().wait({}).has_value(); }));
  return worker.process().wait({});
}

// A command for each of the handlers locate.1 to locate.3.
class Located {
 public:
  template <typename Input>
  Located(StandIn& orchestrator, const Input& second_input)
      : in_one_frame_{orchestrator.connections.size() == 1 && orchestrator.capacity_for("locate.1") >= 3},
        errands_{&orchestrator.submit("locate.1", nullptr), &orchestrator.submit("locate.2", second_input),
                 &orchestrator.submit("locate.3", nullptr)} {}

  [[nodiscard]] const Errand& operator[](int number) const { return *errands_.at(number - 1); }
  // The commands of one frame begin together, so those that one thread ran were in one batch.
  [[nodiscard]] bool shared_a_batch(int one, int other) const {
    return thread_of(one) == thread_of(other) && in_one_frame_;
  }

 private:
  [[nodiscard]] int thread_of(int number) const {
    const auto answer = Data{(*this)[number].output}.as<std::vector<int>>();
    REQUIRE(answer.at(0) == number);
    return answer.at(1);
  }

  bool in_one_frame_;
  std::array<const Errand*, 3> errands_;
};

// False if the worker did not find the handlers brief enough to share one.
bool part_a_shared_batch() {
  StandIn orchestrator;
  const WorkerProcess worker{orchestrator, {"--threads", "1"}};
  const auto await_all = [&] { REQUIRE(orchestrator.until([&] { return orchestrator.all_answered(); })); };
  for (int rounds = 0, shared = 0; shared < 10; ++rounds) {
    if (rounds == 500) return false;
    const Located quick{orchestrator, nullptr};
    await_all();
    shared = quick.shared_a_batch(1, 2) && quick.shared_a_batch(2, 3) ? shared + 1 : 0;
  }
  const Gate gate;
  const Located blocked{orchestrator, gate.input()};
  REQUIRE(orchestrator.until([&] { return gate.runs() == 1 && blocked[1].answered() && blocked[3].answered(); }));
  gate.open();
  await_all();
  CHECK(gate.runs() == 1);
  return blocked.shared_a_batch(1, 2) && !blocked.shared_a_batch(2, 3);
}

}  // namespace

TEST_CASE("each of many quick commands gets its own answer") {
  StandIn orchestrator;
  const WorkerProcess worker{orchestrator};
  for (int number = 0; number < 5000; ++number) orchestrator.submit("echo", number);
  REQUIRE(orchestrator.until([&] { return orchestrator.all_answered(); }));
  CHECK(orchestrator.count([](const Errand& errand) { return errand.output == errand.input; }) == 5000);
  CHECK(orchestrator.count(&Errand::had_ref) < 5000);
}

TEST_CASE("quick handlers share a deep window on one connection") {
  StandIn orchestrator;
  const WorkerProcess worker{orchestrator};
  const auto is_shared_and_deep = [](const auto& entry) {
    return entry.second.handlers.size() > 1 && entry.second.capacity >= 64;
  };
  CHECK(orchestrator.until([&] {
    if (!orchestrator.all_answered()) return false;
    for (const char* handler : {"echo", "work", "other"}) submit_many(orchestrator, 100, handler, nullptr);
    return std::ranges::any_of(orchestrator.connections, is_shared_and_deep);
  }));
}

TEST_CASE("slow commands fill their threads, leave the rest for others, and hold up no other handler") {
  StandIn orchestrator;
  const WorkerProcess worker{orchestrator, {"--threads", "3"}};
  const Gate gate;
  const Gate other_gate;
  submit_many(orchestrator, 200, "work", gate.input());
  submit_many(orchestrator, 200, "other", other_gate.input());
  REQUIRE(orchestrator.until([&] { return gate.runs() == 3 && other_gate.runs() == 3; }));

  submit_many(orchestrator, 500, "echo", 1);
  REQUIRE(orchestrator.until([&] { return orchestrator.count(succeeded) == 500; }));
  CHECK(gate.runs() == 3);
  CHECK(orchestrator.until([&] { return orchestrator.count(in_flight) == 6; }));

  const WorkerProcess second{orchestrator, {"--threads", "2"}};
  CHECK(orchestrator.until([&] { return gate.runs() == 5; }));
  gate.open();
  other_gate.open();
  CHECK(orchestrator.until([&] { return orchestrator.count(succeeded) == 900; }));
  CHECK(gate.runs() == 200);
}

TEST_CASE("a quick handler that turns slow") {
  StandIn orchestrator;
  const WorkerProcess worker{orchestrator, {"--threads", "2"}};
  deepen_window(orchestrator);
  const Gate gate;

  SECTION("hands back what it cannot begin") {
    submit_many(orchestrator, 30, "work", gate.input());
    REQUIRE(orchestrator.until([&] { return gate.runs() == 2 && orchestrator.count(in_flight) == 2; }));
    CHECK(orchestrator.capacity_for("work") == 2);
    CHECK(orchestrator.count(released) > 0);
    gate.open();
    REQUIRE(orchestrator.until([&] { return orchestrator.all_answered(); }));
    CHECK(gate.runs() == 30);
    deepen_window(orchestrator);
  }
  SECTION("on one input holds up none of its batch") {
    submit_many(orchestrator, 10, "work", nullptr);
    const Errand& slow = orchestrator.submit("work", gate.input());
    submit_many(orchestrator, 10, "work", nullptr);
    CHECK(orchestrator.until([&] { return orchestrator.count(succeeded) == orchestrator.errands.size() - 1; }));
    CHECK(!slow.answered());
  }
}

TEST_CASE("handlers that share a batch get their own answers, and part when one of them blocks") {
  CHECK(eventually(part_a_shared_batch));
}

TEST_CASE("a command that waits for a thread is kept from timing out") {
  StandIn first;
  StandIn second;
  const WorkerProcess worker{first, {"--threads", "1", "--connect", second.endpoint()}};
  const Gate gate;
  first.submit("work", gate.input());
  REQUIRE(first.until([&] { return gate.runs() == 1; }));
  Errand& waiting = second.submit("work", nullptr, 600ms);
  REQUIRE(second.until([&] { return first.serve(), waiting.extensions >= 5; }));

  SECTION("and runs in the end") {
    gate.open();
    CHECK(second.await(waiting).status == "ok");
    CHECK(!waiting.timed_out);
  }
  SECTION("unless it is no longer wanted") {
    second.rolling_back = true;
    CHECK(second.until([&] { return released(waiting); }));
  }
}

TEST_CASE("a command whose timeout has passed is not begun") {
  StandIn orchestrator;
  WorkerProcess worker{orchestrator};
  const Gate gate;
  gate.open();
  pool_of(orchestrator);

  SECTION("on arrival") {
    const Errand& errand = orchestrator.submit("work", gate.input(), 0ms);
    CHECK(orchestrator.until([&] { return released(errand); }));
  }
  SECTION("while the worker was frozen") {
    worker.process().signal(SIGSTOP);
    const auto thaw = Clock::now() + 1500ms;
    const Errand& errand = orchestrator.submit("work", gate.input(), 100ms);
    REQUIRE(orchestrator.until([&] { return Clock::now() > thaw; }));
    worker.process().signal(SIGCONT);
    CHECK(orchestrator.until([&] { return released(errand); }));
  }
  CHECK(gate.runs() == 0);
}

TEST_CASE("a handler can extend, and see that it should stop") {
  StandIn orchestrator;
  const WorkerProcess worker{orchestrator};
  const Gate gate;
  const auto extending = fields("gate", gate.path(), "extend", true);

  SECTION("at its timeout") {
    const Errand& errand = orchestrator.await(orchestrator.submit("obey", gate.input(), 200ms));
    CHECK(errand.message == "stopped");
    CHECK(errand.had_ref);
  }
  SECTION("not while it extends") {
    Errand& errand = orchestrator.submit("obey", extending, 500ms);
    REQUIRE(orchestrator.until([&] { return errand.extensions > 40 || errand.answered(); }));
    gate.open();
    CHECK(orchestrator.await(errand).status == "ok");
    CHECK(!errand.timed_out);
  }
  SECTION("when an extension is refused") {
    orchestrator.rolling_back = true;
    CHECK(orchestrator.await(orchestrator.submit("obey", extending, 1h)).message == "stopped");
  }
}

TEST_CASE("a pending command frees its thread, and is answered later") {
  StandIn orchestrator;
  const WorkerProcess worker{orchestrator, {"--threads", "1"}};
  const Gate gate;
  const Errand& errand = orchestrator.call("defer", gate.input());
  CHECK(errand.status == "pending");
  CHECK(orchestrator.until([&] { return errand.extensions == 1; }));
  const Errand& next = orchestrator.call("defer", gate.input());

  orchestrator.call("finish", next.token);
  CHECK(orchestrator.until([&] { return next.message == "declined"; }));

  orchestrator.forgetful = true;
  gate.open();
  REQUIRE(orchestrator.until([&] { return errand.outcomes >= 2; }));
  orchestrator.forgetful = false;
  REQUIRE(orchestrator.until([&] { return succeeded(errand); }));
  CHECK(errand.output == encode("at last"));
}

TEST_CASE("an orchestrator's absence repeats and loses nothing") {
  StandIn orchestrator;
  StandIn other;
  const WorkerProcess worker{orchestrator, {"--connect", other.endpoint()}};
  const Gate finishing;
  const Gate lasting;
  Errand& finished = orchestrator.submit("work", finishing.input());
  const Errand& running = orchestrator.submit("work", lasting.input());
  REQUIRE(orchestrator.until([&] { return finishing.runs() + lasting.runs() == 2; }));
  other.unavailable = true;

  SECTION("when it restarts") {
    orchestrator.go_away();
    finishing.open();
    REQUIRE(other.until([&] { return worker.log().contains("the connection is lost"); }));
    orchestrator.come_back();
    CHECK(orchestrator.until([&] { return other.serve(), succeeded(finished) && running.claimed; }));
  }
  SECTION("when it is unavailable, though most outcomes have no ref") {
    submit_many(orchestrator, 2000, "echo", 1);
    REQUIRE(orchestrator.until([&] { return orchestrator.count(succeeded) > 500; }));
    orchestrator.unavailable = true;
    finishing.open();
    REQUIRE(orchestrator.until([&] { return other.serve(), finished.outcomes > 0; }));
    orchestrator.unavailable = false;
    CHECK(orchestrator.until([&] { return orchestrator.count(succeeded) == 2001; }));
  }
  SECTION("when another takes over") {
    other.unavailable = false;
    const Errand& finished_there = other.submit({.handler = "none", .token = finished.token});
    const Errand& running_there = other.submit({.handler = "none", .token = running.token});
    orchestrator.go_away();
    finishing.open();
    CHECK(other.until([&] { return succeeded(finished_there) && running_there.claimed; }));
  }
  CHECK(finishing.runs() + lasting.runs() == 2);
}

TEST_CASE("SIGTERM drains") {
  StandIn orchestrator;
  const Gate gate;

  SECTION("running commands finish, and the others are left or handed back") {
    WorkerProcess worker{orchestrator, {"--threads", "2"}};
    const pid_t pool = pool_of(orchestrator);
    deepen_window(orchestrator);
    const std::size_t before = orchestrator.count(succeeded);
    submit_many(orchestrator, 30, "work", gate.input());
    REQUIRE(orchestrator.until([&] { return gate.runs() == 2; }));
    worker.process().signal(SIGTERM);
    ::kill(pool, SIGTERM);  // As a service manager does.
    REQUIRE(orchestrator.until([&] { return orchestrator.capacity_for("work") == 0; }));
    REQUIRE(orchestrator.until([&] { return orchestrator.count(in_flight) == 2; }));
    gate.open();
    CHECK(exit_status(orchestrator, worker) == 0);
    CHECK(orchestrator.count(succeeded) == before + 2);
    CHECK(orchestrator.count(in_flight) == 0);
    CHECK(gate.runs() == 2);
  }
  SECTION("up to a bound, or a second signal") {
    const bool twice = GENERATE(false, true);
    WorkerProcess worker{orchestrator, {"--drain-timeout", twice ? "1h" : "50ms"}};
    const Errand& obedient = orchestrator.submit("obey", gate.input(), 1h);
    if (!twice) orchestrator.submit("work", gate.input());
    REQUIRE(orchestrator.until([&] { return gate.runs() == orchestrator.errands.size(); }));
    worker.process().signal(SIGTERM);
    if (twice) CHECK(orchestrator.until([&] { return worker.process().signal(SIGINT), obedient.answered(); }));
    CHECK(exit_status(orchestrator, worker) == 0);
    CHECK(obedient.message == "stopped");
  }
  SECTION("with no orchestrator") {
    orchestrator.go_away();
    WorkerProcess worker{orchestrator};
    REQUIRE(eventually([&] { return worker.log().contains("handlers"); }));
    worker.process().signal(SIGTERM);
    CHECK(worker.process().wait(patience) == 0);
  }
}

TEST_CASE("a crash costs only the command that caused it") {
  const std::string how = GENERATE("segfault", "abort", "exit", "_exit", "kill", "overflow");
  CAPTURE(how);
  StandIn orchestrator;
  const WorkerProcess worker{orchestrator, {"--threads", "4"}};
  deepen_window(orchestrator);
  const Gate gate;
  submit_many(orchestrator, 2, "work", gate.input());
  REQUIRE(orchestrator.until([&] { return gate.runs() == 2; }));

  const int attempts = 5;
  for (int attempt = 0; attempt < attempts; ++attempt) {
    submit_many(orchestrator, 20, "work", nullptr);
    Errand& poisoned = orchestrator.submit({"work", encode(fields("crash", how)), patience, "poisoned"});
    submit_many(orchestrator, 20, "work", nullptr);
    CHECK(orchestrator.await(poisoned).status == "error");
    CHECK_THAT(poisoned.message, Contains("crashed its process"));
  }
  gate.open();
  CHECK(orchestrator.until([&] { return orchestrator.count(succeeded) == orchestrator.errands.size() - attempts; }));
  CHECK(gate.runs() == 4);  // Only the first attempt disturbed them.
}

TEST_CASE("a bystander of crashes") {
  StandIn orchestrator;
  const WorkerProcess worker{orchestrator};
  const Gate gate;
  const auto crash_pool = [&] { orchestrator.call("work", fields("crash", "abort")); };

  SECTION("is soon out of their reach") {
    Errand& bystander = orchestrator.submit("other", gate.input());
    for (std::size_t crashes = 0; crashes < 6; ++crashes) {
      REQUIRE(orchestrator.until([&] { return gate.runs() == std::min<std::size_t>(crashes + 1, 4); }));
      crash_pool();
    }
    gate.open();
    CHECK(orchestrator.await(bystander).status == "ok");
    CHECK(gate.runs() == 4);
  }
  SECTION("cannot say that it had no effect") {
    Errand& bystander = orchestrator.submit("other", fields("gate", gate.path(), "refuse", true));
    REQUIRE(orchestrator.until([&] { return gate.runs() == 1; }));
    crash_pool();
    gate.open();
    CHECK(orchestrator.await(bystander).status == "error");
  }
}

TEST_CASE("a worker whose pool cannot start again asks for nothing until it can") {
  const TemporaryFolder folder;
  StandIn orchestrator;
  const WorkerProcess worker{orchestrator, {"--set", "probe.unless=" + (folder / "down").string()}};
  const pid_t pool = pool_of(orchestrator);
  write_file(folder / "down", "");
  ::kill(pool, SIGKILL);
  REQUIRE(orchestrator.until([&] { return orchestrator.capacity_for("work") == 0; }));
  CHECK_THAT(worker.log(), Contains("the database is down"));
  std::filesystem::remove(folder / "down");
  CHECK(pool_of(orchestrator) != pool);
}

TEST_CASE("kill -9 leaves no child behind") {
  StandIn orchestrator;
  WorkerProcess worker{orchestrator};
  const pid_t pool = pool_of(orchestrator);
  REQUIRE(!has_ended(pool));
  worker.process().signal(SIGKILL);
  CHECK(eventually([&] { return has_ended(pool); }));
}
