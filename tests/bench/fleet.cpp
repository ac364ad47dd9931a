// What several orchestrators, replicas and partitions cost, and for how long the loss of an owner interrupts service.
#include <csignal>
#include <deque>

#include "tests/bench/bench.hpp"
#include "tests/bench/load.hpp"
#include "tests/support/redis_server.hpp"

namespace skald::bench {
namespace {

// Orchestrators on one Redis, and a worker. With one partition, the first is its owner.
class Deployment {
 public:
  struct Shape {
    std::size_t orchestrators = 1;
    bool replica = false;
    test::Words flags;
    test::Words launcher;  // Of the first orchestrator.
  };

  explicit Deployment(const Shape& shape) {
    if (shape.replica) {
      replica_.emplace(test::Words{fmt::format("replicaof 127.0.0.1 {}", redis_.port())});
      expect(test::eventually([&] { return redis_.ask("INFO").info_number("connected_slaves") == 1; }), "it follows");
    }
    test::write_file(folder_ / "order.yaml", order_definition());
    test::Words worker{test::program("skald-worker"), "--plugin", test::plugin("noop")};
    while (endpoints.size() < shape.orchestrators) {
      const std::string& endpoint = endpoints.emplace_back(fmt::format("tcp://127.0.0.1:{}", test::free_port()));
      const test::Words command{test::program("skald-orchestrator"),
                                "--listen",
                                endpoint,
                                "--redis",
                                redis_.url(),
                                "--sagas",
                                folder_ / "order.yaml"};
      launch(test::joined(processes.empty() ? shape.launcher : test::Words{}, test::joined(command, shape.flags)));
      must(must(Client::connect({.endpoint = endpoint, .first_contact = test::patience})).ping());
      worker.insert(worker.end(), {"--connect", endpoint});
    }
    launch(worker);
  }

 private:
  void launch(const test::Words& command) { processes.emplace_back(command, Process::Options{folder_ / "log"}); }

  test::TemporaryFolder folder_;
  test::RedisServer redis_;
  std::optional<test::RedisServer> replica_;

 public:
  test::Words endpoints;
  std::deque<Process> processes;
};

void compare_with_single(std::string_view what, const Deployment::Shape& shape) {
  constexpr int rounds = 3;
  const Load busy{.warm_up_seconds = 0.5, .seconds = 1.5};
  const Load lone{.in_flight = 1, .batched = false, .warm_up_seconds = 0.1, .seconds = 0.5};
  std::array<std::vector<double>, 2> per_second, p50_ms;
  for (int round = 0; round < 2 * rounds; ++round) {
    const Deployment deployment{round % 2 == 0 ? Deployment::Shape{} : shape};
    per_second.at(round % 2).push_back(drive(deployment.endpoints.back(), busy).per_second);
    p50_ms.at(round % 2).push_back(drive(deployment.endpoints.back(), lone).p50_ms);
  }
  report(what, "{:.0f} sagas a second, against {:.0f} on a single node: {:.2f}", median(per_second[1]),
         median(per_second[0]), median(per_second[1]) / median(per_second[0]));
  report("one at a time", "{:.2f} ms, against {:.2f}", median(p50_ms[1]), median(p50_ms[0]));
}

const Benchmark forwarding{"forwarding", [] { compare_with_single("through the standby", {.orchestrators = 2}); }};
const Benchmark replicated{
    "replicated",
    [] { compare_with_single("with one replica", {.replica = true, .flags = {"--durability", "replicated"}}); }};
const Benchmark partitions{
    "partitions", [] { compare_with_single("16 partitions, one orchestrator", {.flags = {"--partitions", "16"}}); }};

// The owner has a process namespace of its own, so the standby cannot see it die. It is the launcher's child.
void time_interruption(std::string_view what, int signal) {
  constexpr int rounds = 3;
  std::vector<double> acknowledged, completed;
  for (int round = 0; round < rounds; ++round) {
    const Deployment deployment{
        {.orchestrators = 2, .launcher = {"unshare", "--map-root-user", "--pid", "--kill-child"}}};
    Client client = must(Client::connect({.endpoints = deployment.endpoints}));
    const auto complete_one = [&] {
      expect(must(client.start({.saga = "order", .wait = until_settled})).final(), "a saga ends");
    };
    complete_one();
    const pid_t launcher = deployment.processes.front().id();
    const pid_t owner = std::stoi(test::contents_of(fmt::format("/proc/{0}/task/{0}/children", launcher)));
    const std::uint64_t epoch = must(client.stats()).epoch;

    const Stopwatch clock;
    ::kill(owner, signal);
    do {
      must(client.start({.saga = "order"}));
    } while (must(client.stats()).epoch == epoch);
    acknowledged.push_back(clock.seconds());
    complete_one();
    completed.push_back(clock.seconds());
  }
  report(what,
         "{:.2f} s until the successor acknowledges a start (at worst {:.2f}); {:.2f} s until a new saga has ended",
         median(acknowledged), std::ranges::max(acknowledged), median(completed));
}

const Benchmark failover{"failover", [] {
                           time_interruption("SIGTERM", SIGTERM);
                           time_interruption("SIGKILL", SIGKILL);
                           time_interruption("SIGSTOP", SIGSTOP);
                         }};

}  // namespace
}  // namespace skald::bench
