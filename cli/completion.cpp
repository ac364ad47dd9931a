// `skald completion`: a script for a shell, written from the flags as they are declared.
#include <fmt/format.h>

#include "cli/command.hpp"
#include "cli/words.hpp"

namespace skald::cli {
namespace {

enum class Shell : std::uint8_t { bash, zsh, fish };
constexpr auto shells = names<Shell>("bash", "zsh", "fish");

using Option = Outline::Option;

bool is_flag(const Option& option) { return option.name.starts_with("--"); }

bool takes_a_path(const Option& option) {
  constexpr std::array<std::string_view, 5> words{"FILE", "FOLDER", "PATH", "DIR", "DATABASE"};
  return std::ranges::contains(words, option.value);
}

std::string choices_of(const Option& option) { return fmt::format("{}", fmt::join(option.choices, " ")); }

// The program's flags may follow a subcommand too.
std::vector<Option> options_in(const Outline& command, const Outline& program) {
  std::vector<Option> options = command.options;
  std::ranges::copy_if(program.options, std::back_inserter(options), [&](const Option& option) {
    return !std::ranges::contains(command.options, option.name, &Option::name);
  });
  return options;
}

std::string bash_case(const std::string& name, const std::vector<Option>& options, std::string words) {
  std::string flags;
  std::string values;
  bool paths = false;
  for (const Option& option : options) {
    if (!is_flag(option)) {
      words += " " + choices_of(option);
      paths = paths || takes_a_path(option);
      continue;
    }
    flags += " " + option.name;
    if (option.value.empty()) continue;
    values +=
        fmt::format("        {}) words='{}' paths={} ;;\n", option.name, choices_of(option), takes_a_path(option));
  }
  return fmt::format("    '{}')\n      flags='{}' words='{}' paths={}\n      case $3 in\n{}      esac ;;\n", name,
                     flags, words, paths, values);
}

std::string for_bash(const Outline& program) {
  std::vector<std::string> commands;
  std::string cases;
  for (const Outline& command : program.subcommands) {
    commands.push_back(command.name);
    cases += bash_case(command.name, options_in(command, program), "");
  }
  cases += bash_case("", program.options, fmt::format("{}", fmt::join(commands, " ")));
  return fmt::format(R"(_{0}() {{
  local word command='' flags words paths
  for word in "${{COMP_WORDS[@]:1:COMP_CWORD-1}}"; do
    case $word in {1}) command=$word && break ;; esac
  done
  case $command in
{2}  esac
  [[ $2 != -* ]] || words=$flags
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$2")
  if $paths; then compopt -o default 2>/dev/null; fi
}}
complete -F _{0} {0}
)",
                     program.name, fmt::join(commands, "|"), cases);
}

std::string zsh_arguments(const std::vector<Option>& options) {
  std::string text;
  for (const Option& option : options) {
    std::string spec = option.repeatable ? "*" : "";
    if (is_flag(option)) {
      spec += option.name + '[';
      for (const char letter : option.help) spec.append(letter == '[' || letter == ']' ? "\\" : "") += letter;
      spec += ']';
    }
    const std::string action = takes_a_path(option)     ? "_files"
                               : option.choices.empty() ? " "
                                                        : "(" + choices_of(option) + ")";
    if (!option.value.empty()) spec += fmt::format(":{}:{}", option.value, action);
    text += " \\\n      " + shell_word(spec);
  }
  return text;
}

std::string for_zsh(const Outline& program) {
  std::string commands;
  std::string cases;
  for (const Outline& command : program.subcommands) {
    commands += fmt::format("    {}\n", shell_word(command.name + ":" + command.description));
    cases += fmt::format("    {}) _arguments{} ;;\n", command.name, zsh_arguments(options_in(command, program)));
  }
  return fmt::format(R"(#compdef {0}
_{0}() {{
  local context state state_descr line
  local -A opt_args
  local -a commands=(
{1}  )
  _arguments{2} ':command:->command' '*::argument:->argument'
  [[ $state != command ]] || _describe command commands
  [[ $state != argument ]] || case $words[1] in
{3}  esac
}}
if [[ $funcstack[1] == _{0} ]]; then _{0} "$@"; else compdef _{0} {0}; fi
)",
                     program.name, commands, zsh_arguments(program.options), cases);
}

std::string fish_lines(const std::string& start, const std::vector<Option>& options) {
  std::string text;
  for (const Option& option : options) {
    std::string line = takes_a_path(option) ? " -F" : "";
    if (!option.choices.empty()) line += " -a " + shell_word(choices_of(option));
    if (is_flag(option)) {
      const char* value = option.value.empty() ? "" : takes_a_path(option) ? " -r" : " -x";
      line += fmt::format(" -l {}{} -d {}", option.name.substr(2), value, shell_word(option.help));
    }
    if (!line.empty()) text += start + line + '\n';
  }
  return text;
}

std::string for_fish(const Outline& program) {
  const std::string start = "complete -c " + program.name;
  std::string commands;
  for (const Outline& command : program.subcommands) commands += " " + command.name;
  std::string text = fmt::format("{0} -f\nfunction __{1}_wants_command\n  not __fish_seen_subcommand_from{2}\nend\n{3}",
                                 start, program.name, commands, fish_lines(start, program.options));
  for (const Outline& command : program.subcommands) {
    text += fmt::format("{} -n __{}_wants_command -a {} -d {}\n", start, program.name, command.name,
                        shell_word(command.description));
    text += fish_lines(fmt::format("{} -n '__fish_seen_subcommand_from {}'", start, command.name), command.options);
  }
  return text;
}

// To a shell, the commands inside a command are the choices of its first argument, and their flags are its own.
Outline flattened(Outline program) {
  for (Outline& command : program.subcommands) {
    Option first{"COMMAND", "COMMAND"};
    for (const Outline& inner : command.subcommands) {
      first.choices.push_back(inner.name);
      std::ranges::copy_if(inner.options, std::back_inserter(command.options), [&](const Option& option) {
        return is_flag(option) && !std::ranges::contains(command.options, option.name, &Option::name);
      });
    }
    if (!first.choices.empty()) command.options.push_back(std::move(first));
  }
  return program;
}

class Completion final : public Subcommand {
 public:
  explicit Completion(const Flags& program) : program_{program} {}

 private:
  void declare(Flags& flags) override { flags.choice("SHELL", shell_, shells, "Which one"); }

  Result<> run(Context& context) override {
    constexpr std::array writers{for_bash, for_zsh, for_fish};
    const std::string script = writers.at(static_cast<std::size_t>(shell_.value()))(flattened(program_.outline()));
    context.output.page(script, fields("script", script));
    return {};
  }

  const Flags& program_;
  std::optional<Shell> shell_;
};

}  // namespace

Listing completion_command(const Flags& program) {
  return {"completion", "Print a script that completes commands in a shell", std::make_shared<Completion>(program)};
}

}  // namespace skald::cli
