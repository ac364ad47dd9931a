#include <csignal>
#include <future>
#include <set>

#include <catch2/catch.hpp>
#include <skald/client.hpp>

#include "tests/support/stack.hpp"

namespace skald {
namespace {

using namespace std::chrono_literals;
using Catch::Contains;

struct Parcel {
  std::string to;
  std::uint64_t number = 0;
  double weight = 0;
  SKALD_FIELDS(to, number, weight)
};

template <typename T>
T must(Result<T> result) {
  if (!result) FAIL(name_of(result.error().code) << ": " << result.error().message);
  if constexpr (!std::is_void_v<T>) return std::move(*result);
}

template <typename T>
std::string refusal(const Result<T>& result) {
  return result ? "none" : fmt::format("{}: {}", name_of(result.error().code), result.error().message);
}

struct Served {
  Served() {
    stack.add_worker({"--plugin", test::plugin("noop")});
    must(client.define("{saga: echo, steps: [{name: a, action: noop.ok, read_only: true}], output: '${input}'}"));
    must(client.define(
        "{saga: gate, lock: '${id}', steps: [{name: a, signal: open, label: Waiting}], output: '${steps.a}'}"));
  }

  [[nodiscard]] Client another_client() const { return must(Client::connect({stack.endpoint()})); }

