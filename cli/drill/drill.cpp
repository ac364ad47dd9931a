// `skald drill`: its flags, and the order of its paths. docs/drill.md describes it.
#include <fstream>
#include <ranges>

#include "cli/command.hpp"
#include "cli/drill/report.hpp"
#include "cli/drill/trial.hpp"
#include "common/log.hpp"
#include "common/text.hpp"

namespace skald::cli {
namespace drill {
namespace {

Verdict try_plain_path(const Brief& brief, Workers& workers) {
  std::vector<std::string> needed = handlers_of(*brief.definition);
  needed.push_back(brief.check);
  const Result<> present = workers.expect(needed);
  if (present) return Trial{brief, {}, workers}.run();
  if (present.error().code != Code::not_found) return {.findings = {{present.error().message}}};
  return {.findings = {{present.error().message,
                        "Each handler that the definition names, and the check, needs a --plugin or a worker that "
                        "connects to --listen within --patience."}}};
}

// Empty if later paths can still be judged. The plain path has passed before, so to try it again tells a failure
// that is over from one whose damage every later check would find.
std::string reason_to_stop(const Brief& brief, const Verdict& failure, Workers& workers) {
  if (failure.out_of_touch) return "The drill stopped, since a command is unanswered and could yet change the data.";
  const Verdict control = Trial{brief, {}, workers}.run();
  if (!control.failed()) return {};
  return fmt::format(
      "The drill stopped, since the plain path now fails too ({}). The data have stayed wrong since '{}', or have run "
      "out, and later paths would be blamed for it. Mend that, reset the data, and drill again.",
      control.findings.front().what, failure.path.name());
}

Report try_every_path(const Brief& brief, Workers& workers) {
  Report report{brief.definition->name, {try_plain_path(brief, workers)}};
  if (report.failed() > 0) {
    report.why_stopped = "No fault was tried, since the plain path must pass first.";
    return report;
  }
  const std::vector<Visit> visits = report.verdicts.front().visits;
  for (const definition::StepIndex index : brief.definition->order) {
    const definition::Step& step = brief.definition->steps[index];
    const std::vector<Path> paths = paths_for(step, visits);
    if (paths.empty()) report.verdicts.push_back({.path = {.target = {&step}}, .not_run = "this input skips the step"});
    for (const Path& path : paths) {
      if (!report.why_stopped.empty()) {
        report.verdicts.push_back({.path = path, .not_run = "the drill had stopped"});
        continue;
      }
      Verdict& verdict = report.verdicts.emplace_back(Trial{brief, path, workers}.run());
      verdict.visits = {};
      if (verdict.failed()) report.why_stopped = reason_to_stop(brief, verdict, workers);
    }
  }
  return report;
}

template <typename T>
T or_wrong_usage(Result<T> result, std::string_view prefix = {}) {
  if (!result) throw UsageError{std::string{prefix} + result.error().message};
  return *std::move(result);
}

// Reads a flag's NAME=JSON pairs. Each name must be the `field` of some step.
std::map<std::string, Payload> read_pairs(const std::string& flag, const std::vector<std::string>& pairs,
                                          const definition::Definition& definition,
                                          std::string definition::Step::* field) {
  const std::vector<std::string_view> known{std::from_range, definition.steps | std::views::transform(field)};
  std::map<std::string, Payload> read;
  for (const std::string& pair : pairs) {
    const std::size_t equals = pair.find('=');
    const std::string name = pair.substr(0, equals);
    if (name.empty() || !std::ranges::contains(known, name)) {
      throw UsageError{fmt::format("{}: the definition has no {}{}", flag, quote(name), suggestion(name, known))};
    }
    read[name] = equals == std::string::npos ? Payload{} : or_wrong_usage(read_json(pair.substr(equals + 1), flag));
  }
  return read;
}

class Drill final : public Subcommand {
 public:
  void declare(Flags& flags) override {
    flags.text("FILE", file_, "A definition in YAML or JSON");
    input_.declare(flags, "--input", "An input with which the saga completes");
    flags.text("--check HANDLER", check_, "Gets {id, state, input} after each path; `failed` means wrong data");
    flags.texts("--plugin FILE", sources_.plugins, "A shared library with handlers");
    flags.texts("--set PLUGIN.NAME=VALUE", sources_.settings, "A setting for the plugin whose file is PLUGIN.so");
    sources_.router.declare(flags, "Where workers in any language connect");
    flags.boolean("--insecure", insecure_, "Allow a --listen that other machines can reach, without keys");
    flags.texts("--signal NAME=JSON", signals_, "The data of a signal that the saga waits for");
    flags.texts("--answer STEP=JSON", answers_, "The output with which the drill ends this step's `pending`");
    flags.duration("--patience DURATION", sources_.patience, "How long to wait for workers, and for each answer");
    flags.text("--junit FILE", junit_, "Also write the results there, as JUnit XML");
  }

