#include "orchestrator/scheduler/token.hpp"

#include <array>
#include <bit>
#include <charconv>

#include <fmt/format.h>
#include <sodium.h>

namespace skald::scheduler {
namespace {

constexpr std::string_view digits = "0123456789abcdef";
constexpr std::size_t signature_digits = 16;
constexpr std::uint64_t format_version = 1;

using Numbers = std::array<std::uint64_t, 8>;

// All but the signature and the id.
void begin_token(std::string& text, Serial serial, const saga::Sending& sending) {
  const Numbers numbers{format_version,         serial,        sending.address.packed(), sending.attempt.epoch,
                        sending.attempt.number, sending.round, sending.first ? 1U : 0U,  sending.ticket};
  std::array<char, (std::tuple_size_v<Numbers> + 1) * (signature_digits + 1)> head;
  char* end = head.data() + signature_digits;
  for (const std::uint64_t number : numbers) {
    *end++ = '.';
    if (number < digits.size()) {
      *end++ = digits[number];
    } else {
      end = std::to_chars(end, head.data() + head.size(), number, 16).ptr;
    }
  }
  *end++ = '.';
  text.assign(head.data(), end);
}

// Takes the digits that begin `text`. For numbers this short, std::from_chars() costs several times as much.
std::uint64_t take_hexadecimal(std::string_view& text) {
  std::uint64_t number = 0;
  for (; !text.empty() && text.front() != '.'; text.remove_prefix(1)) {
    const auto digit = static_cast<unsigned char>(text.front());
    number = number << 4 | ((digit + 9U * (digit >> 6)) & 15U);
  }
  return number;
}

void put_signature(char* text, std::uint64_t signature) {
#pragma GCC unroll 16
  for (std::size_t place = signature_digits; place-- > 0; signature >>= 4) text[place] = digits[signature & 15];
}

bool same_in_constant_time(const char* left, const char* right) {
  static_assert(crypto_verify_16_BYTES == signature_digits);
  return crypto_verify_16(reinterpret_cast<const unsigned char*>(left),
                          reinterpret_cast<const unsigned char*>(right)) == 0;
}

std::optional<Token> read_body(std::string_view text, std::uint64_t signature) {
  Numbers numbers;
  for (std::uint64_t& number : numbers) {
    text.remove_prefix(1);
    number = take_hexadecimal(text);
    if (text.empty()) return std::nullopt;
  }
  const auto& [version, serial, address, epoch, attempt, round, first, ticket] = numbers;
  const auto narrow = [](std::uint64_t number) { return static_cast<std::uint32_t>(number); };
  const saga::Sending sending{
      saga::Address::unpacked(address), {narrow(epoch), narrow(attempt)}, narrow(round), first != 0, narrow(ticket)};
  return Token{{signature, serial, sending}, text.substr(1)};
}

}  // namespace

std::uint64_t sign(std::string_view body, const Secret& secret) {
  static_assert(crypto_shorthash_KEYBYTES == std::tuple_size_v<Secret>);
  std::array<unsigned char, crypto_shorthash_BYTES> hash{};
  crypto_shorthash(hash.data(), reinterpret_cast<const unsigned char*>(body.data()), body.size(), secret.data());
  return std::bit_cast<std::uint64_t>(hash);
}

Flight write_token(std::string& text, const Secret& secret, Serial serial, std::string_view id,
                   const saga::Sending& sending) {
  begin_token(text, serial, sending);
  const std::uint64_t signature = sign(std::string_view{text.append(id)}.substr(signature_digits), secret);
  put_signature(text.data(), signature);
  return {signature, serial, sending};
}

std::optional<Token> read_token(std::string_view text, const Secret& secret) {
  if (text.size() <= signature_digits) return std::nullopt;
  const std::string_view body = text.substr(signature_digits);
  const std::uint64_t signature = sign(body, secret);
  std::array<char, signature_digits> expected;
  put_signature(expected.data(), signature);
  if (!same_in_constant_time(expected.data(), text.data())) return std::nullopt;
  return read_body(body, signature);
}

std::string stub_of(const Flight& flight) {
  std::string text;
  begin_token(text, flight.serial, flight.sending);
  put_signature(text.data(), flight.signature);
  return text;
}

std::optional<Token> read_stub(std::string_view text) {
  if (text.size() <= signature_digits) return std::nullopt;
  std::uint64_t signature = 0;
  std::from_chars(text.data(), text.data() + signature_digits, signature, 16);
  return read_body(text.substr(signature_digits), signature);
}

std::string make_id(const Secret& secret, std::uint64_t origin, std::uint64_t count) {
  const auto half = [&](int which) { return sign(fmt::format("id {} {} {}", origin, count, which), secret); };
  return fmt::format("{:016x}{:016x}", half(0), half(1));
}

}  // namespace skald::scheduler
