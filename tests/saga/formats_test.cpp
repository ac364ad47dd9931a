// What outlives a process: records, tokens and made ids.
#include <set>

#include <catch2/catch.hpp>
#include <rapidcheck.h>

#include "common/limits.hpp"
#include "common/text.hpp"
#include "common/writer.hpp"
#include "orchestrator/saga/records.hpp"
#include "orchestrator/scheduler/token.hpp"

namespace skald {
namespace {

using namespace std::literals;
using Catch::Contains;

template <typename T>
T any() {
  return *rc::gen::resize(100, rc::gen::arbitrary<T>());
}

template <typename T>
T below(int bound) {
  return static_cast<T>(*rc::gen::resize(100, rc::gen::inRange(0, bound)));
}

saga::Address any_address() {
  return {below<saga::StepIndex>(limits::steps), below<saga::Phase>(3), any<std::uint32_t>()};
}

// Gives each field of a record a random value.
struct Filler {
  void operator()(auto&... fields) { (fill(fields), ...); }

  static void fill(std::integral auto& number) { number = any<std::remove_reference_t<decltype(number)>>(); }
  static void fill(std::string_view& text) { text = *rc::gen::element(""sv, "out of stock"sv, "a\0é"sv); }
  static void fill(Value& value) { value = Value::trusted(*rc::gen::element("\xc0"sv, "\x90"sv, "\x81\x01\xa1x"sv)); }
  static void fill(Time& time) { time = any<bool>() ? never : Time{Duration{any<std::int64_t>()}}; }
  static void fill(saga::Address& address) { address = any_address(); }
  void fill(saga::Attempt& attempt) { (*this)(attempt.epoch, attempt.number); }
  void fill(saga::Cause& cause) { (*this)(cause.code, cause.message, cause.step); }
  template <typename Enum>
    requires std::is_enum_v<Enum>
  static void fill(Enum& value) {
    value = below<Enum>(3);
  }
  template <typename T>
  void fill(std::optional<T>& maybe) {
    if (any<bool>()) fill(maybe.emplace(T{}));
  }
};

// Shows each field of a record, without the encoder's help.
struct Printer {
  void operator()(const auto&... fields) { ((print(fields), text += ' '), ...); }

  void print(std::integral auto number) { text += std::to_string(number); }
  void print(std::string_view words) { text += words; }
  void print(Value value) { text += value.bytes(); }
  void print(Time time) { print(time.time_since_epoch().count()); }
  void print(saga::Address address) { (*this)(address.step, address.phase, address.item); }
  void print(saga::Attempt attempt) { (*this)(attempt.epoch, attempt.number); }
  void print(const saga::Cause& cause) { (*this)(cause.code, cause.message, cause.step); }
  template <typename Enum>
    requires std::is_enum_v<Enum>
  void print(Enum value) {
    print(static_cast<int>(value));
  }
  template <typename T>
  void print(const std::optional<T>& maybe) {
    maybe ? print(*maybe) : print("none");
  }

  std::string text;
};

std::string shown(saga::Stamped stamped) {
  Printer printer;
  printer(stamped.record.index(), stamped.at.count());
  std::visit([&](auto& record) { record.fields(printer); }, stamped.record);
  return printer.text;
}

template <std::size_t... kind>
std::vector<saga::Stamped> one_of_each(std::index_sequence<kind...> /*kinds*/) {
  std::vector<saga::Stamped> all{{Duration{any<std::int64_t>()}, saga::Record{std::in_place_index<kind>}}...};
  for (saga::Stamped& each : all) std::visit([](auto& record) { record.fields(Filler{}); }, each.record);
  return all;
}

TEST_CASE("every kind of record comes back from a journal as it went in") {
  CHECK(rc::check([] {
    const auto records = one_of_each(std::make_index_sequence<std::variant_size_v<saga::Record>>{});
    Draft journal;
    for (const saga::Stamped& each : records) saga::encode(journal, each.at, each.record);
    std::string_view rest = journal.view();
    for (const saga::Stamped& each : records) RC_ASSERT(shown(saga::decode(rest)) == shown(each));
    RC_ASSERT(rest.empty());
  }));
}

TEST_CASE("a record may lack later fields or have more, but a damaged one is refused") {
  const auto read = [](std::string_view bytes) { return shown(saga::decode(bytes)); };
  CHECK(read("\x93\x02\x07\x05") == "2 7 5 ");
  CHECK(read("\x92\x02\x07") == "2 7 0 ");
  CHECK(read("\x94\x02\x07\x05\xa1x") == "2 7 5 ");
  CHECK_THROWS_WITH(read("\x93\x02\x07"), Contains("damaged"));
  CHECK_THROWS_WITH(read("\x93\x02\x07\xa1x"), Contains("damaged"));
  CHECK_THROWS_WITH(read("\x92\x7f\x07"), Contains("unknown kind"));
  CHECK_THROWS_WITH(read("\x01"), Contains("damaged"));
}

constexpr scheduler::Secret secret{1, 2, 3};

TEST_CASE("a token carries its sending, and no part of it can be changed") {
  CHECK(rc::check([] {
    const auto serial = any<saga::Serial>();
    const std::string id = "a.1." + shortened(any<std::string>(), 200);
    const saga::Sending sent{
        any_address(), {any<saga::Epoch>(), any<std::uint32_t>()}, below<saga::Epoch>(9), any<bool>()};
    std::string text, other;
    const scheduler::Flight flight = scheduler::write_token(text, secret, serial, id, sent);
    RC_ASSERT(is_utf8(text));
    saga::Sending again = sent;
    ++again.ticket;
    RC_ASSERT(scheduler::write_token(other, secret, serial, id, again).signature != flight.signature);

    const scheduler::Token token = scheduler::read_token(text, secret).value();
    const saga::Sending& read = token.flight.sending;
    RC_ASSERT((token.id == id && token.flight.serial == serial && token.flight.signature == flight.signature));
    RC_ASSERT((read.address == sent.address && read.attempt == sent.attempt));
    RC_ASSERT((read.round == sent.round && read.first == sent.first));

    RC_ASSERT(!scheduler::read_token(text, scheduler::Secret{}));
    for (std::size_t place = 0; place < text.size(); ++place) {
      RC_ASSERT(!scheduler::read_token(text.substr(0, place), secret));
      other = text;
      other[place] = text[place] == '1' ? '2' : '1';
      RC_ASSERT(!scheduler::read_token(other, secret));
    }
  }));
}

TEST_CASE("made ids differ between starts, epochs and namespaces") {
  const std::set ids{scheduler::make_id(secret, 1, 11), scheduler::make_id(secret, 11, 1),
                     scheduler::make_id(secret, 1, 12), scheduler::make_id({}, 1, 11)};
  CHECK(ids.size() == 4);
}

}  // namespace
}  // namespace skald