  Result<> run(Context& context) override {
    check_flags();
    const Payload input = or_wrong_usage(input_.read());
    const auto compiled = compile_file(file_);
    // Opened early, so that no time is spent in vain, and no older report is left to pass for this one.
    std::ofstream junit = open_junit();
    if (!compiled) return pass_on(compiled);
    const Brief brief{*compiled, input, check_, read_pairs("--signal", signals_, **compiled, &definition::Step::signal),
                      read_pairs("--answer", answers_, **compiled, &definition::Step::name)};

    log::configure(log::Level::off, log::Format::text);  // The scheduler would warn of each fault that we inject.
    Workers workers{sources_};
    if (!sources_.router.listen.empty()) fmt::print(stderr, "Workers connect to {}\n", printable(workers.endpoint()));
    const Report report = try_every_path(brief, workers);
    print(report, context.output);
    if (junit.is_open() && !write_junit(report, junit)) return refuse(Code::conflict, "cannot write {}", quote(junit_));
    return report.failed() == 0 ? Result<>{} : refuse(Code::conflict, "the drill failed");
  }

 private:
  void check_flags() {
    if (check_.empty()) throw UsageError{"--check is required: it names the handler that judges your data"};
    if (sources_.plugins.empty() && sources_.router.listen.empty()) {
      throw UsageError{"there are no handlers: give --plugin, --listen or both"};
    }
    if (sources_.plugins.empty() && !sources_.settings.empty()) throw UsageError{"--set needs a --plugin"};
    if (!std::ranges::all_of(sources_.settings, [](const std::string& pair) { return pair.find('=') != pair.npos; })) {
      throw UsageError{"--set takes PLUGIN.NAME=VALUE, and one has no '='"};
    }
    if (sources_.patience <= Duration{}) throw UsageError{"--patience must be more than zero"};
    api::RouterSettings& router = sources_.router;
    if (router.listen.empty()) {
      if (router.key_file.empty() && router.allow_list_file.empty()) return;
      throw UsageError{"--listen-key and --allowed-keys need a --listen"};
    }
    if (const Result<> complete = router.complete(insecure_); !complete) throw UsageError{complete.error().message};
  }

  [[nodiscard]] std::ofstream open_junit() const {
    if (junit_.empty()) return {};
    std::error_code missing;
    if (std::filesystem::equivalent(junit_, file_, missing)) throw UsageError{"--junit would overwrite the definition"};
    std::ofstream file{junit_};
    if (!file) throw UsageError{fmt::format("--junit: cannot write {}: {}", quote(junit_), std::strerror(errno))};
    return file;
  }

  std::string file_;
  JsonFlag input_;
  std::string check_;
  WorkerSources sources_;
  bool insecure_ = false;
  std::vector<std::string> signals_;
  std::vector<std::string> answers_;
  std::string junit_;
};

}  // namespace
}  // namespace drill

Listing drill_command() {
  return {"drill", "Run every failure path of a definition against real handlers", std::make_shared<drill::Drill>()};
}

}  // namespace skald::cli
