// What users type: durations, numbers and any text.
#include "common/text.hpp"

#include <catch2/catch.hpp>
#include <rapidcheck.h>

#include "common/limits.hpp"
#include "common/time.hpp"

namespace skald {
namespace {

using namespace std::literals;
using Catch::Contains;

TEST_CASE("a duration is a number and a unit") {
  CHECK(parse_duration("200ms") == 200ms);
  CHECK(parse_duration("1.5h") == 90min);
  CHECK(parse_duration("2 m") == 120s);
  CHECK(parse_duration("3d") == 72h);
  CHECK(parse_duration("0s") == 0ms);
  CHECK(parse_duration("0.1ms") == 1ms);
  CHECK(parse_duration("36500d") == limits::duration);
  CHECK(parse_duration("36501d").error().code == Code::too_large);
  for (const char* wrong : {"", "5", "s", "-1s", "1e3s", "1h30m", "5S", "5sec", "nans", "infd", "1,5h", " 1s"}) {
    const auto parsed = parse_duration(wrong);
    CHECK_THAT(parsed ? "accepted" : parsed.error().message, Contains(quote(wrong)));
  }
}

TEST_CASE("a duration is shown exactly, in its largest unit") {
  CHECK(format_duration(0ms) == "0s");
  CHECK(format_duration(90s) == "90s");
  CHECK(format_duration(48h) == "2d");
  CHECK(rc::check([] {
    const Duration duration =
        *rc::gen::resize(100, rc::gen::inRange(0, 36'500)) * *rc::gen::element<Duration>(1ms, 7ms, 1s, 1min, 1h, 24h);
    RC_ASSERT(parse_duration(format_duration(duration)).value().count() == duration.count());
  }));
}

TEST_CASE("a whole number is digits alone, within its bounds") {
  CHECK(parse_whole_number("007", 7, 7) == 7U);
  CHECK(parse_whole_number("18446744073709551615", 0, UINT64_MAX) == UINT64_MAX);
  for (const char* wrong : {"", "-0", "+1", " 1", "1 ", "1.0", "0x1", "10", "18446744073709551616"}) {
    CHECK_FALSE(parse_whole_number(wrong, 0, 9));
  }
}

TEST_CASE("only well-formed UTF-8 is text") {
  for (const auto good : {""sv, "a\0b"sv, "é€😀"sv, "\xf4\x8f\xbf\xbf"sv}) CHECK(is_utf8(good));
  // A stray byte, one cut short, an overlong slash, a surrogate, and a point past U+10FFFF.
  for (const auto bad : {"a\x80"sv, "é\xe2\x82"sv, "\xc0\xaf"sv, "\xed\xa0\x80"sv, "\xf4\x90\x80\x80"sv}) {
    CHECK_FALSE(is_utf8(bad));
  }
}

TEST_CASE("any bytes can be shortened and printed") {
  CHECK(rc::check([] {
    const auto pieces = rc::gen::element("a"s, "é"s, "😀"s, "\n"s, "\x1b"s, "\xff"s, "\xe2\x82"s, "\xf0"s, "\0"s);
    std::string text;
    for (const std::string& piece : *rc::gen::container<std::vector<std::string>>(pieces)) text += piece;
    const std::size_t most = *rc::gen::resize(100, rc::gen::inRange<std::size_t>(3, 83));
    const std::string cut = shortened(text, most);
    RC_ASSERT((is_utf8(cut) && cut.size() <= most));
    RC_ASSERT((text.size() <= most || cut.ends_with("...")));
    RC_ASSERT((text.size() > most || !is_utf8(text) || cut == text));

    const std::string line = printable(text);
    RC_ASSERT((is_utf8(line) && line.find_first_of("\n\x1b\0"sv) == std::string::npos));
  }));
  CHECK(shortened("ééééé", 8) == "éé...");
  CHECK(printable("é\n\x1b[2J\x7f\u009b\u2028\xff") == "é\\n\\u001b[2J\\u007f\\u009b\\u2028\ufffd");
  CHECK(quote(std::string(1000, 'x')).size() == limits::name_bytes + 2);
}

TEST_CASE("a near spelling is suggested, and a far one is not") {
  const std::array words{"action"sv, "after"sv, "compensation"sv};
  CHECK(suggestion("aciton", words) == "; did you mean 'action'?");
  CHECK(suggestion("compensate", words) == "; did you mean 'compensation'?");
  CHECK(suggestion("pivot", words).empty());
  CHECK(suggestion(std::string(1'000'000, 'a'), words).empty());
}

}  // namespace
}  // namespace skald
