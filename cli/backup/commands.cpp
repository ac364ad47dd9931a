// `skald backup` and `skald restore`: their flags, files and Redis.
#include <cstdio>
#include <filesystem>

#include <fcntl.h>
#include <sys/stat.h>

#include "cli/backup/backup.hpp"
#include "cli/command.hpp"
#include "cli/system.hpp"
#include "cli/words.hpp"
#include "common/text.hpp"
#include "events/declaration.hpp"
#include "orchestrator/store/private_redis.hpp"

namespace skald::cli {
namespace {

namespace fs = std::filesystem;

// The flags that say where a namespace is.
class Whereabouts {
 public:
  void declare(Flags& flags, std::string_view namespace_help) {
    const auto read_name = [this](const std::string& name) {
      return events::check_name(name, "the name").transform([&] { name_space_ = name; });
    };
    flags.custom("--redis URL", redis_url(address_), "The namespace's Redis; env stands for $SKALD_REDIS");
    flags.custom("--data DIR", filled(folder_), "Or the folder of a private Redis, running or not");
    flags.custom("--namespace NAME", read_name, namespace_help);
  }

  void require_one() const {
    if (address_.has_value() != folder_.empty()) throw UsageError{"give either --redis URL or --data DIR"};
  }
  void require_data() const {
    if (folder_.empty() || fs::exists(fs::path{folder_} / "appendonlydir")) return;
    throw std::runtime_error{fmt::format("{} is not the data folder of an orchestrator", quote(folder_))};
  }

  // Runs `work` on the location, and says which Redis it is that fails.
  Result<> visit(const std::string& default_name, redis::Durability durability,
                 const std::function<void(const backup::Location&)>& work) {
    backup::Location location{address_ ? *address_ : private_redis(), name_space_.value_or(default_name), durability};
    if (Result<> named = events::check_name(location.name_space, "the namespace"); !named) return named;
    try {
      work(location);
      return {};
    } catch (const redis::Failure& failure) {
      const std::string name = address_ ? "Redis at " + address_->shown() : "the private Redis in " + quote(folder_);
      return refuse(failure.passing() ? Code::unavailable : Code::bad_request, "cannot use {}: {}", name,
                    failure.what());
    }
  }

 private:
  redis::Address private_redis() {
    if (struct stat folder{}; ::stat(folder_.c_str(), &folder) == 0) {
      // By way of a descriptor, because a socket's own path may have only 107 bytes.
      open_folder_.emplace(::open(folder_.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC), "cannot use " + quote(folder_));
      redis::Address running{
          .socket = fmt::format("/proc/self/fd/{}/{}", open_folder_->get(), store::PrivateRedis::socket_name)};
      if (listens(running)) return running;
      if (folder.st_uid != ::geteuid()) {
        throw std::runtime_error{
            fmt::format("run this as the owner of {}, who could not use the files that our Redis would write there",
                        quote(folder_))};
      }
    }
    constexpr std::size_t no_limit = 0;
    return own_redis_.emplace(folder_, redis::Durability::fsync, no_limit).address();
  }

  static bool listens(const redis::Address& address) try {
    const redis::Connection connection{address, {}};
    return true;
  } catch (const redis::Failure&) {
    return false;
  }

  std::optional<redis::Address> address_;
  std::string folder_;
  std::optional<std::string> name_space_;
  std::optional<Descriptor> open_folder_;
  std::optional<store::PrivateRedis> own_redis_;
};

// Private to its owner. It gets its name only once it is whole and on disk.
class NewFile {
 public:
  explicit NewFile(std::string path) : path_{unused(std::move(path))} {}
  NewFile(const NewFile&) = delete;
  NewFile& operator=(const NewFile&) = delete;
  ~NewFile() {
    if (!draft_.empty()) ::unlink(draft_.c_str());
  }

  [[nodiscard]] int descriptor() const { return file_.get(); }
  void keep() {
    require_success(::fsync(file_.get()) == 0, purpose_);
    fs::rename(draft_, unused(path_));
    draft_.clear();
    const Descriptor folder{::open(fs::absolute(path_).parent_path().c_str(), O_RDONLY | O_CLOEXEC), purpose_};
    require_success(::fsync(folder.get()) == 0, purpose_);
  }

 private:
  static std::string unused(std::string path) {
    if (!exists(fs::symlink_status(path))) return path;
    throw std::runtime_error{fmt::format("{} exists already, and a backup overwrites nothing", quote(path))};
  }

