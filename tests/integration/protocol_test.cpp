// The wire: sockets, batches and envelopes; wrong requests and limits; clients that flood or never read.
#include <set>

#include <catch2/catch.hpp>

#include "common/limits.hpp"
#include "tests/integration/servers.hpp"

namespace skald::test {
namespace {

using namespace std::literals;
using Catch::Contains;
using Catch::StartsWith;
using limits::kib;
using limits::mib;

std::string bytes_of(const Message& message) { return std::string{message.value().bytes()}; }

std::string complaint_in(const Message& reply) { return reply.verdict() + ": " + reply["error.message"]; }

struct Served {
  Orchestrator orchestrator{{"--durability", "relaxed", "--max-memory", "48MB"}};
  Socket dealer = orchestrator.connect();
  Socket req = orchestrator.connect(Socket::Kind::req);
};

TEST_CASE_METHOD(Served, "a REQ socket gets one reply for each request, and for a batch a list in order") {
  CHECK(shown(req.ask(R"(ping ref={"any": [1.0]} unknown=1)").value()) ==
        R"({"ok":true,"ref":{"any":[1.0]},"protocol":1})");
  req.send(batch_of({"start saga=patient id=a wait=true", "nonsense ref=7", "signal id=a name=go", "ping"}));
  const Message replies = req.receive_whole();
  CHECK(replies["0.state"] == "completed");
  CHECK(replies["1.error.code"] == "bad_request");
  CHECK(replies["1.ref"] == "7");
  CHECK(replies["2.id"] == "a");
  CHECK(replies["3.protocol"] == "1");
  req.send(batch_of({}));
  CHECK(shown(req.receive_whole().value()) == "[]");

  CHECK(req.ask(hello()).verdict() == "bad_request");
  CHECK(req.ask("subscribe").verdict() == "bad_request");
  dealer.greet();
  req.ask("start saga=order");
  CHECK(req.ask(Message{"outcome status=ok"}.with("token", dealer.receive().at("token"))).verdict() == "ok");
}

TEST_CASE_METHOD(Served, "a DEALER gets replies as they are ready, and lists only once it has sent one") {
  for (const char* request : {"start saga=patient id=a wait=true ref=1", "status id=a ref=2", "status id=a ref=3"}) {
    dealer.send(request);
  }
  CHECK(dealer.receive_whole()["ref"] == "2");
  CHECK(dealer.receive_whole()["ref"] == "3");

  dealer.send(batch_of({"ping ref=4", "signal id=a name=go ref=5"}));
  CHECK(std::set{dealer.receive()["ref"], dealer.receive()["ref"], dealer.receive()["ref"]} ==
        std::set{"1"s, "4"s, "5"s});
  CHECK(dealer.ask("start saga=patient wait=20")["state"] == "running");
}

TEST_CASE_METHOD(Served, "an envelope comes back with its reply") {
  for (const Words& envelope : {Words{""}, Words{"hop"}, Words{"hop", "\0\1"s, ""}}) {
    Words frames = envelope;
    frames.push_back(bytes_of("start saga=instant"));
    dealer.send_frames(frames);
    frames = dealer.receive_frames().value();
    CHECK(Message{Value::parse(frames.back()).value()}["state"] == "completed");
    frames.pop_back();
    CHECK(frames == envelope);
  }
  dealer.send_frames({"", bytes_of(batch_of({"start saga=instant", "ping"}))});
  CHECK(dealer.receive_whole()["1.protocol"] == "1");
}

TEST_CASE_METHOD(Served, "behind a proxy, one peer's batch does not bring lists to another") {
  const auto type_of_reply = [&](const std::string& peer, const Message& request) {
    dealer.send_frames({peer, bytes_of(request)});
    return Value::parse(dealer.receive_frames().value().back()).value().type();
  };
  CHECK(type_of_reply("one", batch_of({"ping"})) == Type::list);
  CHECK(type_of_reply("other", "ping") == Type::map);
}

TEST_CASE_METHOD(Served, "a peer that comes back under its own routing id inherits nothing") {
  const auto named = [&] { return Socket{orchestrator.endpoint(), Socket::Kind::dealer, "mine"}; };
  dealer.ask("start saga=order id=a");
  dealer.ask("start saga=patient id=b");
  {
    Socket earlier = named();
    earlier.send("status id=b wait=true");
    earlier.greet();
    CHECK(earlier.receive()["attempt"] == "1");
    CHECK(earlier.ask("status id=a")["steps.0.state"] == "running");
  }
  Socket later = named();
  later.greet();
  CHECK(later.receive()["attempt"] == "2");
  CHECK(dealer.ask("status id=a history=true")["history.2.code"] == "lost");
  dealer.ask("signal id=b name=go");
  CHECK(later.ask("ping")["protocol"] == "1");
}

TEST_CASE_METHOD(Served, "a start may follow its definition at once") {
  const auto define = [](const char* signal) {
    return Message{"define"}.with("source", fmt::format("{{saga: new, steps: [{{name: a, signal: {}}}]}}", signal));
  };
  req.send(batch_of({define("x"), "start saga=new", define("["), define("y"), "start saga=new"}));
  const Message replies = req.receive_whole();
  CHECK(replies["1.version"] == "1");
  CHECK(replies["2.error.code"] == "invalid_definition");
  CHECK(replies["4.version"] == "2");
}

TEST_CASE_METHOD(Served, "values arrive as they were sent, also after a restart") {
  // The ends of 64 bits, 2.0 in both widths, a padded 1, binary, empty ones, a number as a key, and a timestamp.
  const auto values =
      "\x9a\xcf\xff\xff\xff\xff\xff\xff\xff\xff\xd3\x80\0\0\0\0\0\0\0\xca\x40\0\0\0\xcb\x40\0\0\0\0\0\0\0\xcd\0\1"
      "\xc4\2\0\xff\x90\x80\x81\1\xc0\xd6\xff\0\0\0\1"sv;
  const Value sent = Value::parse(values).value();
  dealer.greet();
  req.ask(Message{"start saga=order id=a"}.with("input", sent));
  const Message reserve = dealer.receive();
  CHECK(reserve.at("input").bytes() == values);
  dealer.answer(reserve, Message{"status=ok"}.with("output", sent));
  dealer.answer(dealer.receive(), "status=ok");
  orchestrator.kill_and_restart();
  const Message status = orchestrator.ask("status id=a");
  CHECK(status.at("input").bytes() == values);
  CHECK(status.at("output.reserve").bytes() == values);
}

TEST_CASE_METHOD(Served, "a wrong frame gets a clear error on either socket") {
  const std::vector<std::pair<Words, std::string>> frames{
      {{""}, "not msgpack"},
      {{"\xc1"}, "not msgpack"},
      {{"\xdd\xff\xff\xff\xff"}, "cut short"},
      {{bytes_of("ping") + "\1"}, "follow"},
      {{R"({"op": "ping"})"}, "looks like JSON"},
      {{"\1"}, "must be a map"},
      {{"\x91\x90"}, "must be a map"},
      {{"\x81\1\1"}, "keys must be text"},
      {{"\x80"}, "'op' is missing"},
      {{"\x82\xa2op\xa4ping\xa2op\xa4list"}, "twice"},
      {Words(40, "part"), "one frame"},
      {{std::string(1000, 'x'), bytes_of("ping")}, "one frame"},
  };
  for (const auto& [parts, cause] : frames) {
    for (Socket* socket : {&req, &dealer}) {
      socket->send_frames(parts);
      CHECK_THAT(complaint_in(socket->receive()), StartsWith("bad_request") && Contains(cause));
    }
  }
}

TEST_CASE_METHOD(Served, "a wrong request is refused with its cause and its ref") {
  const std::vector<std::pair<Message, std::string>> requests{
      {"strat", "bad_request: unknown op 'strat'; did you mean 'start'?"},
      {"start saga=null", "bad_request: the field 'saga' is missing"},
      {"start saga=ordr", "unknown_saga: no saga named 'ordr' is defined; did you mean 'order'?"},
      {"start saga=order id=7", "bad_request: 'id' must be text"},
      {R"(start saga=order id="")", "bad_request: 'id' is empty"},
      {R"(start saga=order meta={"n": 1})", "bad_request: 'meta' must map text to text"},
      {"start saga=order wait=-1", "bad_request: 'wait'"},
      {Message{"start saga=order"}.with("input", "\xff"), "bad_request: input holds text that is not UTF-8"},
      {"status id=nobody", "not_found"},
      {"list state=done", "bad_request: unknown state 'done'"},
      {"list limit=0", "bad_request: 'limit'"},
      {"list cursor=next", "bad_request: 'cursor'"},
      {"resolve id=a step=pay status=error", "bad_request: unknown status 'error'"},
      {"define source=saga", "invalid_definition: line 1"},
      {"hello handlers=[1]", "bad_request: 'handlers'"},
      {"hello handlers=[] capacity=-1", "bad_request: 'capacity'"},
      {"outcome token=made-up status=ok", "not_found"},
      {"extend", "bad_request: the field 'token' is missing"},
  };
  for (const auto& [request, complaint] : requests) {
    const Message reply = dealer.ask(Message{request}.with("ref=mine"));
    CHECK_THAT(complaint_in(reply), StartsWith(complaint));
    CHECK(reply["ref"] == "mine");
  }
  CHECK(dealer.ask("list")["sagas"] == "[]");
}

Message define_steps(std::size_t count) {
  std::string source = "saga: long\nsteps:\n";
  while (count-- > 0) source += fmt::format("  - {{name: s{}, signal: go}}\n", count);
  return Message{"define"}.with("source", source);
}

TEST_CASE_METHOD(Served, "each limit is reached, and one more is refused by name") {
  const auto holds = [&](std::size_t limit, const std::string& name, const std::function<Message(std::size_t)>& make) {
    CHECK_THAT(complaint_in(req.ask(make(limit + 1))), StartsWith("too_large") && Contains(name));
    CHECK(req.ask(make(limit)).verdict() == "ok");
  };
  const Message start = "start saga=patient";
  holds(4 * mib, "4 MiB", [&](std::size_t size) { return Message{start}.with("input", text_of_size(size)); });
  holds(256, "256", [&](std::size_t size) { return Message{start}.with("id", std::string(size, 'x')); });
  holds(64, "nesting", [&](std::size_t depth) {
    return Message{start}.with("input", Value::trusted(std::string(depth, '\x91') + '\1'));
  });
  holds(1'000, "1000", define_steps);
  req.ask("start saga=patient id=a");
  holds(4 * mib, "4 MiB",
        [](std::size_t size) { return Message{"signal id=a name=go"}.with("data", text_of_size(size)); });

  dealer.greet();
  holds(4 * mib, "4 MiB", [&](std::size_t size) {
    const std::string id = req.ask("start saga=order")["id"];
    Message command = dealer.receive();
    while (command["id"] != id) command = dealer.receive();
    return Message{"outcome status=ok"}.with("token", command.at("token")).with("output", text_of_size(size));
  });
  CHECK_THAT(complaint_in(req.ask(batch_of(std::vector<Message>(limits::batch_requests + 1, "")))),
             StartsWith("too_large") && Contains("100000"));
}

TEST_CASE_METHOD(Served, "a frame over 64 MiB closes its connection, and no other") {
  const auto ping_of_size = [](std::size_t size) {
    return Message{"ping ref=large"}.with("padding",
                                          text_of_size(size - bytes_of("ping ref=large padding=0").size() + 1));
  };
  CHECK(dealer.ask(ping_of_size(limits::frame_bytes))["ref"] == "large");
  dealer.send(ping_of_size(limits::frame_bytes + 1));
  std::optional<Message> reply;
  CHECK(eventually([&] {
    dealer.send("ping ref=small");
    return (reply = dealer.try_to_receive(100ms)).has_value();
  }));
  CHECK(reply.value()["ref"] == "small");
  CHECK(req.ask("ping").verdict() == "ok");
}

TEST_CASE_METHOD(Served, "large batches may follow one another") {
  const std::vector<Message> starts(9, Message{"start saga=instant id=same"}.with("input", text_of_size(4 * mib)));
  for (int count = 0; count < 3; ++count) dealer.send(batch_of(starts));
  for (std::size_t count = 0; count < 3 * starts.size(); ++count) CHECK(dealer.receive().verdict() == "ok");
}

TEST_CASE_METHOD(Served, "a client that floods and never reads costs bounded memory, while others are served") {
  const std::string payload = text_of_size(4 * mib);
  req.ask(Message{"start saga=patient id=large"}.with("input", payload));
  const auto batched = [](std::size_t count, const Message& request) {
    return batch_of(std::vector<Message>(count, request));
  };
  // With no bound, each flood would take 400 MB or more.
  const auto flood = [&](std::size_t frames, const Message& request, Words envelope = {}) {
    envelope.push_back(bytes_of(request));
    for (std::size_t sent = 1; sent <= frames; ++sent) {
      REQUIRE(dealer.send_frames(envelope));
      if (sent % (frames / 4) == 0) CHECK(req.ask("start saga=instant")["state"] == "completed");
    }
  };
  SECTION("small requests") { flood(400, batched(1'000, Message{"ping"}.with("ref", std::string(kib, 'r')))); }
  SECTION("large replies") { flood(200, "status id=large"); }
  SECTION("large replies to batches, with a REQ's envelope") { flood(8, batched(50, "status id=large"), {""}); }
  SECTION("large requests") { flood(100, Message{"start saga=instant id=same"}.with("input", payload)); }
  SECTION("large requests that wait their turn") {
    flood(4, batched(5'000, "list saga=instant"));
    flood(100, Message{"list"}.with("padding", payload));
  }
  SECTION("waits") {
    flood(200, batched(1'000, Message{"status id=large wait=true"}.with("ref", std::string(2 * kib, 'r'))));
  }
  CHECK(req.ask("status id=large")["state"] == "running");

  // Once it reads again, it is answered again.
  CHECK(eventually([&] {
    dealer.send("ping ref=last");
    std::optional<Message> reply;
    while ((reply = dealer.try_to_receive(20ms)) && (*reply)["ref"] != "last") continue;
    return reply.has_value();
  }));
  CHECK(orchestrator.peak_megabytes() < 300);
}

}  // namespace
}  // namespace skald::test
