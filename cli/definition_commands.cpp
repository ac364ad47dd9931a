#include "cli/command.hpp"
#include "common/file.hpp"
#include "orchestrator/definition/definition.hpp"

namespace skald::cli {
namespace {

// Goes on after a refusal, so that one run shows every fault.
class FileCommand : public Subcommand {
 public:
  void declare(Flags& flags) final { flags.texts("FILE", files_, "A definition in YAML or JSON"); }

  Result<> run(Context& context) final {
    std::string faults;
    for (const std::string& file : files_) {
      auto done = read_file(file, limits::definition_bytes)
                      .and_then([&](const std::string& source) { return definition::compile(source, file); })
                      .and_then([&](const auto& compiled) { return accept(file, *compiled, context); });
      if (!done && done.error().code == Code::unavailable) return done;
      if (!done) faults += (faults.empty() ? "" : "\n") + done.error().message;
    }
    return faults.empty() ? Result<>{} : refuse(Code::invalid_definition, "{}", faults);
  }

 private:
  virtual Result<> accept(const std::string& file, const definition::Definition& compiled, Context& context) = 0;

  std::vector<std::string> files_;
};

class Check final : public FileCommand {
  Result<> accept(const std::string& file, const definition::Definition& compiled, Context& context) override {
    const std::size_t steps = compiled.steps.size();
    context.output.say(
        fmt::format("{}: {} is valid, with {} step{}", file, compiled.name, steps, steps == 1 ? "" : "s"),
        fields("file", file, "saga", compiled.name, "steps", steps));
    return {};
  }
};

class Define final : public FileCommand {
  Result<> accept(const std::string& file, const definition::Definition& compiled, Context& context) override {
    const auto defined = context.client().define(compiled.source);
    if (!defined) return refuse(defined.error().code, "{}: {}", file, defined.error().message);
    context.output.say(fmt::format("{}: {} is at version {}", file, defined->saga, defined->version),
                       fields("file", file, "saga", defined->saga, "version", defined->version));
    return {};
  }
};

}  // namespace

std::vector<Listing> definition_commands() {
  return {{"check", "Check definitions, with no orchestrator", std::make_shared<Check>()},
          {"define", "Store definitions for new sagas to use", std::make_shared<Define>()}};
}

}  // namespace skald::cli
