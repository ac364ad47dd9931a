// Runs docs/participants.md: its C++ is built into a plugin, and its SQL and definitions are read from the page.
#include <catch2/catch.hpp>
#include <skald/client.hpp>

#include "tests/participant/servers.hpp"

using namespace skald;
using namespace skald::test;

namespace {

std::vector<std::string> blocks_in(std::string_view language) {
  const std::string page = contents_of(source_folder() / "docs/participants.md");
  const std::string fence = fmt::format("```{}\n", language);
  std::vector<std::string> blocks;
  for (std::size_t at = page.find(fence); at != std::string::npos; at = page.find(fence, at)) {
    at += fence.size();
    blocks.push_back(page.substr(at, page.find("```", at) - at));
  }
  return blocks;
}

struct Page : SqlDatabase {
  Page() : SqlDatabase{"sqlite"} {
    for (const std::string& sql : blocks_in("sql")) execute(sql);
    for (const std::string& definition : blocks_in("yaml")) client.define(definition).value();
    stack.add_worker({"--plugin", build_folder() / "tests/plugins/page.so", "--set", "page.database=" + name});
    execute("INSERT INTO orders (number, total) VALUES (1, 30); INSERT INTO accounts VALUES ('ann', 100000)");
  }

  // Returns the saga's id once it waits at `step`.
  std::string start_until(const std::string& saga, const Payload& input, std::size_t step) {
    std::string id = client.start({.saga = saga, .input = input}).value().id;
    REQUIRE(eventually([&] { return client.status(id)->steps.at(step).state == "pending"; }));
    return id;
  }
  SagaState finish(const std::string& saga, const Payload& input) {
    return client.start({.saga = saga, .input = input, .wait = patience}).value().state;
  }
  SagaState after(const Result<Summary>& steered) { return client.status(steered.value().id, {patience})->state; }
  [[nodiscard]] std::int64_t balance() const { return one("SELECT balance FROM accounts"); }

  Stack stack;
  Client client = Client::connect({stack.endpoint()}).value();
};

}  // namespace

TEST_CASE_METHOD(Page, "a semantic lock turns a second saga away") {
  const Payload revision = fields("order", 1, "total", 40);
  const std::string first = start_until("revise", revision, 1);
  CHECK(finish("revise", revision) == SagaState::compensated);
  CHECK(one<std::string>("SELECT state FROM orders") == "revising");
  CHECK(after(client.cancel(first)) == SagaState::compensated);
  CHECK(after(client.signal(start_until("revise", revision, 1), "agreed")) == SagaState::completed);
  CHECK(one("SELECT total FROM orders WHERE state = 'open'") == 40);
}

TEST_CASE_METHOD(Page, "a commutative compensation keeps another saga's update") {
  const std::string first = start_until("withdraw", fields("account", "ann", "amount", 10), 1);
  CHECK(after(client.signal(start_until("withdraw", fields("account", "ann", "amount", 5), 1), "paid_out")) ==
        SagaState::completed);
  CHECK(after(client.cancel(first)) == SagaState::compensated);
  CHECK(balance() == 99'995);
}

TEST_CASE_METHOD(Page, "a pessimistic view shows no credit that could be taken back") {
  const Payload refund = fields("order", 1, "account", "ann", "amount", 30);
  const std::string id = start_until("refund", refund, 0);
  CHECK(balance() == 100'000);
  CHECK(after(client.signal(id, "returned")) == SagaState::completed);
  CHECK(after(client.signal(start_until("refund", refund, 0), "returned")) == SagaState::compensated);
  CHECK(balance() == 100'030);
}

TEST_CASE_METHOD(Page, "a reread value stops the approval of what has changed") {
  const std::string stale = start_until("approve", fields("order", 1), 1);
  CHECK(after(client.signal(start_until("revise", fields("order", 1, "total", 900), 1), "agreed")) ==
        SagaState::completed);
  CHECK(after(client.signal(stale, "reviewed")) == SagaState::compensated);
  CHECK(after(client.signal(start_until("approve", fields("order", 1), 1), "reviewed")) == SagaState::completed);
}

TEST_CASE_METHOD(Page, "a version file gives one result in any order") {
  const auto change = [&](int order, int version, std::string_view address) {
    CHECK(finish("redirect", fields("order", order, "version", version, "address", address)) == SagaState::completed);
  };
  change(1, 1, "home");
  change(1, 2, "work");
  change(2, 2, "work");
  change(2, 1, "home");
  CHECK(one("SELECT count(*) FROM deliveries WHERE address = 'work'") == 2);
}

TEST_CASE_METHOD(Page, "only a risky transfer waits, and only for another risky one") {
  const Payload large = fields("account", "ann", "amount", 20'000);
  const std::string first = start_until("transfer", large, 0);
  const std::string second = client.start({.saga = "transfer", .input = large})->id;
  CHECK(finish("transfer", fields("account", "ann", "amount", 5)) == SagaState::completed);
  CHECK(client.status(second)->lock->holder == first);
  CHECK(after(client.signal(first, "reviewed")) == SagaState::completed);
  CHECK(balance() == 79'995);
}
