#include "common/flags.hpp"

#include <algorithm>
#include <cstdlib>
#include <list>

#include <CLI/CLI.hpp>
#include <fmt/format.h>

#include "common/flags_file.hpp"
#include "common/flags_manual.hpp"
#include "common/limits.hpp"
#include "common/log.hpp"
#include "common/text.hpp"

namespace skald {
namespace {

constexpr std::size_t help_column = 32;

struct Flag {
  std::string name;  // Without dashes.
  CLI::Option* option;
  Flags::Reader read;
  bool repeatable = false;
  bool given = false;
  std::vector<std::string> choices;
};

// A word that strayed from a URL such as redis://user:password@host must not reach an error message.
bool may_hold_password(std::string_view word) { return word.contains('@') || word.contains("://"); }

std::string discreetly(std::string_view word) { return may_hold_password(word) ? "(a URL, not shown)" : quote(word); }

std::string nearest(std::string_view word, const std::vector<std::string>& candidates) {
  return suggestion(word, std::vector<std::string_view>{candidates.begin(), candidates.end()});
}

std::optional<Setting> from_variable(const Flag& flag) {
  std::string variable = "SKALD_" + flag.name;
  for (char& letter : variable) letter = letter == '-' ? '_' : static_cast<char>(std::toupper(letter));
  const char* value = std::getenv(variable.c_str());
  if (value == nullptr || *value == '\0') return std::nullopt;
  return Setting{variable, flag.repeatable ? CLI::detail::split(value, ',') : std::vector<std::string>{value}};
}

Result<> apply(Flag& flag, const Setting& setting) {
  if (!flag.repeatable && setting.values.size() != 1) {
    return refuse(Code::bad_request, "{}: takes one value, but has {}", setting.origin, setting.values.size());
  }
  flag.given = true;
  for (const std::string& value : setting.values) {
    if (const auto read = flag.read(value); !read) {
      const std::string& why = read.error().message;
      const bool repeats_it = why.contains(value) || why.contains('\'' + value.substr(0, 1));
      return refuse(Code::bad_request, "{}: {}", setting.origin,
                    may_hold_password(value) && repeats_it ? "this value (a URL, not shown) is not valid" : why);
    }
  }
  return {};
}

Result<std::size_t> parse_bytes(const std::string& text) {
  std::string count = text;
  try {
    if (CLI::AsSizeValue{false}(count).empty() && !text.contains('-')) return std::stoull(count);
  } catch (const std::exception&) {  // Refused below, in our own words.
  }
  return refuse(Code::bad_request, "{} is not a size: write a whole number and a unit, as in 512MB", quote(text));
}

}  // namespace

struct Flags::Parser {
  std::shared_ptr<CLI::App> app;
  Parser* program = nullptr;  // Set for a subcommand.
  std::string section;
  std::string config;
  std::list<Flag> flags;
  std::vector<std::unique_ptr<Flags>> subcommands;
  std::optional<log::Level> log_level;
  log::Format log_format = log::Format::text;

  Flag& add(std::string_view usage, Reader read, std::string help, std::string_view shown_default) {
    if (!shown_default.empty()) help += fmt::format(" (default: {})", shown_default);
    const bool optional = usage.starts_with('[');
    if (optional) usage = usage.substr(1, usage.size() - 2);
    const std::string name{usage.substr(0, usage.find(' '))};
    const bool positional = !name.starts_with("--");
    CLI::Option* option = positional || name != usage ? app->add_option(name) : app->add_flag(name);
    option->description(help)->multi_option_policy(CLI::MultiOptionPolicy::TakeAll)->required(positional && !optional);
    if (name != usage) option->type_name("value")->option_text(std::string{usage.substr(name.size() + 1)});
    if (positional) option->option_text(" ");
    return flags.emplace_back(Flag{positional ? name : name.substr(2), option, std::move(read)});
  }

  [[nodiscard]] Parser* chosen() const {
    const auto found = std::ranges::find_if(subcommands, &Flags::chosen);
    return found == subcommands.end() ? nullptr : (*found)->parser_.get();
  }

