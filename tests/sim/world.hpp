// What all the actors of one seed share.
#pragma once

#include "tests/sim/tap.hpp"

namespace skald::sim {

struct World {
  World(std::uint64_t seed, Sights& seen, bool tracing)
      : dice{seed}, sights{seen}, tap{ledger, timeline, requests, tracing} {}

  [[nodiscard]] Time now() const { return timeline.now(); }

  // Makes a request, which lasts as long as the world. `write` adds the fields after `op` and `ref`.
  Request& request(std::string_view op, auto write) {
    const std::size_t ref = requests.size();
    Request& made = requests.emplace_back();
    MapWriter fields{made.bytes};
    write(fields.field("op", op).field("ref", ref));
    return made;
  }

  // Plans `count` mishaps, each at a random moment of the storm.
  void scatter(std::uint32_t count, const std::function<void()>& event) {
    while (count-- > 0) timeline.after(dice.up_to(climate.storm), event);
  }

  Dice dice;
  Sights& sights;
  Climate climate{dice};
  Timeline timeline;
  std::deque<Request> requests;
  Ledger ledger{climate, sights};
  Tap tap;
};

}  // namespace skald::sim
