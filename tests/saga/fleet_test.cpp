// What the simulator does not judge: how much work the fleet does, and orders of events too rare for it to meet.
#include <catch2/catch.hpp>

#include "common/limits.hpp"
#include "common/log.hpp"
#include "orchestrator/fleet/host.hpp"
#include "orchestrator/scheduler/agenda.hpp"
#include "orchestrator/scheduler/memory_store.hpp"
#include "tests/common/message.hpp"

namespace skald::fleet {
namespace {

using namespace std::chrono_literals;
using test::Message;

std::string sleeper(std::string_view name) {
  return fmt::format("{{saga: {}, steps: [{{name: s, sleep: 1d}}]}}", name);
}

class Inbox final : public scheduler::Intermediary {
 public:
  Inbox() : Intermediary{std::make_shared<scheduler::Listener>([](Value) {})} {}

  void send(Value message, std::uint32_t /*slot*/) override {
    if (message["op"].text() != "probe") messages.emplace_back(message);
  }
  [[nodiscard]] bool streams() const override { return true; }

  std::vector<Message> messages;
};

// A host that owns some partitions, and takes the requests for the others as far as its door.
class Alone final : private Courier, private scheduler::Timers {
 public:
  Alone(Partition count, Partition owned)
      : stores_(owned), host_{*this, {.partitioning = {count}}, static_cast<Courier*>(this)} {
    log::configure(log::Level::off, log::Format::text);
    host_.begin_turn(now_);
    for (scheduler::MemoryStore& store : stores_) {
      schedulers.push_back(&host_.adopt(static_cast<Partition>(schedulers.size()), store, store.take_over(1)));
    }
  }

  // The reply is empty for as long as there is none.
  std::shared_ptr<Message> ask(const Message& message, std::optional<scheduler::Passage> passage = {}) {
    auto reply = std::make_shared<Message>(Value{});
    Request request = own_request(std::string{message.value().bytes()},
                                  scheduler::calling_back([reply](Value value) { *reply = Message{value}; }), {});
    request.passage = passage;
    if (auto* define = std::get_if<scheduler::op::Define>(&request.operation)) {
      define->compiled = definition::compile(define->source).value();
    }
    host_.handle(std::move(request));
    pass(0ms);
    return reply;
  }
  std::shared_ptr<Message> define(std::string_view name) {
    return ask(Message{"define"}.with("source", sleeper(name)));
  }

  void send(const std::shared_ptr<Inbox>& from, const Message& message) {
    host_.handle(own_request(std::string{message.value().bytes()}, {from, 0, message.at("ref")}, {}));
    pass(0ms);
  }
  // Returns a worker that holds one command of the first partition.
  std::shared_ptr<Inbox> busy_worker() {
    auto worker = std::make_shared<Inbox>();
    send(worker, R"(hello handlers=["pay"])");
    ask(Message{"define"}.with("source", "{saga: order, steps: [{name: s, action: pay, pivot: true}]}"));
    ask("start saga=order");
    REQUIRE(worker->messages.back()["op"] == "command");
    return worker;
  }
  void drop() {
    stalled = true;
    host_.drop(scheduler::first_partition);
  }

  void pass(Duration time) {
    now_ += time;
    do {
      host_.begin_turn(now_);
      for (std::size_t index = 0; !stalled && index < stores_.size(); ++index)
        stores_[index].deliver(*schedulers[index]);
      host_.expired(agenda_.take_due(now_, SIZE_MAX));
      host_.end_turn();
    } while (host_.has_work() || (!stalled && std::ranges::any_of(stores_, &scheduler::MemoryStore::has_results)));
  }

  // Answers the one request that has been passed on, and says what it was.
  Message answer(const Message& reply) {
    REQUIRE(passed_on.size() == 1);
    Message request{passed_on.front().message};
    passed_on.front().caller.relay(Message{reply}.with("ok", true).value());
    passed_on.clear();
    pass(0ms);
    return request;
  }

  std::vector<Scheduler*> schedulers;
  bool stalled = false;  // The stores report nothing.

