// --max-memory goes by each saga's guess at its own size. Here the allocator checks the guess.
#include <catch2/catch.hpp>
#include <malloc.h>

#include "common/limits.hpp"
#include "common/writer.hpp"
#include "orchestrator/saga/rules.hpp"

namespace skald::saga {
namespace {

std::size_t allocated() {
  const struct mallinfo2 heap = ::mallinfo2();
  return heap.uordblks + heap.hblkhd;
}

struct Crowd {
  static constexpr std::size_t size = 500;

  // Each saga errs so many times, and once more at length.
  Crowd(std::size_t input_bytes, int errors) {
    Writer{input}.write(std::string(input_bytes, 'x'));
    sagas.reserve(size);
    const std::size_t before = allocated();
    while (sagas.size() < size) {
      const record::Started started{1, sagas.size(), "id", "order", 1, Value::trusted(input), {}, {}};
      Saga& saga = sagas.emplace_back(*definition, turn.now, started, turn.record);
      Rules{saga, turn}.start();
      for (int count = 0; count < errors; ++count) Rules{saga, turn}.expire(answer(saga, {Status::error, {}, "down"}));
      answer(saga, {Status::error, {}, std::string(300, 'x')});
      counted += saga.footprint() - sizeof saga;
    }
    taken = allocated() - before;
  }

  Address answer(Saga& saga, const Outcome& outcome) {
    const Ticket ticket = std::exchange(turn.tickets, {}).at(0);
    const Sending sending = Rules{saga, turn}.send(ticket).value();
    Rules{saga, turn}.answer(sending, outcome);
    turn.now = saga.find(ticket.address)->action.due;
    turn.timers.clear();
    return ticket.address;
  }

  std::shared_ptr<const Definition> definition =
      definition::compile("{saga: order, steps: [{name: a, action: do, compensation: undo, retry: {attempts: 99}}]}")
          .value();
  Turn turn{.epoch = 1};
  std::string input;
  std::vector<Saga> sagas;
  std::size_t counted = 0;
  std::size_t taken = 0;
};

TEST_CASE("a saga counts all the memory that it takes, however large it is and however often it errs") {
  const Crowd crowd{GENERATE(as<std::size_t>{}, 10, 10 * limits::kib), GENERATE(0, 40)};
  CHECK(crowd.taken <= crowd.counted);
}

TEST_CASE("a large input does not come to take twice its size") {
  const Crowd crowd{10 * limits::kib, 0};
  CHECK(crowd.counted < Crowd::size * 15 * limits::kib);
}

}  // namespace
}  // namespace skald::saga
