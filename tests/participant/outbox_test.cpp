// `skald relay`, between real databases and a real orchestrator.
#include <atomic>
#include <csignal>
#include <future>
#include <random>

#include <catch2/catch.hpp>
#include <fcntl.h>
#include <skald/client.hpp>
#include <skald/outbox.hpp>

#include "common/descriptor.hpp"
#include "common/json.hpp"
#include "tests/participant/servers.hpp"

using namespace skald;
using namespace skald::test;
using namespace std::chrono_literals;
using Catch::Contains;

namespace {

struct Service : SqlDatabase {
  explicit Service(std::string_view dialect = GENERATE("sqlite", "postgres"), const Words& orchestrator_flags = {})
      : SqlDatabase{dialect}, stack{orchestrator_flags} {
    UNSCOPED_INFO("on " << dialect);
    client.define("{saga: gate, steps: [{name: wait, signal: go}], output: '${steps.wait}'}").value();
  }

  [[nodiscard]] Words relay(const Words& flags = {}) const {
    Words command{program("skald"), "--connect", stack.endpoint(), "relay", name};
    command.append_range(flags);
    return command;
  }
  // Sends every row that is not parked, without waiting for a backoff or a lease.
  [[nodiscard]] std::string flush() const {
    execute("UPDATE skald_outbox SET due_at = 0 WHERE due_at IS NOT NULL");
    return run(relay({"--once"})).output;
  }

  void add(std::string_view kind, std::string_view saga_or_signal, std::string_view id,
           std::string_view payload = "null") const {
    execute("INSERT INTO skald_outbox (kind, name, id, payload) VALUES ($1, $2, $3, $4)", kind, saga_or_signal, id,
            payload);
  }
  [[nodiscard]] std::int64_t rows(std::string_view condition = "TRUE") const {
    return one(fmt::format("SELECT count(*) FROM skald_outbox WHERE {}", condition));
  }
  [[nodiscard]] std::string error_of(std::string_view id) const {
    return one<std::string>("SELECT error FROM skald_outbox WHERE id = $1", id);
  }
  [[nodiscard]] bool logged(std::string_view text) const {
    return eventually([&] { return contents_of(log).contains(text); });
  }

  Stack stack;
  Client client = Client::connect({stack.endpoint()}).value();
  Outbox outbox{database};
  std::filesystem::path log = folder / "relay.log";
};

}  // namespace

TEST_CASE("a row is sent if its transaction commits") {
  Service service;
  const std::string json = R"({"big":18446744073709551615,"float":2.0,"bytes":{"$binary":"AA=="}})";
  const std::string input = from_json(json, "input").value();
  std::string kept, dropped;
  for (std::string* id : {&kept, &dropped}) {
    service.database->transact([&](Transaction& sql) {
      *id = service.outbox.start(sql, "gate", Data{input});
      service.outbox.signal(sql, *id, "go", 7);
      CHECK_THROWS_WITH(service.outbox.start(sql, "gate", std::string(limits::payload_bytes, 'x')), Contains("limit"));
      return id == &kept;
    });
  }
  service.execute(
      R"(INSERT INTO skald_outbox (name, meta) VALUES ('gate', '{"traceparent": "00-1"}'), ('gate', NULL))");
  const auto traced = service.one<std::string>("SELECT id FROM skald_outbox WHERE meta IS NOT NULL");
  service.execute("INSERT INTO skald_outbox (name, due_at) VALUES ('gate', $1)", INT64_MAX);

  CHECK_THAT(run(service.relay({"--once"})).output, Contains("Delivered 4, deferred 0, parked 0."));
  CHECK(service.rows() == 1);
  const SagaStatus saga = service.client.status(kept).value();
  CHECK(to_json(Value::trusted(saga.input().bytes())) == json);
  CHECK(saga.output<int>() == 7);
  CHECK(!service.client.status(dropped));
  CHECK(service.client.status(traced)->fields.data()["meta"]["traceparent"].as<std::string>() == "00-1");
  CHECK_THROWS(service.add("start", "gate", ""));
}

