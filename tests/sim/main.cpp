// skald-sim: docs/simulator.md describes it.
#include <atomic>
#include <csignal>
#include <map>
#include <mutex>
#include <thread>

#include <fmt/compile.h>
#include <unistd.h>

#include "common/flags.hpp"
#include "common/log.hpp"
#include "tests/sim/climate.hpp"
#include "tests/sim/fleet/simulation.hpp"
#include "tests/sim/simulation.hpp"

namespace skald::sim {
namespace {

struct Options {
  std::optional<std::uint64_t> seed;
  std::uint64_t first_seed = 1;
  std::uint64_t seeds = 1'000'000 / sagas_per_seed;
  unsigned threads = std::max(std::thread::hardware_concurrency(), 1U);
  bool keep_going = false;
  bool fleet = false;
};

// The kind of sights picks the simulation.
template <typename Seen>
struct Tally {
  Seen sights;
  std::uint64_t seeds = 0;
  std::map<std::uint64_t, std::string> broken;  // By seed.
};

thread_local std::uint64_t running_seed = 0;

// A broken invariant aborts, and the seed must not go down with it.
void name_the_seed(int signal) {
  std::array<char, 64> line;
  const char* end = fmt::format_to(line.data(), FMT_COMPILE("seed {}: the program crashed\n"), running_seed);
  [[maybe_unused]] const auto written = ::write(STDERR_FILENO, line.data(), end - line.data());
  std::signal(signal, SIG_DFL);
}

// Some seeds run twice, to show that they can be replayed.
template <typename Seen>
Verdict run_seed(std::uint64_t seed, Seen& sights) {
  constexpr std::uint64_t one_in = 64;
  Verdict verdict = simulate(seed, sights, false);
  if (Seen again; seed % one_in == 0 && simulate(seed, again, false).digest != verdict.digest) {
    verdict.broken_promise = "a seed always runs the same way";
  }
  return verdict;
}

// Seeds are taken in order and each is run to its end, so the lowest that fails is found with any number of threads.
template <typename Seen>
Tally<Seen> run_seeds(const Options& options) {
  const std::uint64_t end = options.first_seed + options.seeds;
  std::atomic<std::uint64_t> next = options.first_seed;
  std::mutex mutex;
  Tally<Seen> tally;
  const auto work = [&] {
    while ((running_seed = next++) < end) {
      Seen sights;
      Verdict verdict = run_seed(running_seed, sights);
      const std::lock_guard lock{mutex};
      ++tally.seeds;
      std::ranges::transform(tally.sights.counts, sights.counts, tally.sights.counts.begin(), std::plus{});
      if (verdict.broken_promise.empty()) continue;
      tally.broken[running_seed] = std::move(verdict.broken_promise);
      if (!options.keep_going) next = end;
    }
  };
  std::vector<std::jthread> threads(options.threads);
  for (std::jthread& thread : threads) thread = std::jthread{work};
  threads.clear();
  return tally;
}

template <typename Seen>
int replay(std::uint64_t seed) {
  Seen sights;
  const Verdict verdict = simulate(running_seed = seed, sights, true);
  fmt::print("seed {}: {}\n", seed,
             verdict.broken_promise.empty() ? "no violation" : "broken: " + verdict.broken_promise);
  return verdict.broken_promise.empty() ? 0 : 1;
}

template <typename Seen>
int explore(const Options& options) {
  const Time began = wall_clock();
  const Tally<Seen> tally = run_seeds<Seen>(options);
  for (const auto& [seed, promise] : tally.broken) fmt::print("seed {}: broken: {}\n", seed, promise);
  if (!tally.broken.empty()) {
    fmt::print("Replay the first with: make sim SEED={}{}\n", tally.broken.begin()->first,
               options.fleet ? " FLEET=1" : "");
    return 1;
  }
  for (std::size_t index = 0; const std::uint64_t count : tally.sights.counts) {
    const std::string_view name = Seen::words.at(index++);
    fmt::print("{:>10} {:<22}{}", count, name, index % 3 == 0 || index == tally.sights.counts.size() ? "\n" : "");
  }
  fmt::print("{} sagas in {} seeds and {:.1f} s, with no violation\n", tally.sights.sagas(), tally.seeds,
             std::chrono::duration<double>{wall_clock() - began}.count());
  if (!std::ranges::contains(tally.sights.counts, 0)) return 0;
  fmt::print("But the situations that show 0 were never reached, so they have not been tested.\n");
  return 1;
}

template <typename Seen>
int run(const Options& options) {
  return options.seed ? replay<Seen>(*options.seed) : explore<Seen>(options);
}

}  // namespace
}  // namespace skald::sim

int main(int count, char** arguments) {
  using namespace skald;
  sim::Options options;
  constexpr std::uint64_t most = 1ULL << 62;
  Flags flags{"skald-sim", "sim", "Runs the scheduler in simulated worlds, and checks every saga rule."};
  flags.boolean("--fleet", options.fleet, "Simulate several orchestrators and partitions");
  flags.number("--seed N", options.seed, 0, most, "Replay this one seed, with a trace");
  flags.number("--seeds COUNT", options.seeds, 1, most, "Run so many seeds, each with about a hundred sagas");
  flags.number("--first-seed N", options.first_seed, 0, most, "Begin with this seed");
  flags.number("--jobs COUNT", options.threads, 1, 1024, "Seeds to run at once");
  flags.boolean("--keep-going", options.keep_going, "Go on after a violation, and list them all");
  if (const auto status = flags.parse(count, arguments)) return *status;

  log::configure(log::Level::off, log::Format::text);
  std::setvbuf(stdout, nullptr, _IOLBF, 0);  // So that a crash loses none of the trace.
  for (const int signal : {SIGABRT, SIGSEGV}) std::signal(signal, sim::name_the_seed);
  return options.fleet ? sim::run<sim::several::Sights>(options) : sim::run<sim::Sights>(options);
}
