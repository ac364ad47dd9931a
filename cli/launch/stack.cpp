// `skald stack`: what the launch scripts run.

#include "cli/command.hpp"
#include "cli/launch/launcher.hpp"
#include "cli/system.hpp"
#include "common/text.hpp"

namespace skald::cli {
namespace {

enum class Deed : std::uint8_t { up, down, status, orchestrator, workers };
constexpr auto deeds = names<Deed>("up", "down", "status", "orchestrator", "workers");

std::size_t worker_count(std::string_view word) {
  constexpr std::size_t most = 999;
  if (const auto count = parse_whole_number(word, 1, most)) return *count;
  throw UsageError{fmt::format("{} is not a number of workers from 1 to {}", quote(word), most)};
}

class Stack final : public Subcommand {
  void declare(Flags& flags) override {
    flags.choice("ACTION", deed_, deeds, "What to do");
    flags.texts("[WORD]", words_,
                "For up: CONFIG_FILE|EXAMPLE_FOLDER [WORKERS]; orchestrator: -- FLAG...; workers: COUNT -- FLAG...");
    flags.text("--data DIR", data_, "The orchestrator's data; logs and pid files are in its run/");
    flags.text("--listen ENDPOINT", listen_, "Where the orchestrator listens");
  }

  Result<> run(Context& context) override {
    const auto tell = [&](const std::string& news) { context.output.say(news, fields("message", news)); };
    Launcher launcher{{.data = data_, .listen = listen_, .lifetime = Lifetime::its_own, .tell = tell}};
    return act(launcher, context).transform([&] { launcher.release(); });
  }

  Result<> act(Launcher& launcher, Context& context) const {
    if (deed_ == Deed::orchestrator) return launcher.start_orchestrator(words_);
    if (deed_ == Deed::workers && !words_.empty()) {
      return launcher.start_workers(worker_count(words_.front()), {words_.begin() + 1, words_.end()},
                                    variable("SKALD_CONNECT"));
    }
    if (deed_ == Deed::up && (words_.size() == 1 || words_.size() == 2)) return up(launcher, context.output);
    if (deed_ == Deed::down && words_.empty()) {
      const Descriptor turn = launcher.programs().take_turn();
      launcher.stop_in_order(launcher.programs().names(""));
      return {};
    }
    if (deed_ == Deed::status && words_.empty()) return status(launcher.programs(), context);
    throw UsageError{fmt::format("wrong number of words after {}", deeds.of(deed_.value()))};
  }

  Result<> up(Launcher& launcher, const Output& output) const {
    const std::string& source = words_.front();
    const std::size_t workers = words_.size() > 1 ? worker_count(words_.back()) : 2;
    if (!std::filesystem::exists(source)) {
      return refuse(Code::not_found, "{} is neither a config file nor an example", quote(source));
    }
    const bool example = std::filesystem::is_directory(source);
    const Words worker_flags = example ? example_flags(plugins_of(source), data_) : Words{"--config", source};
    return launcher.start_orchestrator({example ? "--sagas" : "--config", source})
        .and_then([&] { return launcher.start_workers(workers, worker_flags); })
        .transform([&] { output.say("Skald is up at " + listen_, fields("endpoint", launcher.endpoint())); });
  }

  static Result<> status(const Programs& programs, Context& context) {
    Words names = programs.names(worker_prefix);
    names.insert(names.begin(), orchestrator_name);
    for (const std::string& name : names) {
      const auto process = programs.running(name);
      context.output.say(process ? fmt::format("{} is running (pid {})", name, *process) : name + " is not running",
                         fields("name", name, "pid", process));
      if (!process) context.exit = Exit::refused;
    }
    return {};
  }

  std::optional<Deed> deed_;
  Words words_;
  std::string data_ = "skald-data";
  std::string listen_{default_endpoint};
};

}  // namespace

Listing stack_command() { return {"stack", "Run Skald in the background", std::make_shared<Stack>()}; }

}  // namespace skald::cli
