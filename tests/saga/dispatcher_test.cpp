// How a queue is shared among the workers that offer its handler.
#include <catch2/catch.hpp>

#include "tests/saga/rig.hpp"

namespace skald::test {
namespace {

// How many commands each worker gets, of those that get any, when one commit frees them all.
std::vector<int> shares_of(int commands, int workers, int capacity) {
  Rig rig;
  rig.send("client", Message{"define"}.with("source", "{saga: one, steps: [{name: only, action: work, pivot: true}]}"));
  for (int worker = 0; worker < workers; ++worker) {
    rig.send(std::to_string(worker), Message{R"(hello handlers=["work"])"}.with("capacity", capacity));
  }
  rig.hold_commits(true);
  while (commands-- > 0) rig.send("client", "start saga=one");
  rig.hold_commits(false);

  std::map<std::string, int> counts;
  for (const Rig::Delivery& delivery : rig.take_deliveries()) {
    if (delivery.message["op"] == "command") ++counts[delivery.to];
  }
  std::vector<int> shares;
  shares.reserve(counts.size());
  for (const auto& [worker, count] : counts) shares.push_back(count);
  return shares;
}

TEST_CASE("workers take turns, in runs only if both the queue and their capacity are large") {
  CHECK(shares_of(40, 20, 16) == std::vector(20, 2));
  CHECK(shares_of(12, 6, 4096) == std::vector(6, 2));
  CHECK(shares_of(400, 2, 4096) == std::vector(2, 200));
  CHECK(shares_of(400, 100, 4096) == std::vector(8, 50));
  CHECK(shares_of(400, 100, 320) == std::vector(40, 10));
  CHECK(shares_of(400, 3, 64) == std::vector(3, 64));
}

}  // namespace
}  // namespace skald::test