  [[nodiscard]] Result<> refuse_strays() const {
    std::vector<std::string> strays = app->remaining(true);
    std::erase(strays, "--");
    if (strays.empty()) return {};
    const std::string word = strays.front().starts_with('-') ? strays.front().substr(0, strays.front().find('=')) : "";
    std::vector<std::string> known;
    if (!word.empty()) {
      for (const CLI::Option* option : app->get_options()) known.push_back(option->get_name());
      if (const Parser* subcommand = chosen()) {
        for (const Flag& flag : subcommand->flags) known.push_back(flag.option->get_name());
      }
      return refuse(Code::bad_request, "unknown flag {}{}", discreetly(word), nearest(word, known));
    }
    const bool wants_command = !subcommands.empty() && chosen() == nullptr;
    if (!wants_command) return refuse(Code::bad_request, "unexpected argument {}", discreetly(strays.front()));
    for (const auto& subcommand : subcommands) known.push_back(subcommand->parser_->app->get_name());
    return refuse(Code::bad_request, "unknown command {}{}", discreetly(strays.front()),
                  nearest(strays.front(), known));
  }

  [[nodiscard]] Result<Settings> read_config() const {
    if (config.empty()) return {};
    if (config.contains("://")) return refuse(Code::bad_request, "--config takes a file, not a URL");
    auto settings = read_settings(config, section);
    if (!settings) return settings;
    std::vector<std::string> known;
    for (const Flag& flag : flags) known.push_back(flag.name);
    std::erase(known, "config");
    for (auto& [name, setting] : *settings) {
      if (!std::ranges::contains(known, name)) {
        const std::string hint = nearest(name, known);
        return refuse(Code::bad_request, "{}: unknown key {}{}", setting.origin, discreetly(name),
                      hint.empty() ? "; another program's keys go under orchestrator:, worker: or cli:" : hint);
      }
      setting.origin += ": " + name;
    }
    return settings;
  }

  Result<> settle(Flag& flag, const Settings& file) const {
    if (flag.option->count() > 0) return apply(flag, {flag.option->get_name(), flag.option->results()});
    if (program != nullptr || flag.option->get_positional()) return {};
    if (const auto variable = from_variable(flag)) return apply(flag, *variable);
    if (const auto found = file.find(flag.name); found != file.end()) return apply(flag, found->second);
    return {};
  }

