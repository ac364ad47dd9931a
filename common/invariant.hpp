#pragma once

namespace skald {

[[noreturn]] void broken_invariant(const char* claim, const char* file = __builtin_FILE(), int line = __builtin_LINE());

// Checked in every build: a restart from Redis is safer than going on from a wrong state.
inline void invariant(bool holds, const char* claim, const char* file = __builtin_FILE(), int line = __builtin_LINE()) {
  if (!holds) [[unlikely]] {
    broken_invariant(claim, file, line);
  }
}

}  // namespace skald
