#include "tests/bench/bare_loop.hpp"

#include <zmq.hpp>

#include "common/writer.hpp"
#include "orchestrator/store/private_redis.hpp"
#include "tests/bench/bench.hpp"

namespace skald::bench {
namespace {

void forward(zmq::socket_t& router, const std::string& peer, ListWriter& messages) {
  if (messages.count() == 0) return;
  router.send(zmq::buffer(peer), zmq::send_flags::sndmore);
  router.send(zmq::buffer(messages.list().bytes()), zmq::send_flags::none);
  messages.clear();
}

}  // namespace

// A command's token is the request's `ref` and the commands still to go, so only the input needs remembering.
void relay_barely(const std::string& endpoint, const std::string& folder, const std::string& ending) {
  constexpr std::uint64_t hop_limit = 8;
  constexpr std::size_t messages_per_commit = 512;
  const std::uint64_t hops = ending == "completed" ? 3 : 5;
  const store::PrivateRedis server{folder, store::Durability::fsync, 0};
  redis::Connection redis{server.address(), {}};
  zmq::context_t context;
  zmq::socket_t router{context, zmq::socket_type::router};
  router.bind(endpoint);

  std::unordered_map<std::uint64_t, std::string> inputs;
  std::string client, worker, log;
  ListWriter commands, replies;
  for (zmq::message_t peer, frame;;) {
    const auto wait = log.empty() ? zmq::recv_flags::none : zmq::recv_flags::dontwait;
    if (commands.count() >= messages_per_commit || !router.recv(peer, wait) || !router.recv(frame)) {
      redis.ask(redis::Command{"XADD", "log", "*", "e", std::exchange(log, {})});
      forward(router, worker, commands);
      forward(router, client, replies);
      continue;
    }
    log += frame.to_string_view();
    for (const Value message : messages_in(must(Value::parse(frame.to_string_view())))) {
      const std::optional<std::uint64_t> answered = message["token"].natural();
      if (!answered && message["op"].text() == "hello") {
        worker = peer.to_string();
        fmt::print(stderr, "ready\n");
        continue;
      }
      const std::uint64_t token = answered ? *answered - 1 : message["ref"].natural().value() * hop_limit + hops;
      const std::uint64_t ref = token / hop_limit;
      if (!answered) {
        client = peer.to_string_view();
        inputs[ref] = message["input"].bytes();
      }
      if (token % hop_limit > 0) {
        MapWriter{commands.next()}
            .field("token", token)
            .field("op", "command")
            .field("input", Value::trusted(inputs[ref]));
      } else {
        MapWriter{replies.next()}.field("ok", true).field("ref", ref).field("state", ending);
        inputs.erase(ref);
      }
    }
  }
}

void work_barely(const std::string& endpoint) {
  Dealer dealer = must(Dealer::connect(endpoint));
  ListWriter messages;
  MapWriter{messages.next()}.field("op", "hello");
  while (true) {
    dealer.send(messages.list().bytes(), test::patience);
    messages.clear();
    for (const Value command : messages_in(must(Value::parse(dealer.receive(test::patience).value())))) {
      MapWriter outcome{messages.next()};
      outcome.field("token", command["token"]).field("op", "outcome").field("status", "ok");
      MapWriter{outcome.key("output")}.field("done", true);
    }
  }
}

}  // namespace skald::bench
