#include "common/spinner.hpp"

#include <catch2/catch.hpp>

namespace skald::test {
namespace {

using namespace std::chrono_literals;

// A sleep stands for a process that is stopped.
void stall() { std::this_thread::sleep_for(4ms); }

bool spins(Spinner& spinner) {
  return spinner.spin_until([] { return true; });
}

TEST_CASE("a spinner goes on after a stall, but not after many") {
  Spinner spinner{true};
  const bool while_spinning = GENERATE(true, false);
  const auto suffer = [&] {
    if (!while_spinning) stall();
    spinner.spin_until([&] {
      if (while_spinning) stall();
      return true;
    });
  };
  REQUIRE(spins(spinner));
  suffer();
  CHECK(spins(spinner));
  for (int count = 0; count < 4; ++count) suffer();
  CHECK_FALSE(spins(spinner));
}

TEST_CASE("the time that its caller sleeps is no stall") {
  Spinner spinner{true};
  for (int count = 0; count < 8; ++count) {
    REQUIRE(spins(spinner));
    spinner.note_load(100);
    REQUIRE_FALSE(spins(spinner));
    stall();
    for (int turn = 0; turn < 20; ++turn) spinner.note_load(1);
  }
  CHECK(spins(spinner));
}

}  // namespace
}  // namespace skald::test
