// Keys and roles, from `skald keygen` to the wire.
#include <catch2/catch.hpp>
#include <skald/client.hpp>
#include <zmq.hpp>

#include "tests/common/message.hpp"
#include "tests/support/stack.hpp"

namespace skald::test {
namespace {

using namespace std::chrono_literals;
using Catch::Contains;
namespace fs = std::filesystem;

void replace_in(const std::string& file, const std::string& old_text, const std::string& new_text) {
  std::string text = contents_of(file);
  write_file(file + ".new", text.replace(text.find(old_text), old_text.size(), new_text));
  fs::rename(file + ".new", file);
}

bool is_private(const fs::path& path) {
  return (fs::status(path).permissions() & (fs::perms::group_all | fs::perms::others_all)) == fs::perms::none;
}

struct Guarded {
  [[nodiscard]] Dealer dealer(const std::string& key) const {
    return Dealer::connect(stack.endpoint(), keys.dealing(key)).value();
  }

  static Message ask(Dealer& dealer, const Message& request) {
    REQUIRE(eventually([&] { return dealer.send(Message{request}.with("ref=1").value().bytes(), 100ms); }));
    while (true) {
      Message reply{Value::parse(dealer.receive(patience).value()).value()};
      if (reply.at("op").is_nil()) return reply;
    }
  }

  [[nodiscard]] Finished skald(const Words& flags, const Words& command) const {
    return run(joined(joined({program("skald"), "--connect", stack.endpoint()}, flags), command));
  }

  // Returns once the orchestrator has read the change.
  void edit_list(const std::string& old_text, const std::string& new_text,
                 std::string_view then_logged = "are allowed") {
    const std::size_t before = log().size();
    replace_in(keys.file("allowed"), old_text, new_text);
    REQUIRE(eventually([&] { return log().find(then_logged, before) != std::string::npos; }));
  }

  [[nodiscard]] std::string log() const { return contents_of(stack.folder() / "orchestrator.log"); }
  [[nodiscard]] std::string public_key(const std::string& name) const {
    return read_key_pair(keys.file(name + ".key")).value().public_key;
  }