  Result<> settle_all(const Settings& file) {
    for (Flag& flag : flags) {
      if (auto settled = settle(flag, file); !settled) return settled;
    }
    if (subcommands.empty()) return {};
    if (Parser* subcommand = chosen()) return subcommand->settle_all({});
    return refuse(Code::bad_request, "a command is needed");
  }
};

Flags::Flags(std::unique_ptr<Parser> parser) : parser_{std::move(parser)} {}

Flags::Flags(const std::string& program, const std::string& section, const std::string& description)
    : parser_{std::make_unique<Parser>()} {
  parser_->app = std::make_shared<CLI::App>(description, program);
  parser_->section = section;
  parser_->app->allow_extras()->require_subcommand(0, 1)->get_formatter()->column_width(help_column);
  parser_->app->set_version_flag("--version", program + " " SKALD_VERSION, "Print the version and exit");
  text("--config FILE", parser_->config, "A YAML file of flags. Each can also be a variable, such as SKALD_CONFIG");
}

Flags::~Flags() = default;

void Flags::custom(std::string_view usage, Reader read, std::string_view help, std::string_view shown_default) {
  parser_->add(usage, std::move(read), std::string{help}, shown_default);
}

void Flags::text(std::string_view usage, std::string& target, std::string_view help) {
  const auto read = [&target](const std::string& value) {
    target = value;
    return Result<>{};
  };
  custom(usage, read, help, target);
}

void Flags::texts(std::string_view usage, std::vector<std::string>& target, std::string_view help) {
  const auto read = [&target, holds_default = true](const std::string& value) mutable {
    if (std::exchange(holds_default, false)) target.clear();
    target.push_back(value);
    return Result<>{};
  };
  Flag& flag = parser_->add(usage, read, std::string{help}, fmt::format("{}", fmt::join(target, ", ")));
  flag.repeatable = true;
  if (flag.option->get_positional()) flag.option->expected(1, -1)->allow_extra_args();
}

void Flags::boolean(std::string_view usage, bool& target, std::string_view help) {
  static constexpr std::array<std::string_view, 8> words{"false", "true", "no", "yes", "off", "on", "0", "1"};
  const auto read = [&target](const std::string& value) {
    return index_in(CLI::detail::to_lower(value), words).transform([&](std::size_t index) { target = index % 2 == 1; });
  };
  custom(usage, read, help);
}

void Flags::duration(std::string_view usage, Duration& target, std::string_view help) {
  const auto read = [&target](const std::string& value) {
    return parse_duration(value).transform([&](Duration parsed) { target = parsed; });
  };
  custom(usage, read, help, target == Duration{} ? "" : format_duration(target));
}

void Flags::bytes(std::string_view usage, std::size_t& target, std::string_view help) {
  const auto read = [&target](const std::string& value) {
    return parse_bytes(value).transform([&](std::size_t parsed) { target = parsed; });
  };
  const bool whole = target % limits::mib == 0;
  custom(usage, read, help,
         target == 0 ? "" : fmt::format("{}{}B", whole ? target / limits::mib : target, whole ? "M" : ""));
}

void Flags::logging() {
  parser_->log_level = log::Level::info;
  choice("--log-level LEVEL", parser_->log_level, log::levels, "The least severe lines to log");
  choice("--log-format FORMAT", parser_->log_format, log::formats, "How to write log lines");
}

Flags& Flags::subcommand(const std::string& name, const std::string& description) {
  auto parser = std::make_unique<Parser>();
  parser->app = {parser_->app, parser_->app->add_subcommand(name, description)->fallthrough()};
  parser->program = parser_.get();
  return *parser_->subcommands.emplace_back(new Flags{std::move(parser)});
}

void Flags::offer(std::span<const std::string_view> words) {
  parser_->flags.back().choices.assign(words.begin(), words.end());
}

Outline Flags::outline() const {
  Outline outline{parser_->app->get_name(), parser_->app->get_description()};
  for (const Flag& flag : parser_->flags) {
    const CLI::Option& option = *flag.option;
    outline.options.push_back({option.get_name(), option.get_positional() ? flag.name : option.get_option_text(),
                               option.get_description(), flag.choices, flag.repeatable});
  }
  outline.options.push_back({"--help", "", "Print the help"});
  for (const auto& subcommand : parser_->subcommands) outline.subcommands.push_back(subcommand->outline());
  return outline;
}

std::optional<int> Flags::parse(int count, const char* const* arguments) {
  if (count == 2 && arguments[1] == manual_flag) {
    fmt::print("{}", manual_page(outline(), parser_->section));
    return EXIT_SUCCESS;
  }
  Parser& parser = *parser_;
  std::optional<std::string> problem;
  try {
    parser.app->parse(count, arguments);
  } catch (const CLI::Success& request) {
    return parser.app->exit(request);
  } catch (const CLI::ParseError& error) {
    problem = printable(error.what());
  }
  // A misspelt flag explains more than the missing argument that it causes.
  if (const auto tidy = parser.refuse_strays(); !tidy) return complain(tidy.error().message);
  if (problem) return complain(*problem);

  const auto settled = parser.settle(parser.flags.front(), {})
                           .and_then([&] { return parser.read_config(); })
                           .and_then([&](const Settings& file) { return parser.settle_all(file); });
  if (!settled) return complain(settled.error().message);
  if (parser.log_level) log::configure(*parser.log_level, parser.log_format);
  return std::nullopt;
}

bool Flags::chosen() const { return parser_->app->parsed(); }

bool Flags::given(std::string_view name) const {
  return std::ranges::any_of(parser_->flags,
                             [&](const Flag& flag) { return flag.given && flag.option->get_name() == name; });
}

int Flags::complain(std::string_view message) const {
  const Parser& program = parser_->program != nullptr ? *parser_->program : *parser_;
  const Parser* subcommand = program.chosen();
  fmt::print(stderr, "{0}: {1}\nTry '{0} {2}--help'.\n", program.app->get_name(), message,
             subcommand != nullptr ? subcommand->app->get_name() + ' ' : "");
  return wrong_usage;
}

Result<std::size_t> Flags::index_in(std::string_view word, std::span<const std::string_view> words) {
  if (const auto found = std::ranges::find(words, word); found != words.end()) return found - words.begin();
  return refuse(Code::bad_request, "{} is not one of {}{}", quote(word), listed(words), suggestion(word, words));
}

std::string Flags::listed(std::span<const std::string_view> words) { return fmt::format("{}", fmt::join(words, ", ")); }

}  // namespace skald
