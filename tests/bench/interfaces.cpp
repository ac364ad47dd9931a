// The same operations through every interface, small and ten times as large. It prints tables in Markdown.
#include <algorithm>

#include "common/random.hpp"
#include "tests/bench/callers.hpp"
#include "tests/bench/packages.hpp"

namespace skald::bench {
namespace {

struct BasketLine {
  std::string sku;
  int count;
  double price;
  bool hot;
  std::int64_t at;
  SKALD_FIELDS(sku, count, price, hot, at)
};

// Each line is 50 bytes of msgpack, in 11 values.
std::vector<BasketLine> basket_of(std::size_t lines) {
  std::vector<BasketLine> basket;
  for (int line = 0; basket.size() < lines; ++line) {
    basket.push_back(
        {fmt::format("{:05}", line), line % 9, line % 100 + 0.95, line % 2 == 0, 1'800'000'000'000 + line});
  }
  return basket;
}

// Its items are done, and it waits for the signal `go`.
std::string saga_with_items(Client& client, std::size_t items) {
  must(client.define(R"(
saga: items
steps:
  - {name: reserve, action: noop.ok, compensation: noop.ok, each: "${input}"}
  - {name: review, signal: go}
)"));
  std::string id = must(client.start({.saga = "items", .input = std::vector<int>(items)})).id;
  expect(test::eventually([&] { return must(client.status(id)).steps.front().state == "completed"; }), "items end");
  return id;
}

// Each of these makes ready for one call, and gives its request.

Payload start_of_basket(Client& /*client*/, std::size_t lines) {
  return fields("op", "start", "saga", "order", "wait", true, "input", basket_of(lines));
}

Payload start_of_echo(Client& client, std::size_t lines) {
  must(client.define("{saga: echo, steps: [{name: e, action: echo, read_only: true}], output: '${size(steps.e)}'}"));
  return fields("op", "start", "saga", "echo", "wait", true, "input", basket_of(lines));
}

Payload status_of_basket(Client& client, std::size_t lines) {
  must(client.define("{saga: waits, steps: [{name: review, signal: go}]}"));
  const std::string id = must(client.start({.saga = "waits", .id = "basket", .input = basket_of(lines)})).id;
  return fields("op", "status", "id", id);
}

Payload history_of_items(Client& client, std::size_t items) {
  return fields("op", "status", "id", saga_with_items(client, items), "history", true);
}

Payload signal_to_items(Client& client, std::size_t items) {
  return fields("op", "signal", "id", saga_with_items(client, items), "name", "go");
}

Payload cancel_of_items(Client& client, std::size_t items) {
  return fields("op", "cancel", "id", saga_with_items(client, items));
}

Payload page_of_finished(Client& client, std::size_t sagas) {
  client.start_all(std::vector<StartRequest>(sagas, {.saga = "order", .wait = until_settled}));
  return fields("op", "list", "limit", sagas);
}

Payload definition_of_steps(Client& /*client*/, std::size_t steps) {
  std::string source = fmt::format("saga: s{}\nsteps:\n", random_id());
  for (std::size_t step = 0; step < steps; ++step) {
    source += fmt::format("  - {{name: s{}, action: noop.ok, compensation: noop.ok, input: '${{input.a}}'}}\n", step);
  }
  return fields("op", "define", "source", source);
}

using ReplyCheck = std::function<bool(const Data& reply, std::size_t size)>;

ReplyCheck in_state(const std::string& state) {
  return [state](const Data& reply, std::size_t /*size*/) { return reply["state"].as<std::string>() == state; };
}

ReplyCheck with_as_many(const std::string& field) {
  return [field](const Data& reply, std::size_t size) { return reply[field].elements().size() >= size; };
}

bool is_first_version(const Data& reply, std::size_t /*size*/) { return reply["version"].as<int>() == 1; }
bool is_whole_echo(const Data& reply, std::size_t size) { return reply["output"].as<std::size_t>() == size; }

struct Operation {
  std::string_view name;
  Payload (*prepare)(Client&, std::size_t size);
  ReplyCheck check;
  std::vector<std::pair<std::size_t, std::string_view>> sizes;
};

std::vector<Operation> operations() {
  const decltype(Operation::sizes) counts{{100, "100"}, {1000, "1,000"}}, baskets{{8000, "400 KB"}, {80'000, "4 MB"}};
  return {
      {"`start` and wait: input", start_of_basket, in_state("completed"), {{2, "100 B"}, baskets[0], baskets[1]}},
      {"`status`: input", status_of_basket, with_as_many("input"), baskets},
      {"`status` with history: items", history_of_items, with_as_many("history"), counts},
      {"`signal` that ends a saga: items", signal_to_items, in_state("completed"), counts},
      {"`cancel`: items", cancel_of_items, in_state("compensating"), counts},
      {"`list`: finished sagas", page_of_finished, with_as_many("sagas"), counts},
      {"`define`: steps", definition_of_steps, is_first_version, counts},
  };
}

// The median, as a cell of the table.
std::string time_calls(HttpRig& http, Caller* caller, const Operation& operation, std::size_t size) {
  std::vector<Payload> requests(5);
  for (Payload& request : requests) request = operation.prepare(http.rig.client, size);
  std::vector<double> times;
  for (const auto& [milliseconds, reply] : caller(http, requests)) {
    expect(operation.check(reply.data("reply"), size), fmt::format("the reply is right for {}", operation.name));
    times.push_back(milliseconds);
  }
  const double typical = median(times);
  return fmt::format(" {:.{}f} |", typical, typical < 10 ? 1 : 0);
}

template <typename Cells>
void print_rows(const Operation& operation, Cells cells) {
  for (std::string_view name = operation.name; const auto& [size, label] : operation.sizes) {
    fmt::print("| {} | {} |{}\n", std::exchange(name, ""), label, cells(size));
    std::fflush(stdout);
  }
}

void time_interfaces() {
  fmt::print("| ms a call | | ZeroMQ | C++ | HTTP | `skald` | Python | Node |\n|---|--:|--:|--:|--:|--:|--:|--:|\n");
  for (const Operation& operation : operations()) {
    print_rows(operation, [&](std::size_t size) {
      std::string cells;
      for (Caller* caller :
           {call_by_zeromq, call_by_client, call_by_http, call_by_command, call_by_python, call_by_node}) {
        HttpRig http;  // Afresh, so that none pays for rewriting what others have stored.
        cells += time_calls(http, caller, operation, size);
      }
      return cells;
    });
  }

  fmt::print("\n| ms a saga | | Python | Node |\n|---|--:|--:|--:|\n");
  const Operation echo{"A worker returns its input", start_of_echo, is_whole_echo, operations().front().sizes};
  print_rows(echo, [&](std::size_t size) {
    std::string cells;
    for (const char* style : {"threads", "node"}) {
      HttpRig http;
      const Process worker{package_command("worker", style, "16"), {{}, package_environment(http.rig)}};
      cells += time_calls(http, call_by_zeromq, echo, size);
    }
    return cells;
  });
}
const Benchmark interfaces{"interfaces", time_interfaces};

}  // namespace
}  // namespace skald::bench
