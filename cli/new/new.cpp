// `skald new`: writes a starter that passes its own drill.
#include <filesystem>
#include <map>

#include <fcntl.h>

#include "cli/command.hpp"
#include "cli/system.hpp"
#include "cli/words.hpp"
#include "common/descriptor.hpp"
#include "common/process.hpp"
#include "common/text.hpp"

namespace skald::cli {
namespace {

namespace fs = std::filesystem;

enum class Language : std::uint8_t { cpp, python, node };
constexpr auto languages = names<Language>("cpp", "python", "node");

struct Template {
  std::string_view path;
  std::string_view text;
};

constexpr std::array templates{
#include "templates.inc"
};

// By name.
using Files = std::map<std::string, std::string>;

Files starter_for(Language language) {
  const std::string prefix = shell_word(program_folder().parent_path().string());
  Files files{
      {"skald.env", fmt::format("# Where Skald is installed, or its build folder.\nSKALD_PREFIX={}\n", prefix)}};
  for (const std::string_view group : {std::string_view{"all"}, languages.of(language)}) {
    for (const Template& each : templates) {
      const fs::path path{each.path};
      if (path.parent_path().filename() == group) files[path.filename()] = each.text;
    }
  }
  return files;
}

void create(const fs::path& file, std::string_view text) {
  const std::string failure = "cannot write " + quote(file.string());
  const mode_t mode = text.starts_with("#!") ? 0777 : 0666;
  const Descriptor out{::open(file.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode), failure};
  write_whole(out.get(), text, failure);
}

Result<> write_all(const fs::path& folder, const Files& files) {
  for (const auto& [name, text] : files) {
    if (exists(symlink_status(folder / name))) {
      return refuse(Code::conflict, "{} exists already, so nothing was written", quote((folder / name).string()));
    }
  }
  std::error_code problem;
  create_directories(folder, problem);
  if (problem) return refuse(Code::bad_request, "cannot make {}: {}", quote(folder.string()), problem.message());
  for (const auto& [name, text] : files) create(folder / name, text);
  return {};
}

class New final : public Subcommand {
 public:
  void declare(Flags& flags) override {
    flags.choice("LANGUAGE", language_, languages, "Of the handlers");
    flags.text("FOLDER", folder_, "Where to write it; no file is overwritten");
  }

  Result<> run(Context& context) override {
    if (folder_.empty()) throw UsageError{"FOLDER is empty; write . for this one"};
    return write_all(folder_, starter_for(language_.value())).transform([&] {
      const std::string drill = fs::path{folder_} / "drill";
      context.output.say(fmt::format("Wrote a starter. Read its README.md, and run {}", drill),
                         fields("folder", folder_, "drill", drill));
    });
  }

 private:
  std::optional<Language> language_;
  std::string folder_;
};

}  // namespace

Listing new_command() {
  return {"new", "Write a starter: a definition, its handlers and a drill", std::make_shared<New>()};
}

}  // namespace skald::cli