  KeyRing keys{{"client", "worker", "operator", "worker,client"}};
  Stack stack{keys.orchestrator_flags(), {}, keys.dealing("orchestrator")};
};

TEST_CASE_METHOD(Guarded, "each role may ask for what the manual says, and no more") {
  const std::map<std::string, Words> requests_by_roles{
      {"client worker operator", {"ping", "health", "outcome token=t status=ok", "extend token=t"}},
      {"worker", {"hello handlers=[]", "release token=t"}},
      {"client operator",
       {"start saga=s", "signal id=a name=n", "cancel id=a", "status id=a", "list", "subscribe", "unsubscribe",
        "definitions", "definition saga=s"}},
      {"operator", {"define source=s", "retry id=a", "resolve id=a step=s status=ok", "stats", "troubles"}}};
  const std::map<std::string, Words> roles_by_key{{"client", {"client"}},
                                                  {"worker", {"worker"}},
                                                  {"operator", {"operator"}},
                                                  {"worker,client", {"worker", "client"}},
                                                  {"orchestrator", {"worker", "operator"}}};
  for (const auto& [key, held] : roles_by_key) {
    Dealer connection = dealer(key);
    for (const auto& row : requests_by_roles) {
      const bool entitled =
          std::ranges::any_of(held, [&](const auto& role) { return Contains(role).match(row.first); });
      for (const std::string& request : row.second) {
        INFO(key << " asks " << request);
        CHECK((ask(connection, request).verdict() != "forbidden") == entitled);
      }
    }
  }
  CHECK_THAT(skald(keys.flags("client"), {"stats"}).output, Contains("needs a key with the role operator"));
}

TEST_CASE_METHOD(Guarded, "a wrong or missing key gets nothing but the likely cause") {
  keys.add_stranger("stranger");
  const Words wrong_orchestrator{"--key", keys.file("client.key"), "--orchestrator-key", keys.file("stranger.pub")};
  const Stack keyless;
  struct Try {
    Words flags;
    std::string endpoint, cause;
  };
  const std::vector<Try> tries{{{}, stack.endpoint(), "probably it requires keys"},
                               {keys.flags("stranger"), stack.endpoint(), "turns our key away"},
                               {wrong_orchestrator, stack.endpoint(), "--orchestrator-key is not its key"},
                               {keys.flags("client"), keyless.endpoint(), "or it has none"}};
  const TemporaryFolder logs;
  std::list<Process> programs;
  for (const Try& each : tries) {
    for (const Words& command :
         {Words{program("skald"), "health"}, {program("skald-worker"), "--plugin", plugin("noop")}}) {
      programs.emplace_back(joined(joined(command, each.flags), {"--connect", each.endpoint}),
                            Process::Options{logs / std::to_string(programs.size())});
    }
  }
  for (std::size_t index = 0; Process& process : programs) {
    const bool is_client = index % 2 == 0;
    if (is_client) CHECK(process.wait(patience).value() != 0);
    const auto output = [&] { return contents_of(logs / std::to_string(index)); };
    if (!eventually([&] { return Contains(tries[index / 2].cause).match(output()); })) FAIL_CHECK(output());
    ++index;
  }
  CHECK(Client::connect(
            {stack.endpoint(), patience, patience, {}, keys.file("operator.key"), keys.file("orchestrator.pub")})
            ->stats()
            .value()
            .workers.empty());
  CHECK_THAT(log(), Contains("turned away") && Contains(public_key("stranger")));

  edit_list("\n", "\nworker " + public_key("stranger") + "\n");
  CHECK(eventually([&] { return Contains("working for").match(contents_of(logs / "3")); }));
}

TEST_CASE_METHOD(Guarded, "a change of the allow-list reaches open connections") {
  Dealer admin = dealer("operator"), client = dealer("client"), worker = dealer("worker");
  REQUIRE(
      ask(admin, Message{"define"}.with("source", "{saga: s, steps: [{name: a, action: noop.ok, read_only: true}]}"))
          .verdict() == "ok");
  REQUIRE(ask(worker, R"(hello handlers=["noop.ok"] capacity=9)").verdict() == "ok");
  REQUIRE(ask(client, "subscribe").verdict() == "ok");

  edit_list("\nclient ", "\nclint ", "keeping the last good allow-list");
  CHECK_THAT(log(), Contains("line 2: a role is"));
  CHECK(ask(client, "list").verdict() == "ok");

  edit_list("\nclint ", "\n# ");
  edit_list("\nworker ", "\nclient ");
  stack.add_worker(joined({"--plugin", plugin("noop")}, keys.flags("worker,client")));
  for (int count = 0; count < 4; ++count) {
    const Message ended = ask(admin, "start saga=s wait=true");
    CHECK(ask(admin, Message{"status"}.with("id", ended["id"]))["steps.0.attempts"] == "1");
  }
  for (Dealer* revoked : {&worker, &client}) {
    while (const auto frame = revoked->receive()) CHECK(Value::trusted(*frame)["op"].text() == "probe");
  }
  CHECK_THAT(ask(client, "ping")["error.message"], Contains("no longer"));
  CHECK(ask(worker, "hello handlers=[]").verdict() == "forbidden");
  CHECK(ask(worker, "list").verdict() == "ok");

  edit_list("\nworker,client ", "\n# ");
  CHECK(eventually([&] { return Contains("no longer").match(contents_of(stack.folder() / "worker-1.log")); }));
}

TEST_CASE_METHOD(Guarded, "with keys, a connection may not choose its routing id") {
  const Credentials credentials = keys.dealing("worker").credentials.value();
  zmq::context_t context;
  zmq::socket_t socket{context, zmq::socket_type::dealer};
  socket.set(zmq::sockopt::curve_serverkey, credentials.orchestrator_key);
  socket.set(zmq::sockopt::curve_publickey, credentials.own.public_key);
  socket.set(zmq::sockopt::curve_secretkey, credentials.own.secret_key);
  socket.set(zmq::sockopt::routing_id, "payments");
  socket.set(zmq::sockopt::rcvtimeo, static_cast<int>(patience.count()));
  socket.connect(stack.endpoint());
  socket.send(zmq::buffer(Message{"hello handlers=[]"}.value().bytes()));
  zmq::message_t reply;
  REQUIRE(socket.recv(reply));
  CHECK_THAT(Message{Value::trusted(reply.to_string_view())}["error.message"], Contains("routing id"));
}

TEST_CASE_METHOD(Guarded, "a dealer that does not reconnect stays lost") {
  Dealer once = Dealer::connect(stack.endpoint(), {keys.dealing("orchestrator").credentials, false}).value();
  Dealer usual = dealer("client");
  REQUIRE(ask(once, "stats").verdict() == "ok");
  stack.restart_orchestrator();
  CHECK(eventually([&] { return usual.connected() && !once.connected(); }));
  CHECK_FALSE(once.send(Message{"ping"}.value().bytes(), 300ms));
}

TEST_CASE("keys allow an address that is not loopback") {
  const KeyRing keys{{"client"}};
  // An address for documentation, which no machine has: the orchestrator gets as far as failing to bind it.
  const Words command{program("skald-orchestrator"), "--data", keys.file("data"), "--listen", "tcp://192.0.2.1:7400"};
  CHECK_THAT(run(command).output, Contains("not a loopback address"));
  CHECK_THAT(run(joined(command, keys.orchestrator_flags())).output, Contains("cannot listen on"));
}

TEST_CASE("key files are read as people save them, and refused with the cause") {
  const KeyRing keys{{"client"}};
  const std::string file = keys.file("client.key");
  const KeyPair pair = read_key_pair(file).value();
  const auto read = [&](const std::string& text) {
    write_file(file, text);
    const Result<KeyPair> result = read_key_pair(file);
    if (result) return std::string{result->secret_key == pair.secret_key ? "ok" : "another key"};
    CHECK_THAT(result.error().message, !Contains(pair.secret_key));
    return result.error().message;
  };
  const std::string heading = "skald-key 1\n", own = "public " + pair.public_key + '\n',
                    secret = "secret " + pair.secret_key;
  const std::string hashed = "0#000" + pair.public_key.substr(5);

  CHECK(read("\xef\xbb\xbf# ours\r\n\r\n skald-key\t1 # v\r\n" + secret + "  #" + hashed + "\r\n#" + own + own) ==
        "ok");
  CHECK(parse_key_lines("f 1\nclient " + hashed + " # " + hashed, "f", "").value().at(0).key == hashed);
  CHECK_THAT(read(""), Contains("does not begin with the line 'skald-key 1'"));
  CHECK_THAT(read("skald-key 2\n" + own + secret), Contains("version"));
  CHECK_THAT(read(heading + own), Contains("only a public key"));
  CHECK_THAT(read(heading + own + secret + "x"), Contains("line 3"));
  CHECK_THAT(read(heading + own + own + secret), Contains("line 3"));
  CHECK_THAT(read(heading + "public " + KeyPair::generate().public_key + '\n' + secret), Contains("not a pair"));
  fs::permissions(file, fs::perms::group_read, fs::perm_options::add);
  CHECK_THAT(read(heading + own + secret), Contains("chmod 600"));
}

TEST_CASE("keygen and the orchestrator refuse what would lose a key or open a door") {
  const KeyRing keys{{"client"}};
  const auto keygen = [&](const std::string& name, const Words& flags) {
    return run(joined({program("skald"), "keygen", keys.file(name)}, flags)).output;
  };
  const auto orchestrator = [&](const Words& flags) {
    const Finished refused = run(
        joined({program("skald-orchestrator"), "--data", keys.file("data"), "--listen", "ipc://" + keys.file("socket")},
               flags));
    return refused.output;
  };
  const std::string list = keys.file("allowed"), before = contents_of(keys.file("client.key"));
  CHECK(is_private(keys.file("client.key")));
  CHECK_THAT(keygen("client", {}), Contains("never overwritten"));
  CHECK_THAT(keygen("new", {"--role", "admin"}), Contains("a role is"));
  CHECK_THAT(keygen("new", {"--role", "client", "--add-to", keys.file("client.key")}), Contains("does not begin"));
  CHECK(contents_of(keys.file("client.key")) == before);
  CHECK_FALSE(fs::exists(keys.file("new.key")));

  CHECK_THAT(orchestrator({"--allowed-keys", list}), Contains("go together"));
  const std::string listed = contents_of(list);
  write_file(list, listed + listed.substr(listed.find('\n')));
  CHECK_THAT(orchestrator(keys.orchestrator_flags()), Contains("line 4: this key is listed already"));
  fs::permissions(list, fs::perms::others_write, fs::perm_options::add);
  CHECK_THAT(orchestrator(keys.orchestrator_flags()), Contains("any user could add a key"));
}

TEST_CASE("a stack with keys comes up from a config file, and keeps its sagas private in a folder that is not") {
  const KeyRing keys{{"worker"}};
  const TemporaryFolder data;
  fs::permissions(data.path(), fs::perms::others_read | fs::perms::others_exec, fs::perm_options::add);
  write_file(data / "config.yaml",
             fmt::format("orchestrator: {{listen-key: {0}orchestrator.key, allowed-keys: {0}allowed}}\n"
                         "worker: {{plugin: {1}, key: {0}worker.key, orchestrator-key: {0}orchestrator.pub}}\n",
                         keys.file(""), plugin("noop")));
  const Words stack{program("skald"), "stack",    "--data",
                    data.path(),      "--listen", "ipc://" + (data / "socket").string()};
  const Finished up = run(joined(stack, {"up", data / "config.yaml", "1"}));
  run(joined(stack, {"down"}));
  CHECK_THAT(up.output, Contains("Skald is up"));
  CHECK(is_private(data / "appendonlydir"));
}

}  // namespace
}  // namespace skald::test
