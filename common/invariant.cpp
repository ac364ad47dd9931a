#include "common/invariant.hpp"

#include <cstdio>
#include <cstdlib>

namespace skald {

void broken_invariant(const char* claim, const char* file, int line) {
  std::fprintf(stderr, "%s:%d: a bug in Skald broke the invariant that %s\n", file, line, claim);
  std::abort();
}

}  // namespace skald