TEST_CASE("a bad row stays, with its error, and blocks no other") {
  Service service;
  REQUIRE(service.client.start({"gate", "taken", 1}));
  service.add("start", "gate", "broken", R"({"card": "sesame)");
  service.add("start", "gate", "taken", "2");
  service.add("start", "gate", "huge", fmt::format(R"("{}")", std::string(limits::payload_bytes, 'x')));
  service.add("start", "later", "early");
  service.add("later", "paid", "newer kind");
  service.add("signal", "og", "taken", "3");
  service.execute("INSERT INTO skald_outbox (name, id, format) VALUES ('gate', 'newer format', 2)");
  service.execute("INSERT INTO skald_outbox (name, id, meta) VALUES ('gate', 'meta', '[1]')");
  if (service.database->dialect() == "sqlite") service.add("start", "gate", "\xff");
  service.add("start", "gate", "good", "\xef\xbb\xbf{\r\n}");

  CHECK_THAT(service.flush(), Contains("Delivered 1,") && Contains("row 1 is parked") && !Contains("sesame"));
  CHECK(service.client.status("good"));
  CHECK(service.rows("error IS NULL") == 0);
  CHECK(service.rows("due_at IS NOT NULL") == 3);
  CHECK_THAT(service.error_of("broken"), Contains("bad_request: payload"));
  CHECK_THAT(service.error_of("huge"), Contains("too_large"));
  CHECK_THAT(service.error_of("early"), Contains("unknown_saga"));
  CHECK_THAT(service.error_of("newer kind"), Contains("not 'later'"));
  CHECK(service.rows("id = 'taken' AND (error LIKE 'conflict%' OR error LIKE '%no signal%')") == 2);

  REQUIRE(service.client.define("{saga: later, steps: [{name: wait, signal: go}]}"));
  service.execute("UPDATE skald_outbox SET payload = '{}', due_at = 0 WHERE id = 'broken'");
  CHECK_THAT(service.flush(), Contains("Delivered 2,"));
}

TEST_CASE("a row that its database's encoding cannot convey blocks no other") {
  const auto [encoding, values] = GENERATE(table<std::string, std::string>({
      {"SQL_ASCII", R"(E'bad\xff', E'"\xff"')"},
      {"LATIN1", R"('bad', '{"\u20ac": 1, "\u20ac": 2}')"},  // The error quotes the key.
  }));
  Service service{"postgres"};
  service.database->peek([name = encoding](Transaction& sql) {
    sql.execute(fmt::format(R"(CREATE DATABASE "{0}" ENCODING '{0}' TEMPLATE template0)", name));
  });
  service.name += "&dbname=" + encoding;
  service.database = service.open();
  const Outbox created{service.database};
  service.execute("INSERT INTO skald_outbox (name, id, payload) VALUES ('gate', " + values + ")");
  service.add("start", "gate", "good", R"("café")");

  CHECK_THAT(service.flush(), Contains("Delivered 1, deferred 0, parked 1."));
  CHECK(service.rows() == 1);
  CHECK(service.rows("error LIKE 'bad_request%'") == 1);
  CHECK(Data{service.client.status("good")->input().bytes()}.as<std::string>() == "café");
}

TEST_CASE("a row too large to read is parked unread") {
  const Service service{"sqlite"};
  service.add("start", "gate", "vast", std::string(json_bytes + 1, ' '));
  service.add("start", "gate", "good");
  CHECK_THAT(run(service.relay({"--once"})).output, Contains("Delivered 1, deferred 0, parked 1."));
  CHECK_THAT(service.error_of("vast"), Contains("too_large"));
}