 private:
  bool forward(Partition /*partition*/, Request& request) override {
    passed_on.push_back(std::move(request));
    return true;
  }
  void compile(Request&& /*define*/) override {}
  void follow(std::span<const scheduler::TimerOrder> orders) override { agenda_.follow(orders); }

  Time now_{std::chrono::days{20'000}};
  scheduler::Agenda agenda_;
  std::vector<scheduler::MemoryStore> stores_;
  Host host_;

 public:
  std::deque<Request> passed_on;  // Their refusals call the host back.
};

TEST_CASE("a partition is sent only the definitions that it lacks") {
  Alone host{2, 1};
  for (const char* name : {"a", "b"}) {
    host.define(name);
    host.passed_on.clear();
  }
  host.pass(1s);
  CHECK(host.answer(R"(reply definitions=[{"saga": "a", "version": 1}])")["op"] == "definitions");
  CHECK(host.answer("reply")["source"] == sleeper("b"));

  host.pass(1s);
  CHECK((*host.define("a"))["version"] == "1");
  CHECK((*host.define("b"))["version"] == "1");
  CHECK(host.passed_on.empty());
}

TEST_CASE("partitions share a compiled definition, unless its number has been given again") {
  scheduler::CompiledDefinitions shared;
  scheduler::Catalog first{{{"a", 1, sleeper("a")}}, shared}, second{{{"a", 1, sleeper("a")}}, shared},
      third{{}, shared};
  third.add(definition::compile(sleeper("a")).value(), 1);
  CHECK(second.at("a", 1) == first.at("a", 1));
  CHECK(third.at("a", 1) == first.at("a", 1));

  const std::string other = "{saga: a, steps: [{name: t, sleep: 2d}]}";
  CHECK(scheduler::Catalog{{{"a", 1, other}}, shared}.at("a", 1)->source == other);
}

TEST_CASE("a request that can be relayed does not wait behind one that cannot") {
  Alone host{1, 0};
  const auto far = host.ask("status id=far", scheduler::Passage{0, 2});
  host.ask("status id=near");
  CHECK(host.answer("reply")["id"] == "near");
  host.pass(1s);
  CHECK(far->verdict() == "unavailable");
}

TEST_CASE("a worker hears of a lost outcome before the next owner can confirm a later one") {
  Alone host{1, 1};
  const auto worker = host.busy_worker();
  const Message outcome = Message{"outcome status=ok"}.with("token", worker->messages.back()["token"]);
  host.stalled = true;
  host.send(worker, outcome);
  host.schedulers.front()->set_service(scheduler::Service::leaving);
  host.send(worker, Message{outcome}.with("ref", 1));
  CHECK(host.passed_on.empty());
  host.drop();
  CHECK(worker->messages.back().verdict() == "unavailable");
}

TEST_CASE("after a hand-over, a command keeps its slot through a `hello` that crossed it") {
  Alone host{1, 1};
  const auto worker = host.busy_worker();
  host.drop();
  const auto holding_after = [&](Duration time) {
    host.pass(time);
    host.send(worker, R"(hello handlers=["pay"])");
    return (*host.ask("stats local=true"))["workers.0.holding"];
  };
  CHECK(holding_after(1ms) == "1");
  CHECK(holding_after(saga::claim_window) == "0");
}

TEST_CASE("a subscription is not `existing` after a renewal that was refused") {
  Alone host{2, 1};
  const auto client = std::make_shared<Inbox>();
  const auto renew = [&] {
    host.send(client, "subscribe ref=1");
    host.answer("reply existing=true");
    return client->messages.back()["existing"];
  };
  renew();
  CHECK(renew() == "true");
  host.send(client, "subscribe ref=1");
  host.passed_on.clear();
  CHECK(renew() == "-");
  CHECK(renew() == "true");
}

TEST_CASE("a page of `list` asks the partitions for about as much as it holds") {
  constexpr Partition count = 128;
  Alone host{count, 0};
  host.ask("list limit=1000");
  REQUIRE(host.passed_on.size() == count);
  const Value part = host.passed_on.front().message;
  CHECK(count * part["limit"].natural().value() < 3'000);
  CHECK(count * part["share_of_bytes"].natural().value() <= 2 * limits::page_bytes);
  CHECK(part["abridge"].boolean() == true);
}

TEST_CASE("large rows make the pages of several partitions short, and all are still listed") {
  const char* query = GENERATE("list", "list search=s");
  const auto partitions = static_cast<Partition>(GENERATE(16, 64));  // Of 64, a row is more than its share of a page.
  Alone host{partitions, partitions};
  host.ask(Message{"define"}.with("source", "{saga: big, steps: [{name: s, sleep: 1ms}], output: '${input}'}"));
  const std::string large(600'000, 'x');
  for (int count = 0; count < 40; ++count)
    host.ask(Message{fmt::format("start saga=big id=s{}", count)}.with("input", large));
  host.pass(1s);
  std::multiset<std::string> ids;
  for (Message page{"page"}; ids.empty() || page["cursor"] != "-";) {
    page = *host.ask(Message{query}.with("cursor", page.at("cursor")));
    REQUIRE(!page.at("sagas").elements().empty());
    CHECK(page.value().bytes().size() < limits::page_bytes + limits::mib);
    for (const Value row : page.at("sagas").elements()) {
      CHECK(row["output"].bytes().size() > large.size());
      ids.emplace(row["id"].text().value());
    }
  }
  CHECK(ids.size() == 40);
  CHECK(std::ranges::adjacent_find(ids) == ids.end());
}

TEST_CASE("a row that is larger than its partition's share of a page is sent only to whoever asks for all of it") {
  Alone host{2, 2};
  host.ask(Message{"define"}.with("source", "{saga: big, steps: [{name: s, sleep: 1ms}], output: '${input}'}"));
  host.ask(Message{"start saga=big id=a"}.with("input", std::string(600'000, 'x')));
  host.pass(1s);
  const auto bytes_of = [&](const char* part) {
    const scheduler::Passage passage{scheduler::Partitioning{2}.of(std::string_view{"a"})};
    return host.ask(part, passage)->value().bytes().size();
  };
  CHECK(bytes_of("list share_of_bytes=100000 abridge=true") < 1'000);
  CHECK(bytes_of("list share_of_bytes=100000") > 600'000);
  CHECK(bytes_of("list share_of_bytes=700000 abridge=true") > 600'000);
}

TEST_CASE("the warden passes over a report that a later one has overtaken") {
  Warden warden{{{"pay", {.concurrency = 1}}}, Time{}};
  const auto granted = [&](int from, int number, int wanted) {
    const Message request{fmt::format(
        R"(permits from={} number={} gates=[{{"handler": "pay", "held": 0, "wanted": {}}}])", from, number, wanted)};
    std::string answer;
    const auto note = [&](Value reply) { answer = Message{reply}["gates.0.granted"]; };
    warden.serve(own_request(std::string{request.value().bytes()}, scheduler::calling_back(note), 0), Time{1s});
    return answer;
  };
  CHECK(granted(1, 2, 1) == "1");
  granted(1, 1, 0);
  CHECK(granted(2, 1, 1) == "0");
}

TEST_CASE("a lock that has passed on is granted again at once, however many others are held") {
  scheduler::LockPlaces changes;
  std::vector<saga::Serial> granted;
  scheduler::LockKeeper keeper{{}, changes, [&](const scheduler::Note& note) { granted.push_back(note.serial); }};
  for (saga::Serial serial = 10; serial < 10'000; ++serial) keeper.join(fmt::format("idle-{}", serial), serial, "id");
  keeper.join("wanted", 1, "holder");
  keeper.join("wanted", 2, "next");
  keeper.leave(1);

  granted.clear();
  keeper.grant_some_again(128);
  CHECK(std::ranges::count(granted, 2) == 1);
  CHECK(granted.size() < 20);
}

}  // namespace
}  // namespace skald::fleet
