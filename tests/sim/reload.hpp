#pragma once

#include "orchestrator/scheduler/memory_store.hpp"
#include "orchestrator/scheduler/scheduler.hpp"
#include "tests/sim/world.hpp"

namespace skald::sim {

// Loads a second scheduler from a copy of the store, and checks that both give one status of each unfinished saga.
// `live` must be at the start of a turn, with all its batches committed.
void compare_reload(World& world, scheduler::Scheduler& live, scheduler::MemoryStore store);

}  // namespace skald::sim
