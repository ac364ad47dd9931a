#include <sstream>

#include <catch2/catch.hpp>
#include <fmt/format.h>

#include "common/limits.hpp"
#include "tests/saga/transcript.hpp"
#include "tests/support/surroundings.hpp"

namespace skald::test {
namespace {

namespace fs = std::filesystem;

const fs::path folder = source_folder() / "tests/saga/transcripts";

struct Order : Transcript {
  Order() { define(contents_of(folder / "order.yaml")); }
};

std::string single_spaced(std::string_view text) {
  std::istringstream words{std::string{text}};
  std::string joined;
  for (std::string word; words >> word;) joined += (joined.empty() ? "" : " ") + word;
  return joined;
}

// Nothing if the line came true.
std::string mismatch_in(Transcript& transcript, std::string_view line) {
  constexpr std::string_view arrow = "→";
  const std::size_t split = line.find(arrow);
  const std::string expected = split == std::string_view::npos ? "" : single_spaced(line.substr(split + arrow.size()));
  try {
    const std::string actual = transcript.play(line.substr(0, split));
    return actual == expected ? "" : fmt::format("expected: {}\n  actual: {}", expected, actual);
  } catch (const std::exception& failure) {
    return failure.what();
  }
}

// A transcript ends at its first mismatch, since the lines after it would only add noise.
void play_file(const fs::path& file) {
  std::istringstream lines{contents_of(file)};
  std::vector<std::string> for_all;
  std::optional<Order> transcript;
  std::string source, title;
  int number = 0;
  for (std::string line; ++number, std::getline(lines, line);) {
    if (line.starts_with('|')) {
      source += line.substr(1) + '\n';
      continue;
    }
    if (title.empty() && !source.empty()) for_all.push_back(source);
    if (transcript && !source.empty()) transcript->define(source);
    source.clear();
    if (line.starts_with("==")) {
      title = line;
      transcript.emplace();
      for (const std::string& shared : for_all) transcript->define(shared);
    } else if (transcript && !line.empty() && !line.starts_with('#')) {
      const std::string mismatch = mismatch_in(*transcript, line);
      INFO(fmt::format("{}:{}\n{}\n{}\n{}", file.string(), number, title, line, mismatch));
      CHECK(mismatch.empty());
      if (!mismatch.empty()) transcript.reset();
    }
  }
  CHECK_FALSE(title.empty());
}

TEST_CASE("transcripts") {
  std::set<fs::path> files{fs::directory_iterator{folder}, {}};
  std::erase_if(files, [](const fs::path& file) { return file.extension() != ".txt"; });
  REQUIRE_FALSE(files.empty());
  for (const fs::path& file : files) {
    DYNAMIC_SECTION(file.stem().string()) { play_file(file); }
  }
}

TEST_CASE_METHOD(Order, "a transcript that is wrong is noticed") {
  CHECK(mismatch_in(*this, "start order → payment.charge #1") ==
        "expected: payment.charge #1\n  actual: stock.reserve #1");
  CHECK_FALSE(mismatch_in(*this, "ok stock.reserve").empty());
  CHECK_FALSE(mismatch_in(*this, "ok stock.release").empty());
}

std::size_t stored_bytes(Rig& rig) {
  scheduler::MemoryStore copy = rig.store();
  return copy.take_over(0).sagas.begin()->second.journal.size();
}

TEST_CASE_METHOD(Order, "a saga that goes round for ever keeps a bounded journal") {
  const auto round = GENERATE(values<std::vector<std::string>>({
      {"error stock.release message=down", "retry"},
      {"failed stock.release message=down", "retry reason=again"},
      {"pending stock.release", "extend stock.release", "resolve reserve failed", "retry"},
  }));
  for (const char* line : {"start order", "ok stock.reserve", "failed payment.charge"}) play(line);
  std::size_t early = 0, late = 0;
  for (int count = 0; count < 1'000; ++count) {
    for (const std::string& line : round) play(line);
    std::size_t& largest = count < 200 ? early : late;
    largest = std::max(largest, stored_bytes(rig()));
  }
  CHECK(late < early * 5 / 4);
  CHECK(play("restart").empty());
  CHECK(play("later") == "stock.release #1001");
  CHECK(play("ok stock.release") == "compensated");
}

TEST_CASE_METHOD(Order, "a long-lived saga pins neither the log nor finished sagas") {
  play("start order input=kept");
  play("pending stock.reserve");
  std::size_t longest = 0;
  for (int count = 0; count < 40; ++count) {
    play(fmt::format("{}: start order input=1MiB", count));
    play(fmt::format("{}: failed stock.reserve", count));
    longest = std::max(longest, rig().store().log_bytes());
  }
  CHECK(longest < 5 * limits::mib);
  CHECK(rig().sagas_in_memory() == 1);
  play("restart");
  CHECK(play("status input steps.0.state") == "kept, pending");
}

TEST_CASE_METHOD(Order, "each takes 10,000 items, and one more fails its step") {
  define("{saga: many, steps: [{name: all, action: look, read_only: true, each: '${input}', max_parallel: 1}]}");
  const auto items = [](std::size_t count) { return fmt::format("[{}]", fmt::join(std::vector<int>(count), ",")); };
  CHECK(play("start many input=" + items(10'000)) == "look[0] #1");
  CHECK(play("b: start many input=" + items(10'001)) == "b: compensated");
  CHECK(play("b: status cause.code cause.message") ==
        "too_large, cannot evaluate each: it has 10001 items; the limit is 10000");
}

// Each item costs 2 MiB of copying. Time passes only when the transcript says so, and so do the turns that timers
// bring.
TEST_CASE_METHOD(Order, "the items of a costly each begin a few at a time, and none is left out") {
  const std::string costly =
      GENERATE(R"(input: "${[input, input] + [item]}")", R"(when: "${size([input, input, item]) > 0}")");
  define("{saga: many, steps: [{name: all, action: do, compensation: undo, each: [0, 1, 2, 3, 4, 5, 6, 7], " + costly +
         "}]}");
  const auto commands_in = [](const std::string& events) { return std::ranges::count(events, '#'); };
  const auto first = commands_in(play("start many input=1MiB"));
  REQUIRE((first >= 1 && first <= 3));
  CHECK(play("b: start order") == "b: stock.reserve #1");
  CHECK(play("ok do[0]").empty());

  SECTION("as time goes on") { CHECK(commands_in(play("after 1ms")) == 8 - first); }
  SECTION("after a restart") {
    const auto at_once = commands_in(play("restart"));
    CHECK(at_once + commands_in(play("after 1ms")) == 8 - first);
  }
  SECTION("unless it is cancelled") {
    play("cancel");
    CHECK(play("after 1ms").empty());
    for (int index = 1; index < first; ++index) play(fmt::format("ok do[{}]", index));
    for (int index = 1; index < first; ++index) play(fmt::format("ok undo[{}]", index));
    CHECK(play("ok undo[0]") == "compensated");
  }
}

TEST_CASE_METHOD(Order, "costly steps begin a few at a time, and none is left out") {
  std::string steps;
  for (int step = 0; step < 8; ++step) {
    steps += fmt::format(
        R"({{name: s{0}, action: do{0}, compensation: undo{0}, after: [], input: "${{[input, input]}}"}},)", step);
  }
  define("{saga: many, steps: [" + steps + "]}");
  const auto commands_in = [](const std::string& events) { return std::ranges::count(events, '#'); };
  REQUIRE(play("start many input=1MiB") == "do0 #1");
  CHECK(play("b: start order") == "b: stock.reserve #1");

  SECTION("as time goes on") { CHECK(commands_in(play("after 1ms")) == 7); }
  SECTION("after a restart") {
    const auto at_once = commands_in(play("restart"));
    CHECK(at_once + commands_in(play("after 1ms")) == 7);
  }
  SECTION("unless it is cancelled") {
    play("cancel");
    CHECK(play("after 1ms").empty());
    CHECK(play("ok do0") == "undo0 #1");
    CHECK(play("ok undo0") == "compensated");
  }
}

TEST_CASE_METHOD(Order, "a long run of costly steps that are skipped takes several turns") {
  std::string steps;
  for (int step = 0; step < 8; ++step) {
    steps +=
        fmt::format(R"({{name: s{}, action: do, read_only: true, when: "${{size([input, input]) == 0}}"}},)", step);
  }
  define("{saga: many, steps: [" + steps + "]}");
  CHECK(play("start many input=1MiB").empty());
  CHECK(play("after 1ms") == "completed");
}

TEST_CASE_METHOD(Order, "a turn sends only a few commands that are large, or costly to make") {
  const std::string input = GENERATE("${input}", "${size([input])}");
  define("{saga: one, steps: [{name: all, action: do, read_only: true, input: '" + input + "'}]}");
  play("hello capacity=0");
  for (int number = 0; number < 40; ++number) play(fmt::format("s{}: start one input=1MiB", number));
  CHECK(std::ranges::count(play("hello capacity=100"), '#') == 40);
  CHECK(rig().most_in_one_turn("main") <= 20);
}

TEST_CASE_METHOD(Order, "an action is not starved by a run of compensations") {
  define("{saga: many, steps: [{name: all, action: do, compensation: undo, each: '${input}'}]}");
  play(fmt::format("start many input=[{}]", fmt::join(std::vector<int>(200), ",")));
  for (int index = 0; index < 199; ++index) play(fmt::format("ok do[{}]", index));
  play("hello capacity=0");
  play("failed do[199]");
  play("b: start order");
  std::string sent = play("hello capacity=1");
  int compensations = 0;
  for (; sent.starts_with("undo"); ++compensations) sent = play(fmt::format("ok {}", sent));
  CHECK(sent == "b: stock.reserve #1");
  CHECK((compensations > 0 && compensations < 100));
}

TEST_CASE_METHOD(Order, "starts are refused while unfinished sagas fill the memory that they may have") {
  rig().settings.memory = 5 * limits::mib;
  play("restart");
  CHECK(play("start order input=3MiB") == "stock.reserve #1");
  CHECK(play("b: start order input=3MiB") == "overloaded");
  CHECK(play("failed stock.reserve") == "compensated");
  CHECK(play("b: start order input=3MiB") == "b: stock.reserve #1");
}

TEST_CASE_METHOD(Order, "a saga's steps count towards its memory, however short its journal") {
  rig().settings.memory = 4 * limits::mib;
  play("restart");
  std::string source = "saga: long\nsteps:\n";
  for (int step = 0; step < 1000; ++step) source += fmt::format("- {{name: s{}, signal: go}}\n", step);
  define(source);
  int accepted = 0;
  while (accepted < 1000 && play(fmt::format("s{}: start long", accepted)).empty()) ++accepted;
  CHECK((accepted > 10 && accepted < 200));
}

TEST_CASE_METHOD(Order, "starts that keep coming do not wait to hear of the store's room, but none goes by old news") {
  rig().filters_ids = true;
  play("start order");
  for (int count = 0; count < 20; ++count) {
    play("after 7ms");
    play("fetches stop");
    CHECK(play(fmt::format("s{}: start order", count)) == fmt::format("s{}: stock.reserve #1", count));
    play("fetches resume");
  }
  play("fetches stop");
  play("after 20ms");
  CHECK(play("late: start order").empty());
  CHECK(play("fetches resume") == "late: stock.reserve #1");
}

TEST_CASE_METHOD(Order, "a flood of definitions is refused before it fills the memory") {
  rig().settings.memory = 4 * limits::mib;
  play("restart");
  const auto verdict_on = [&](int version) {
    const std::string source = fmt::format("{{saga: flood, steps: [{{name: a, sleep: {}s}}]}}", version);
    rig().send("client", Message{"define"}.with("source", source));
    return rig().take_deliveries().at(0).message.verdict();
  };
  int version = 1;
  while (version < 10'000 && verdict_on(version) == "ok") ++version;
  CHECK(verdict_on(version) == "overloaded");
  CHECK(verdict_on(version - 1) == "ok");
}

TEST_CASE_METHOD(Order, "held replies with large refs make room for one another") {
  CHECK(play("start order") == "stock.reserve #1");
  const std::size_t fitting = limits::waiter_ref_bytes / (3 * limits::mib);
  for (std::size_t held = 0; held < fitting; ++held) CHECK(play("start order wait=true ref=3MiB").empty());
  CHECK(play("start order wait=true ref=3MiB") == "unavailable");
}

}  // namespace
}  // namespace skald::test
