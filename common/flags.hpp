// A program's command line, over CLI11. docs/cli.md describes it for users.
#pragma once

#include <concepts>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "common/error.hpp"
#include "common/names.hpp"
#include "common/text.hpp"
#include "common/time.hpp"

namespace skald {

inline constexpr int wrong_usage = 2;  // The exit status.

// What a program or subcommand has declared, for shell completion.
struct Outline {
  struct Option {
    std::string name;   // "--listen", or "ID" for a positional argument.
    std::string value;  // "ENDPOINT" or "ID"; empty for a switch.
    std::string help;
    std::vector<std::string> choices;
    bool repeatable = false;
  };

  std::string name;
  std::string description;
  std::vector<Option> options;
  std::vector<Outline> subcommands;
};

// Declare each flag, then parse(). A `usage` reads as in a manual: "--listen ENDPOINT" or "--insecure" for a flag,
// "ID" for a positional argument, and "[ID]" for an optional one. What a target holds when declared is its default.
//
// The program's own flags, but not a subcommand's, are also read from a variable (--log-level from SKALD_LOG_LEVEL),
// or else from the YAML file that --config names.
class Flags {
 public:
  using Reader = std::function<Result<>(const std::string& value)>;

  // `section` is the part of a shared config file that this program reads: "orchestrator", "worker" or "cli".
  Flags(const std::string& program, const std::string& section, const std::string& description);
  Flags(const Flags&) = delete;
  Flags& operator=(const Flags&) = delete;
  ~Flags();

  void text(std::string_view usage, std::string& target, std::string_view help);
  // Repeatable. A variable separates its values with commas; a file has a list, or a map for NAME=VALUE pairs.
  void texts(std::string_view usage, std::vector<std::string>& target, std::string_view help);
  void boolean(std::string_view usage, bool& target, std::string_view help);
  void duration(std::string_view usage, Duration& target, std::string_view help);
  // Such as "512MB". Units are powers of 1024.
  void bytes(std::string_view usage, std::size_t& target, std::string_view help);
  // Any other kind of value. `shown_default` may be empty.
  void custom(std::string_view usage, Reader read, std::string_view help, std::string_view shown_default = {});

  template <std::unsigned_integral Number>
  void number(std::string_view usage, Number& target, std::uint64_t least, std::uint64_t most, std::string_view help) {
    custom(usage, number_reader<Number>(target, least, most), help, target < least ? "" : std::to_string(target));
  }

  template <std::unsigned_integral Number>
  void number(std::string_view usage, std::optional<Number>& target, std::uint64_t least, std::uint64_t most,
              std::string_view help) {
    custom(usage, number_reader<Number>(target, least, most), help);
  }

  // `target` is an Enum, or an optional one if there is no default.
  template <typename Target, typename Enum, std::size_t count>
  void choice(std::string_view usage, Target& target, const Names<Enum, count>& choices, std::string_view help) {
    const auto store = [&target](std::size_t index) { target = static_cast<Enum>(index); };
    const auto read = [=](const std::string& value) { return index_in(value, choices.words).transform(store); };
    const std::optional<Enum> initial = target;
    custom(usage, read, fmt::format("{}: {}", help, listed(choices.words)), initial ? choices.of(*initial) : "");
    offer(choices.words);
  }

  // Adds --log-level and --log-format, with which parse() then configures common/log.
  void logging();

  // One subcommand must then be chosen. The program's flags may come before or after it.
  Flags& subcommand(const std::string& name, const std::string& description);

  [[nodiscard]] Outline outline() const;

  // The status to exit with, if the program should end here: 0 after --help or --version, or else `wrong_usage`.
  [[nodiscard]] std::optional<int> parse(int count, const char* const* arguments);

  // After parse(): whether this subcommand was chosen, and whether anything set a flag, such as "--redis".
  [[nodiscard]] bool chosen() const;
  [[nodiscard]] bool given(std::string_view name) const;
  // Prints a complaint as parse() does, for checks of the program's own, and returns `wrong_usage`.
  [[nodiscard]] int complain(std::string_view message) const;

 private:
  struct Parser;
  explicit Flags(std::unique_ptr<Parser> parser);

  // The choices of the flag that was declared last.
  void offer(std::span<const std::string_view> words);

  template <typename Number>
  static Reader number_reader(auto& target, std::uint64_t least, std::uint64_t most) {
    const auto store = [&target](std::uint64_t number) { target = static_cast<Number>(number); };
    return [=](const std::string& value) { return parse_whole_number(value, least, most).transform(store); };
  }
  static Result<std::size_t> index_in(std::string_view word, std::span<const std::string_view> words);
  static std::string listed(std::span<const std::string_view> words);

  std::unique_ptr<Parser> parser_;
};

}  // namespace skald
