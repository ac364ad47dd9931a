#pragma once

#include <functional>

#include "orchestrator/store/layout.hpp"

namespace skald::store {

// Reads all that a new owner needs. `between_reads` is for keeping the lease while a long log is read.
scheduler::Recovered recover(redis::Connection& redis, const Keys& keys, const std::function<void()>& between_reads);

}  // namespace skald::store
