// usage: skald-bench [NAME...]
#include <algorithm>

#include "tests/bench/bare_loop.hpp"
#include "tests/bench/bench.hpp"

int main(int count, char** arguments) {
  using namespace skald::bench;
  const std::vector<std::string> words(arguments + 1, arguments + count);
  try {
    if (words.size() == 4 && words[0] == "--bare-relay") relay_barely(words[1], words[2], words[3]);
    if (words.size() == 2 && words[0] == "--bare-worker") work_barely(words[1]);
    for (const std::string& name : words) expect(Benchmark::all().contains(name), name + " is a benchmark");
    for (const auto& [name, benchmark] : Benchmark::all()) {
      if (words.empty() ? benchmark->when == Benchmark::only_by_name : !std::ranges::contains(words, name)) continue;
      fmt::print("{}\n", name);
      benchmark->run();
    }
    return 0;
  } catch (const std::exception& failure) {
    fmt::print(stderr, "skald-bench: {}\n", failure.what());
    return 1;
  }
}
