// `skald keygen`: makes a key pair, and perhaps puts it on an allow-list.
#include <filesystem>

#include <fcntl.h>
#include <fmt/format.h>

#include "cli/command.hpp"
#include "cli/system.hpp"
#include "common/descriptor.hpp"
#include "common/text.hpp"
#include "orchestrator/api/allow_list.hpp"

namespace skald::cli {
namespace {

constexpr mode_t for_its_owner = 0600;
constexpr mode_t for_all_to_read = 0644;

Descriptor open_to_write(const std::string& path, int how, mode_t mode) {
  return {::open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC | how, mode), "cannot write " + quote(path)};
}

// In one call, so that an orchestrator never reads half a line.
void write_and_sync(const Descriptor& file, std::string_view text, const std::string& path) {
  const std::string purpose = "cannot write " + quote(path);
  write_whole(file.get(), text, purpose);
  require_success(::fsync(file.get()) == 0, purpose);
}

// What must be added to the allow-list before a new line can be.
Result<std::string> lead_in(const std::string& path) {
  if (!std::filesystem::exists(path)) return api::AllowList::heading();
  return api::AllowList::read_text(path).and_then([&](const std::string& text) -> Result<std::string> {
    if (text.empty()) return api::AllowList::heading();
    return api::AllowList::parse(text, path).transform([&](const auto&) { return text.ends_with('\n') ? "" : "\n"; });
  });
}

class Keygen final : public Subcommand {
  void declare(Flags& flags) override {
    flags.custom("NAME", filled(name_), "Writes the secret NAME.key and the public NAME.pub");
    flags.texts("--role ROLE", roles_, "What the key may do: client, worker or operator");
    flags.custom("--add-to FILE", filled(list_), "The allow-list that is to have it; made if there is none");
  }

  Result<> run(Context& context) override {
    check_flags();
    const std::string secret_file = name_ + ".key", public_file = name_ + ".pub";
    for (const std::string& file : {secret_file, public_file}) {
      if (!exists(std::filesystem::symlink_status(file))) continue;
      return refuse(Code::conflict, "{} exists already, and a key is never overwritten", quote(file));
    }
    const Result<std::string> lead = list_.empty() ? "" : lead_in(list_);
    if (!lead) return pass_on(lead);
    const auto list = list_.empty() ? std::nullopt : std::optional{open_to_write(list_, O_APPEND, for_all_to_read)};

    const KeyPair pair = KeyPair::generate();
    write_and_sync(open_to_write(secret_file, O_EXCL, for_its_owner), secret_key_file(pair), secret_file);
    write_and_sync(open_to_write(public_file, O_EXCL, for_all_to_read), public_key_file(pair), public_file);
    const std::string line = fmt::format("{} {}  # {}\n", fmt::join(roles_, ","), pair.public_key,
                                         printable(std::filesystem::path{name_}.filename().string()));
    if (list) write_and_sync(*list, *lead + line, list_);

    std::string news = fmt::format("Wrote {}, which is secret, and {}.\n", quote(secret_file), quote(public_file));
    if (!roles_.empty())
      news += list ? fmt::format("Added it to {}.\n", quote(list_)) : "Its line for the allow-list:\n" + line;
    context.output.page(news,
                        fields("key_file", secret_file, "public_file", public_file, "public_key", pair.public_key));
    return {};
  }

  void check_flags() const {
    if (!list_.empty() && roles_.empty()) throw UsageError{"--add-to needs a --role"};
    if (roles_.empty()) return;
    if (const auto roles = api::AllowList::parse_roles(roles_); !roles)
      throw UsageError{"--role: " + roles.error().message};
  }

  std::string name_;
  std::vector<std::string> roles_;
  std::string list_;
};

}  // namespace

Listing keygen_command() { return {"keygen", "Make a key pair", std::make_shared<Keygen>()}; }

}  // namespace skald::cli
