// How hard one seed's world is. Each seed leaves out some faults altogether, so that the others get to go deep.
#pragma once

#include <array>
#include <string_view>

#include "orchestrator/scheduler/gate.hpp"
#include "tests/sim/dice.hpp"

namespace skald::sim {

inline constexpr auto handlers = names<std::size_t>("h0", "h1", "h2", "h3", "h4");
inline constexpr std::size_t handler_count = handlers.words.size();

inline constexpr std::uint32_t sagas_per_seed = 100;
// No simulated worker ever holds this many commands.
inline constexpr std::uint32_t ample_capacity = 100'000;
// All the ordinary delays of timers, turns and commits come to less than this.
inline constexpr Duration slack{250};

struct Climate {
  explicit Climate(Dice& dice);

  // Odds in percent. They are zero once the world has healed.
  struct Faults {
    double drop = 0, repeat = 0, straggle = 0;           // Of a message.
    double err = 0, dawdle = 0, defer = 0, release = 0;  // Of a command.
    double stubborn = 0;                                 // Of a key: it errs scores of times.
    double meddle = 0;                                   // Of a saga, three times over: an operator steps in.
    double relapse = 0;                                  // Of a restart: another crash soon follows.
    double absence = 0;                                  // Of a closed connection: its party is slow to come back.
  } faults;

  // Odds, in percent, that outlast the healing, because a participant stays true to itself.
  double refuse = 0, careless = 0, oversize = 0;

  Duration storm;  // How long sagas start and faults strike.
  Duration latency, store_latency, timer_lag, retention;
  std::uint32_t crashes, outages, worker_mishaps, sick_spells;
  bool cramped;  // Workers have few slots.
  bool bulky;    // Inputs are large, so that the log outgrows its slack.
  bool healed = false;
  scheduler::Policies policies;
};

}  // namespace skald::sim