  std::string path_;
  std::string purpose_ = "cannot write " + quote(path_);
  std::string draft_ = path_ + ".unfinished-XXXXXX";
  Descriptor file_{::mkostemp(draft_.data(), O_CLOEXEC), purpose_};
};

std::string contents_named_by(const backup::Header& header) {
  const std::string sagas = "sagas in " + counted(header.partitions, "partition");
  return header.partitions == 0 ? "events" : header.event_format.empty() ? sagas : sagas + ", and events";
}

template <typename... More>
Payload fields_about(const backup::Header& header, std::string_view name_space, const More&... more) {
  return fields("namespace", name_space, "taken_at", header.taken_at.time_since_epoch().count(), "partitions",
                header.partitions, "events", !header.event_format.empty(), more...);
}

class Backup final : public Subcommand {
  void declare(Flags& flags) override {
    flags.custom("FILE", filled(path_), "A new file, or - for standard output");
    whereabouts_.declare(flags, "The namespace to back up (default: default)");
  }

  Result<> run(Context& context) override {
    whereabouts_.require_one();
    whereabouts_.require_data();
    if (path_ == "-" && ::isatty(STDOUT_FILENO) != 0) throw UsageError{"a backup is not for a terminal; name a file"};
    std::optional<NewFile> file;
    if (path_ != "-") file.emplace(path_);
    std::uint64_t bytes = 0;
    const auto write = [&, descriptor = file ? file->descriptor() : STDOUT_FILENO](std::string_view block) {
      write_whole(descriptor, block, "cannot write the backup");
      bytes += block.size();
    };
    return whereabouts_.visit("default", redis::Durability::relaxed, [&](const backup::Location& location) {
      const backup::Header header = backup::take(location, write);
      if (!file) return;
      file->keep();
      context.output.say(fmt::format("Backed up the namespace {} to {}, {}: {}.", quote(header.name_space),
                                     quote(path_), in_megabytes(bytes), contents_named_by(header)),
                         fields_about(header, header.name_space, "bytes", bytes));
    });
  }

  std::string path_;
  Whereabouts whereabouts_;
};

class Restore final : public Subcommand {
  void declare(Flags& flags) override {
    flags.custom("FILE", filled(path_), "A backup, or - for standard input");
    whereabouts_.declare(flags, "The new namespace (default: the name that it had)");
    flags.choice("--durability MODE", durability_, redis::durabilities, "When what is restored counts as stored");
    flags.boolean("--check", only_check_, "Only check that the file is whole, with no Redis");
  }

  Result<> run(Context& context) override {
    if (!only_check_) whereabouts_.require_one();
    const std::string purpose = "cannot read " + quote(path_);
    const std::unique_ptr<std::FILE, int (*)(std::FILE*)> input{path_ == "-" ? stdin : std::fopen(path_.c_str(), "rbe"),
                                                                std::fclose};
    require_success(input != nullptr, purpose);
    const auto read = [&](std::span<char> buffer) {
      const std::size_t count = std::fread(buffer.data(), 1, buffer.size(), input.get());
      require_success(std::ferror(input.get()) == 0, purpose);
      return count;
    };

    // What can be read twice is checked before Redis is touched.
    if (const off_t start = ::ftello(input.get()); only_check_ || start >= 0) {
      backup::FileReader file{read};
      backup::check(file);
      if (only_check_) {
        report(context, "The backup is whole. It has", file.header(), file.header().name_space, 0);
        return {};
      }
      require_success(::fseeko(input.get(), start, SEEK_SET) == 0, purpose);
    }
    backup::FileReader file{read};
    return whereabouts_.visit(file.header().name_space, durability_, [&](const backup::Location& location) {
      const std::size_t set_back = backup::restore(file, location);
      report(context, "Restored", file.header(), location.name_space, set_back);
    });
  }

  static void report(Context& context, std::string_view lead, const backup::Header& header, std::string_view name_space,
                     std::size_t set_back) {
    std::string news = fmt::format("{} the namespace {} as of {}: {}.", lead, quote(name_space),
                                   timestamp(header.taken_at), contents_named_by(header));
    if (set_back > 0) news += fmt::format(" {} went back to waiting for a lock.", counted(set_back, "saga"));
    context.output.say(news, fields_about(header, name_space, "set_back", set_back));
  }

  std::string path_;
  Whereabouts whereabouts_;
  redis::Durability durability_ = redis::Durability::fsync;
  bool only_check_ = false;
};

}  // namespace

std::vector<Listing> backup_commands() {
  return {{"backup", "Copy a namespace to a file, while it is served", std::make_shared<Backup>()},
          {"restore", "Make a new namespace from a backup", std::make_shared<Restore>()}};
}

}  // namespace skald::cli