  test::Stack stack;
  Client client = another_client();
};

TEST_CASE_METHOD(Served, "a saga takes typed input and gives typed output") {
  const Parcel parcel{"Oslo", UINT64_MAX, 2.0};
  const Summary first =
      must(client.start({.saga = "echo", .input = parcel, .meta = {{"trace", "t"}}, .wait = until_settled}));
  CHECK(first.state == SagaState::completed);
  CHECK(encode(first.output<Parcel>()) == encode(parcel));
  CHECK_FALSE(first.existing);
  CHECK_THROWS_WITH(first.output<int>(), Contains("output is a map"));

  CHECK(must(client.start({.saga = "echo", .id = first.id, .input = parcel})).existing);
  CHECK_THAT(refusal(client.start({.saga = "echo", .id = first.id, .input = 1})), Contains("conflict"));
  CHECK_THAT(refusal(client.start({.saga = "ecco"})), Contains("unknown_saga"));
  CHECK_THAT(refusal(client.status("nobody")), Contains("not_found"));
  CHECK_THAT(refusal(client.define("saga: [")), Contains("invalid_definition"));

  const SagaStatus status = must(client.status(first.id, {.history = true}));
  CHECK(status.input<Parcel>().to == "Oslo");
  CHECK(status.fields.data()["meta"]["trace"].as<std::string>() == "t");
  CHECK(status.steps.at(0).state == "completed");
  CHECK(status.history.at(0).event == "started");
  CHECK(status.history.back().state == "completed");
}

TEST_CASE_METHOD(Served, "a bounded wait returns the present state, and operators can steer the saga") {
  const Summary waiting = must(client.start({.saga = "gate", .id = "a", .wait = 20ms}));
  CHECK(waiting.state == SagaState::running);
  CHECK(waiting.progress == "Waiting");
  CHECK(must(client.status("a")).lock.value().name == "a");
  must(client.signal("a", "open", fields("by", "Ada")));
  CHECK(must(client.status("a", {until_settled})).output()["by"].as<std::string>() == "Ada");
  CHECK_THAT(refusal(client.cancel("a")), Contains("too_late"));

  must(client.start({.saga = "gate", .id = "b"}));
  must(client.cancel("b", "changed my mind"));
  CHECK_THAT(must(client.status("b", {until_settled})).cause.value().message, Contains("changed my mind"));

  must(client.define("{saga: jam, steps: [{name: a, action: noop.ok, pivot: true}, {name: b, action: noop.fail}]}"));
  CHECK(must(client.start({.saga = "jam", .id = "c", .wait = until_settled})).state == SagaState::stuck);
  must(client.retry("c"));
  CHECK(must(client.status("c", {until_settled})).state == SagaState::stuck);
  must(client.resolve({.id = "c", .step = "b", .outcome = ok(7), .reason = "done by hand"}));
  CHECK(must(client.status("c", {until_settled})).output()["b"].as<int>() == 7);
}

TEST_CASE_METHOD(Served, "many starts are in flight at once, each with its own result") {
  std::vector<StartRequest> requests;
  requests.reserve(1'500);
  for (int n = 0; n < 1'500; ++n)
    requests.push_back({.saga = n == 7 ? "ecco" : "echo", .input = n, .wait = until_settled});
  const std::string slow = client.submit({.saga = "gate", .wait = until_settled});

  std::vector<int> wrong;
  for (int n = 0; const Started& started : client.start_all(requests)) {
    if (!started.summary || started.summary->output<int>() != n) wrong.push_back(n);
    ++n;
  }
  CHECK(wrong == std::vector{7});

  CHECK_FALSE(client.collect(10ms));
  must(client.signal(slow, "open"));
  CHECK(client.collect().value().id == slow);
  CHECK_FALSE(client.collect());

  std::set<std::string> listed;
  ListRequest request{.saga = "echo", .state = SagaState::completed, .limit = 400};
  do {
    const SummaryPage page = must(client.list(request));
    for (const Summary& summary : page.sagas) listed.insert(summary.id);
    request.cursor = page.cursor;
  } while (!request.cursor.empty());
  CHECK(listed.size() == 1'499);
}

TEST_CASE_METHOD(Served, "waits, requests and subscriptions outlive a crash of the orchestrator") {
  Subscription all = must(client.subscribe());
  auto waiting = std::async(std::launch::async, [waiter = another_client()]() mutable {
    return waiter.start({.saga = "gate", .id = "a", .wait = until_settled});
  });
  CHECK(must(all.next(test::patience)).value().id == "a");
  Subscription one = must(client.subscribe("a"));
  CHECK(must(one.next()).value().state == SagaState::running);

  // Frozen, it takes this start and never answers.
  stack.orchestrator().signal(SIGSTOP);
  const std::string lost = client.submit({.saga = "echo", .wait = until_settled});
  CHECK_FALSE(client.collect(10ms));
  stack.restart_orchestrator();

  must(client.signal("a", "open", 5));
  const Summary ended = must(waiting.get());
  CHECK(ended.output<int>() == 5);
  CHECK(ended.fields.data()["steps"].is_nil());
  CHECK(must(client.collect().value().summary).id == lost);
  CHECK(must(one.next()).value().state == SagaState::completed);
  CHECK(one.ended());
  CHECK_FALSE(must(one.next()));

  CHECK(test::eventually([&] { return all.next(10ms) && all.gaps() == 1; }));
  must(client.start({.saga = "gate", .id = "b"}));
  CHECK(test::eventually([&] { return must(all.next(10ms)).value_or(Summary{}).id == "b"; }));
}

TEST_CASE_METHOD(Served, "a wait that has grown long still notices a restart") {
  must(client.start({.saga = "gate", .id = "a"}));
  client.submit({.saga = "gate", .id = "a", .wait = until_settled});
  REQUIRE_FALSE(client.collect(6500ms));
  stack.restart_orchestrator();
  must(another_client().signal("a", "open"));
  CHECK(must(client.collect(15s).value().summary).state == SagaState::completed);
}

TEST_CASE_METHOD(Served, "operators see the whole, and steer many sagas at once") {
  must(client.define("{saga: jam, steps: [{name: a, action: noop.ok, pivot: true}, {name: b, action: noop.fail}]}"));
  const Summary stuck = must(client.start({.saga = "jam", .id = "a", .wait = until_settled}));
  must(client.start({.saga = "gate", .id = "b"}));
  CHECK(must(client.status("a")).steps.at(0).in_effect == "certainly");
  CHECK(must(client.troubles()).groups.at(0).group == stuck.problem.value().group);
  CHECK(must(client.list({.group = stuck.problem->group})).sagas.size() == 1);
  CHECK(must(client.definitions()).definitions.size() == 3);
  CHECK_THAT(must(client.definition("jam", 1)).source, Contains("noop.fail"));
  CHECK(must(client.stats()).locks.at(0).holder == "b");
  CHECK(must(client.health()).serving);

  const ResolveRequest resolve{.id = "a", .step = "b", .phase = Phase::action};
  const auto results =
      client.steer_all(std::vector<SteerRequest>{resolve, resolve, CancelRequest{"b"}, RetryRequest{"c"}});
  CHECK(must(results.at(0)).state == SagaState::completed);
  CHECK_THAT(refusal(results.at(1)), Contains("conflict"));
  CHECK(must(results.at(2)).id == "b");
  CHECK_THAT(refusal(results.at(3)), Contains("not_found"));
}

TEST_CASE("a client gives up on an orchestrator that stays away, and says what may have happened") {
  test::Stack stack;
  Client client =
      must(Client::connect({.endpoint = stack.endpoint(), .first_contact = test::patience, .outage = 500ms}));
  REQUIRE(test::eventually([&] { return client.ping().has_value(); }));
  stack.orchestrator().signal(SIGSTOP);
  CHECK_THAT(refusal(client.start({.saga = "echo", .id = "mine"})),
             Contains("unavailable") && Contains("has not answered") && Contains("'mine' may have started"));
}

TEST_CASE("with no orchestrator, a client says so, and refuses what is too large without asking") {
  const test::TemporaryFolder folder;
  Client client = must(Client::connect({"ipc://" + (folder / "none").string(), 100ms}));
  CHECK_THAT(refusal(client.ping()), Contains("unavailable: no orchestrator is listening"));
  CHECK_THAT(refusal(client.subscribe()), Contains("no orchestrator"));
  CHECK_FALSE(client.contacted());

  const std::string huge(limits::payload_bytes, 'x');
  CHECK_THAT(refusal(client.start({.saga = "a", .input = huge})), Contains("too_large: input"));
  CHECK_THAT(refusal(client.start({.saga = "a", .id = std::string(257, 'x')})), Contains("too_large: id"));
  CHECK_THAT(refusal(client.start({.saga = "a", .meta = {{"a", huge}}})), Contains("too_large: meta"));
  CHECK_THAT(refusal(client.signal("a", "b", huge)), Contains("too_large: data"));
  CHECK_THAT(refusal(client.outcome("a", ok(huge))), Contains("too_large: output"));
  CHECK_THAT(refusal(client.define(huge)), Contains("too_large: source"));
  CHECK_THAT(refusal(Client::connect({"nowhere"})), Contains("not an endpoint"));
}

}  // namespace
}  // namespace skald
