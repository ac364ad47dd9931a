#include "tests/bench/callers.hpp"

#include <sstream>

#include "common/json.hpp"
#include "tests/bench/packages.hpp"

namespace skald::bench {
namespace {

std::string json_of(const Data& value) { return must(to_json(Value::trusted(value.bytes()))); }

Payload reply_in_json(std::string_view text) { return Data{must(requests_from_json(text, "a reply"))}; }

// The fields of any of the requests.
struct Arguments {
  explicit Arguments(const Payload& request) : whole{request.data()} {}

  [[nodiscard]] std::string text(std::string_view field) const {
    return whole[field].as<std::optional<std::string>>().value_or("");
  }

  Data whole;
  std::string op = text("op"), id = text("id"), saga = text("saga"), name = text("name"), source = text("source");
  Payload input = whole["input"];
  std::uint32_t limit = whole["limit"].as<std::optional<std::uint32_t>>().value_or(0);
  bool history = !whole["history"].is_nil();
};

template <typename Call>
std::vector<TimedReply> call_each(const std::vector<Payload>& requests, Call call) {
  std::vector<TimedReply> replies;
  replies.reserve(requests.size());
  for (const Payload& request : requests) replies.push_back(call(Arguments{request}));
  return replies;
}

Payload client_reply(Client& client, const Arguments& call) {
  if (call.op == "start") {
    return must(client.start({.saga = call.saga, .input = call.input, .wait = until_settled})).fields;
  }
  if (call.op == "status") return must(client.status(call.id, {.history = call.history})).fields;
  if (call.op == "define") return must(client.define(call.source));
  if (call.op == "signal") return must(client.signal(call.id, call.name)).fields;
  if (call.op == "cancel") return must(client.cancel(call.id)).fields;
  std::vector<std::string> ids;
  for (Summary& summary : must(client.list({.limit = call.limit})).sagas) ids.push_back(std::move(summary.id));
  return fields("sagas", ids);
}

std::string http_target(const Arguments& call) {
  if (call.op == "start") return "/v1/sagas";
  if (call.op == "status") return fmt::format("/v1/sagas/{}?history={}", call.id, call.history);
  if (call.op == "define") return "/v1/definitions";
  if (call.op == "signal") return fmt::format("/v1/sagas/{}/signals/{}", call.id, call.name);
  if (call.op == "cancel") return fmt::format("/v1/sagas/{}/cancel", call.id);
  return fmt::format("/v1/sagas?limit={}", call.limit);
}

// `file` holds the input or the definition.
test::Words command_words(const Arguments& call, const std::string& file) {
  if (call.op == "start") return {call.saga, "--wait", "--input", "@" + file};
  if (call.op == "status" && call.history) return {call.id, "--history"};
  if (call.op == "define") return {file};
  if (call.op == "signal") return {call.id, call.name};
  if (call.op == "list") return {"--limit", std::to_string(call.limit)};
  return {call.id};
}

std::vector<TimedReply> call_by_package(const std::string& style, const Rig& rig,
                                        const std::vector<Payload>& requests) {
  const auto file = rig.stack.folder() / "requests.jsonl";
  std::string lines;
  for (const Payload& request : requests) lines += json_of(request.data()) + '\n';
  test::write_file(file, lines);
  const auto [status, output] = test::run(package_command("caller", style, file), package_environment(rig));
  expect(status == 0, "the package's calls succeed: " + output);

  std::vector<TimedReply> replies;
  std::istringstream results{output};
  double milliseconds = 0;
  for (std::string reply; std::getline(results >> milliseconds, reply);) {
    replies.push_back({milliseconds, reply_in_json(reply)});
  }
  return replies;
}

}  // namespace

std::vector<TimedReply> call_by_zeromq(HttpRig& http, const std::vector<Payload>& requests) {
  Dealer dealer = must(Dealer::connect(http.rig.stack.endpoint()));
  expect(test::eventually([&] { return dealer.connected(); }), "it connects");
  return call_each(requests, [&](const Arguments& call) {
    const Stopwatch clock;
    const auto frame = dealer.send(call.whole.bytes()) ? dealer.receive(test::patience) : std::nullopt;
    return TimedReply{clock.milliseconds(), Data{frame.value()}};
  });
}

std::vector<TimedReply> call_by_client(HttpRig& http, const std::vector<Payload>& requests) {
  return call_each(requests, [&](const Arguments& call) {
    const Stopwatch clock;
    Payload reply = client_reply(http.rig.client, call);
    return TimedReply{clock.milliseconds(), std::move(reply)};
  });
}

std::vector<TimedReply> call_by_http(HttpRig& http, const std::vector<Payload>& requests) {
  const KeptAlive connection{http.port};
  return call_each(requests, [&](const Arguments& call) {
    const bool reads = call.op == "status" || call.op == "list";
    const std::string body = reads ? "" : json_of(call.whole);
    const Stopwatch clock;
    connection.send(reads ? "GET" : "POST", http_target(call), body);
    const std::string response = connection.receive();
    return TimedReply{clock.milliseconds(), reply_in_json(response.substr(response.find("\r\n\r\n")))};
  });
}

std::vector<TimedReply> call_by_command(HttpRig& http, const std::vector<Payload>& requests) {
  const test::Stack& stack = http.rig.stack;
  const std::string file = stack.folder() / "argument";
  return call_each(requests, [&](const Arguments& call) {
    test::write_file(file, call.op == "define" ? call.source : json_of(call.input.data()));
    const test::Words command{test::program("skald"), "--connect", stack.endpoint(), "--json", call.op};
    const Stopwatch clock;
    const test::Finished finished = test::run(test::joined(command, command_words(call, file)));
    return TimedReply{clock.milliseconds(), reply_in_json(finished.output)};
  });
}

std::vector<TimedReply> call_by_python(HttpRig& http, const std::vector<Payload>& requests) {
  return call_by_package("threads", http.rig, requests);
}

std::vector<TimedReply> call_by_node(HttpRig& http, const std::vector<Payload>& requests) {
  return call_by_package("node", http.rig, requests);
}

}  // namespace skald::bench
