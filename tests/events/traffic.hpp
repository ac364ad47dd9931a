#pragma once

#include <thread>

#include <catch2/catch.hpp>

#include "tests/events/rig.hpp"

namespace skald::test {

inline constexpr std::string_view two_hops = "a:placed>reserved b:reserved>done";

// Rounds of one event for each flow, every seventh of which fails once at each hop. Two in three are large enough
// to be parked meanwhile.
class Traffic {
 public:
  static constexpr int flows = 40;

  explicit Traffic(Choreography& rig) : rig_{rig} {}

  void round() {
    const std::string pad = fmt::format(R"(, "pad": "{}")", std::string(rounds_ % 3 == 2 ? 0 : 1'100, 'x'));
    rig_.publish_round("placed", flows, rounds_, pad + (rounds_ % 7 == 3 ? R"(, "errors": 1)" : ""));
    ++rounds_;
  }
  // Keeps it up, and leaves some in flight.
  void until(const std::function<bool()>& condition) {
    REQUIRE(eventually([&] {
      round();
      std::this_thread::sleep_for(Duration{20});
      return condition();
    }));
    round();
  }
  void until_served() {
    const int wanted = rounds_;
    until([&] {
      std::set<std::string> served;
      for (const Attempt& line : rig_.attempts("b")) {
        if (line.n >= wanted) served.insert(line.flow);
      }
      return served.size() == flows;
    });
  }

  // Each event that was published has led to one `done`, in its flow's order. No handler has skipped ahead.
  void audit() {
    REQUIRE(rig_.settles());
    const auto by_flow = [&](std::string_view type) {
      std::map<std::string, Words> data;
      for (const Stored& event : rig_.stored(type)) data[event.flow].push_back(event.data);
      return data;
    };
    const auto placed = by_flow("placed");
    for (const auto& [flow, data] : placed)
      REQUIRE(std::set<std::string>(data.begin(), data.end()).size() == std::size_t(rounds_));
    CHECK(placed.size() == flows);
    CHECK((by_flow("done") == placed));
    std::map<std::string, int> next;
    int skips = 0;
    for (const Attempt& line : rig_.attempts()) {
      int& expected = next[line.subscriber + line.flow];
      skips += line.n > expected ? 1 : 0;
      expected = std::max(expected, line.n + 1);
    }
    CHECK(skips == 0);
    CHECK(rig_.dead().empty());
  }

 private:
  Choreography& rig_;
  int rounds_ = 0;
};

}  // namespace skald::test
