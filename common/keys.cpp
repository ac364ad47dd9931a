#include "common/keys.hpp"

#include <algorithm>
#include <array>
#include <filesystem>
#include <sstream>

#include <zmq.h>

#include "common/file.hpp"
#include "common/invariant.hpp"
#include "common/limits.hpp"
#include "common/text.hpp"

namespace skald {
namespace {

constexpr std::size_t key_letters = 40;
constexpr std::string_view key_format = "skald-key";
constexpr std::string_view format_version = "1";

using KeyText = std::array<char, key_letters + 1>;

// Z85 has '#' too, but never first: that would stand for more than 32 bits.
std::vector<std::string> words_in(const std::string& line) {
  std::vector<std::string> words;
  std::istringstream stream{line};
  for (std::string word; stream >> word && !word.starts_with('#');) words.push_back(word);
  return words;
}

Result<> check_heading(const std::vector<std::string>& words, std::string_view format, const std::string& path) {
  if (words.size() != 2 || words.front() != format) {
    return refuse(Code::bad_request, "{} does not begin with the line '{} {}'", quote(path), format, format_version);
  }
  if (words.back() == format_version) return {};
  return refuse(Code::bad_request, "{} is not in version {} of its format, which is the one that this release reads",
                quote(path), format_version);
}

std::string public_key_of(const std::string& secret_key) {
  KeyText derived{};
  zmq_curve_public(derived.data(), secret_key.c_str());
  return derived.data();
}

Result<> check_private(const std::string& path) {
  using std::filesystem::perms;
  std::error_code problem;
  const perms granted = std::filesystem::status(path, problem).permissions();
  if ((granted & (perms::group_all | perms::others_all)) == perms::none) return {};
  return refuse(Code::bad_request, "{} holds a secret key, but is open to other users; run chmod 600 on it",
                quote(path));
}

// The secret key is empty if the file has none.
Result<KeyPair> read_key_file(const std::string& path) {
  const auto lines = read_file(path, limits::key_file_bytes).and_then([&](const std::string& text) {
    return parse_key_lines(text, key_format, path);
  });
  if (!lines) return pass_on(lines);
  KeyPair pair;
  for (const KeyLine& line : *lines) {
    const bool secret = line.labels.front() == "secret";
    std::string& key = secret ? pair.secret_key : pair.public_key;
    if (line.labels.size() > 1 || (!secret && line.labels.front() != "public") || !key.empty()) {
      return refuse(Code::bad_request, "{}: a key file has one line 'public KEY', and at most one 'secret KEY'",
                    line.place);
    }
    key = line.key;
  }
  if (pair.public_key.empty()) return refuse(Code::bad_request, "{} has no public key", quote(path));
  if (pair.secret_key.empty()) return pair;
  if (public_key_of(pair.secret_key) != pair.public_key) {
    return refuse(Code::bad_request, "the two keys in {} are not a pair", quote(path));
  }
  return check_private(path).transform([&] { return pair; });
}

}  // namespace

KeyPair KeyPair::generate() {
  KeyText public_key{}, secret_key{};
  if (zmq_curve_keypair(public_key.data(), secret_key.data()) != 0) broken_invariant("ZeroMQ is built with CURVE");
  return {public_key.data(), secret_key.data()};
}

bool is_key(std::string_view word) {
  std::array<std::uint8_t, 32> bytes{};
  const auto visible = [](char letter) { return letter > ' ' && letter <= '~'; };  // The decoder trusts its input.
  return word.size() == key_letters && std::ranges::all_of(word, visible) &&
         zmq_z85_decode(bytes.data(), std::string{word}.c_str()) != nullptr;
}

Result<KeyPair> read_key_pair(const std::string& path) {
  Result<KeyPair> pair = read_key_file(path);
  if (!pair || !pair->secret_key.empty()) return pair;
  return refuse(Code::bad_request, "{} has only a public key; name the secret key file, NAME.key", quote(path));
}

Result<std::optional<Credentials>> read_credentials(const std::string& key_path,
                                                    const std::string& orchestrator_key_path) {
  if (key_path.empty() && orchestrator_key_path.empty()) return std::nullopt;
  if (key_path.empty() || orchestrator_key_path.empty()) {
    return refuse(Code::bad_request, "--key and --orchestrator-key go together, and only one is given");
  }
  return read_key_pair(key_path).and_then([&](const KeyPair& own) {
    return read_key_file(orchestrator_key_path).transform([&](const KeyPair& theirs) {
      return std::optional{Credentials{own, theirs.public_key}};
    });
  });
}

std::string key_file_heading(std::string_view format) { return fmt::format("{} {}\n", format, format_version); }

std::string public_key_file(const KeyPair& pair) {
  return fmt::format("{}public {}\n", key_file_heading(key_format), pair.public_key);
}

std::string secret_key_file(const KeyPair& pair) {
  return fmt::format("{}secret {}\n", public_key_file(pair), pair.secret_key);
}

Result<std::vector<KeyLine>> parse_key_lines(std::string_view text, std::string_view format, const std::string& path) {
  std::istringstream stream{std::string{without_bom(text)}};
  Result<> headed = check_heading({}, format, path);
  std::vector<KeyLine> lines;
  std::string line;
  for (std::size_t number = 1; std::getline(stream, line); ++number) {
    std::vector<std::string> words = words_in(line);
    if (words.empty()) continue;
    if (!headed) {
      headed = check_heading(words, format, path);
      if (headed) continue;
      break;
    }
    std::string place = fmt::format("{}, line {}", quote(path), number);
    if (words.size() < 2 || !is_key(words.back())) {
      return refuse(Code::bad_request, "{}: expected a word and then a key of {} characters of Z85", place,
                    key_letters);
    }
    lines.push_back({std::move(place), {words.begin(), words.end() - 1}, words.back()});
  }
  return headed.transform([&] { return std::move(lines); });
}

}  // namespace skald