TEST_CASE("a signal waits for its start, and the first of a name counts") {
  Service service;
  service.add("signal", "go", "late", "1");
  service.add("signal", "go", "never");
  CHECK_THAT(service.flush(), Contains("Delivered 0,") && Contains("parked 0"));
  service.execute("UPDATE skald_outbox SET due_at = $1", INT64_MAX);
  service.add("start", "gate", "late");
  service.add("signal", "go", "late", "2");
  CHECK_THAT(run(service.relay({"--once"})).output, Contains("Delivered 1,"));
  CHECK_THAT(service.flush(), Contains("Delivered 2,"));
  CHECK(service.client.status("late")->output<int>() == 1);

  service.add("start", "undefined", "held");
  service.add("signal", "go", "held");
  service.execute("UPDATE skald_outbox SET created_at = 0");
  CHECK_THAT(service.flush(), Contains("parked 1."));
  CHECK(service.rows("id = 'never' AND due_at IS NULL") == 1);
}

TEST_CASE("a row that was perhaps sent is not sent again once its saga may have expired") {
  Service service;
  const std::int64_t yesterday = (wall_clock() - 24h + 3s).time_since_epoch().count();
  for (const char* id : {"alive", "other"}) REQUIRE(service.client.start({"gate", id, id}));
  service.add("start", "gate", "alive", R"("alive")");
  service.add("signal", "go", "alive");
  service.add("start", "gate", "other");
  service.add("start", "gate", "gone");
  service.execute("UPDATE skald_outbox SET sent_at = $1", yesterday + 1'000);
  REQUIRE(service.client.start({"gate", "reused"}));
  service.execute("INSERT INTO skald_outbox (kind, name, id, sent_at) VALUES ('signal', 'go', 'reused', 0)");
  service.execute("INSERT INTO skald_outbox (name, id, created_at) VALUES ('gate', 'old but never sent', 0)");

  CHECK_THAT(service.flush(), Contains("Delivered 3, deferred 0, parked 3."));
  CHECK_THAT(service.error_of("other"), Contains("conflict"));
  CHECK_THAT(service.error_of("gone"), Contains("perhaps sent"));
  CHECK(!service.client.status("gone"));
  CHECK(service.client.status("reused")->state == SagaState::running);
  service.execute("UPDATE skald_outbox SET sent_at = NULL, due_at = 0 WHERE id = 'gone'");
  CHECK_THAT(service.flush(), Contains("Delivered 1,"));
}

TEST_CASE("a relay goes by the orchestrator's own retention") {
  const Service service{"sqlite", {"--retention", "1h"}};
  for (const auto& [id, age] : {std::pair{"recent", 50min}, std::pair{"old", 70min}}) {
    service.execute("INSERT INTO skald_outbox (name, id, sent_at) VALUES ('gate', $1, $2)", id,
                    (wall_clock() - age).time_since_epoch().count());
  }
  CHECK_THAT(service.flush(), Contains("Delivered 1, deferred 0, parked 1."));
  CHECK_THAT(service.error_of("old"), Contains("perhaps sent over 1h ago"));
}

TEST_CASE("a relay outlasts commits out of order, and outages on either side") {
  Service service{"postgres"};
  Process relay{service.relay({"--lease", "200ms", "--timeout", "500ms"}), {service.log}};
  const auto started = [&](std::string_view id) {
    return eventually([&] { return service.client.status(id).has_value(); });
  };
  service.open()->transact([&](Transaction& slow) {
    service.outbox.start(slow, "gate", 1, "first");
    service.add("start", "gate", "second");
    CHECK(started("second"));
    return true;
  });
  CHECK(started("first"));

  shared_postgres().crash();
  CHECK(service.logged("PostgreSQL: "));
  shared_postgres().start();
  REQUIRE(eventually([&] { return service.rows() == 0; }));
  service.stack.kill_orchestrator();
  service.add("start", "gate", "third");
  CHECK(service.logged("has not answered"));
  CHECK(service.rows("sent_at IS NULL") == 1);
  service.stack.restart_orchestrator();
  CHECK(started("third"));

  relay.signal(SIGTERM);
  CHECK(relay.wait(patience) == 0);
}

TEST_CASE("a relay names what is wrong, but no password") {
  const TemporaryFolder empty;
  const auto relaying = [&](const std::string& database) {
    return run({program("skald"), "--connect", "ipc://" + (empty / "none").string(), "--timeout", "50ms", "relay",
                "--once", database});
  };
  CHECK_THAT(relaying("postgre://me:sesame@db").output, Contains("postgresql:// URL") && !Contains("sesame"));
  CHECK_THAT(relaying("postgresql://me:sesame@/shop?host=" + empty.path().string()).output,
             Contains("PostgreSQL: connection") && !Contains("sesame"));
  CHECK(relaying(empty / "misspelt.db").status == 2);
  CHECK(std::filesystem::is_empty(empty.path()));

  const SqlDatabase data{"sqlite"};
  CHECK(relaying(data.name).status == 0);
  data.execute("INSERT INTO skald_outbox (name) VALUES ('gate')");
  CHECK(relaying(data.name).status == 3);
}

TEST_CASE("a read waits while SQLite recovers from a writer that was killed") {
  const SqlDatabase data{"sqlite"};
  const Outbox outbox{data.database};
  data.execute("INSERT INTO skald_outbox (name) VALUES ('gate')");
  // As the process that recovers leaves the log's index: with no header, and with its first three locks held.
  const Descriptor index{::open((data.name + "-shm").c_str(), O_RDWR), "cannot open the index"};
  struct flock locks = {.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = 120, .l_len = 3};
  REQUIRE(::fcntl(index.get(), F_OFD_SETLK, &locks) == 0);
  REQUIRE(::pwrite(index.get(), std::string(96, '\0').data(), 96, 0) == 96);

  auto rows = std::async(std::launch::async, [&] { return data.one("SELECT count(*) FROM skald_outbox"); });
  CHECK(rows.wait_for(100ms) == std::future_status::timeout);
  locks.l_type = F_UNLCK;
  REQUIRE(::fcntl(index.get(), F_OFD_SETLK, &locks) == 0);
  CHECK(rows.get() == 1);
}

TEST_CASE("two relays, killed 20 times under load, lose and double nothing") {
  Service service;
  std::atomic<bool> loading = true;
  auto load = std::async(std::launch::async, [&, database = service.open()] {
    int sagas = 0;
    for (; loading; std::this_thread::sleep_for(5ms)) {
      database->transact([&](Transaction& sql) {
        for (const int end = sagas + 20; sagas < end; ++sagas) {
          service.outbox.signal(sql, service.outbox.start(sql, "gate", sagas), "go", sagas);
        }
        return true;
      });
    }
    return sagas;
  });
  // Also after an exception, or the future would wait for ever.
  const std::shared_ptr<void> stop_loading{nullptr, [&](void*) { loading = false; }};

  std::array<std::optional<Process>, 2> relays;
  const auto replace = [&](int which) {
    relays.at(which).emplace(service.relay({"--lease", "200ms"}), Process::Options{service.log});
  };
  replace(0);
  replace(1);
  std::mt19937 chance{1};
  for (int kill = 0; kill < 20; ++kill) {
    CHECK(eventually([&] { return service.rows("sent_at IS NOT NULL") > 0; }));
    std::this_thread::sleep_for(std::chrono::microseconds{chance() % 60'000});  // Picks the moment to die.
    replace(kill % 2);
  }
  loading = false;
  const int sagas = load.get();
  REQUIRE(eventually([&] { return service.rows() == 0; }));

  std::vector<int> seen(sagas);
  ListRequest request{.limit = 1000};
  do {
    const SummaryPage page = service.client.list(request).value();
    for (const Summary& saga : page.sagas) ++seen.at(saga.output<int>());
    request.cursor = page.cursor;
  } while (!request.cursor.empty());
  CHECK(std::ranges::count(seen, 1) == sagas);
}
