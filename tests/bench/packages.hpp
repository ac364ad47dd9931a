// How to run package.py and package.mjs.
#pragma once

#include "tests/bench/bench.hpp"

namespace skald::bench {

// `style` is "node", or for Python "threads" or "asyncio".
test::Words package_command(const std::string& role, const std::string& style, const std::string& argument);
test::Words package_environment(const Rig& rig);

}  // namespace skald::bench
