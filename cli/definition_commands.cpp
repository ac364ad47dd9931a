#include "cli/command.hpp"
#include "cli/graph.hpp"
#include "cli/words.hpp"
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
      auto done = compile_file(file).and_then([&](const auto& compiled) { return accept(file, *compiled, context); });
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
    context.output.say(fmt::format("{}: {} is valid, with {}", file, compiled.name, counted(steps, "step")),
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

class DrawGraph final : public Subcommand {
  void declare(Flags& flags) override {
    flags.text("FILE", file_, "A definition in YAML or JSON");
    flags.choice("--format FORMAT", format_, Picture::formats, "The language to write");
  }

  Result<> run(Context& context) override {
    return compile_file(file_).transform([&](const auto& compiled) {
      const std::string graph = picture_of(*compiled).in(format_);
      context.output.page(graph, fields("saga", compiled->name, "graph", graph));
    });
  }

  std::string file_;
  Picture::Format format_ = Picture::Format::mermaid;
};

}  // namespace

Result<std::shared_ptr<const definition::Definition>> compile_file(const std::string& file) {
  return read_file(file, limits::definition_bytes).and_then([&](const std::string& source) {
    return definition::compile(source, file);
  });
}

std::vector<Listing> definition_commands() {
  return {{"check", "Check definitions, with no orchestrator", std::make_shared<Check>()},
          {"graph", "Draw a definition and its compensation paths", std::make_shared<DrawGraph>()},
          {"define", "Store definitions for new sagas to use", std::make_shared<Define>()}};
}

}  // namespace skald::cli
