// `skald start-all`: a saga for each line of a JSON Lines file. Every one has an id, so a second run is harmless.
#include <filesystem>
#include <fstream>
#include <unordered_map>

#include <fmt/format.h>
#include <sodium.h>

#include "cli/command.hpp"
#include "cli/terminal.hpp"
#include "common/json.hpp"
#include "common/text.hpp"

namespace skald::cli {
namespace {

constexpr std::size_t starts_at_once = 4'000;
constexpr std::array<std::string_view, 4> start_keys{"saga", "id", "input", "meta"};

// Holds one line at a time, of at most `json_bytes`.
class LineReader {
 public:
  explicit LineReader(const std::string& path) : path_{path}, file_{path, std::ios::binary} {}

  // Nothing at the end.
  Result<std::optional<std::string_view>> next() {
    const bool open = file_.is_open();
    const auto length = static_cast<std::size_t>(file_.getline(buffer_->data(), json_bytes).gcount());
    ++number;
    bytes += length;
    if (!open || file_.bad()) {
      return refuse(Code::bad_request, "cannot read {}: {}", quote(path_), std::generic_category().message(errno));
    }
    if (length == 0) return std::nullopt;
    if (file_.fail()) return refuse(Code::too_large, "line {} is over the limit of {} bytes", number, json_bytes);
    return std::string_view{buffer_->data(), file_.eof() ? length : length - 1};
  }

  [[nodiscard]] bool would_block() const { return file_.rdbuf()->in_avail() <= 0; }

  std::size_t number = 0;
  std::size_t bytes = 0;

 private:
  using Buffer = std::array<char, json_bytes>;

  std::string path_;
  std::ifstream file_;
  std::unique_ptr<Buffer> buffer_ = std::make_unique_for_overwrite<Buffer>();
};

bool says_nothing(std::string_view line) {
  line = without_bom(line);
  line.remove_prefix(std::min(line.find_first_not_of(" \t\r"), line.size()));
  return line.empty() || line.starts_with('#') || line.starts_with("//");
}

Result<StartRequest> request_in(const std::string& msgpack) try {
  const Data line{msgpack, "line"};
  for (const auto& [key, value] : line.entries()) {
    const auto name = key.as<std::string_view>();
    if (std::ranges::contains(start_keys, name)) continue;
    const std::string hint = suggestion(name, start_keys);
    return refuse(Code::bad_request, "unknown key {}{}", quote(name),
                  hint.empty() ? "; the keys are saga, id, input and meta" : hint);
  }
  using Meta = std::map<std::string, std::string>;
  return StartRequest{.saga = line["saga"].as<std::optional<std::string>>().value_or(""),
                      .id = line["id"].as<std::optional<std::string>>().value_or(""),
                      .input = line["input"],
                      .meta = line["meta"].as<std::optional<Meta>>().value_or(Meta{})};
} catch (const BadData& problem) {
  return refuse(Code::bad_request, "{}", problem.what());
}

// Ids come from what a line says, not from where it stands, so that mending or removing one line moves no other.
class IdMaker {
 public:
  std::string id_for(const StartRequest& request) {
    const std::string content = encode(request.saga) + canonical(Value::trusted(request.input.bytes()));
    std::array<unsigned char, crypto_hash_sha256_BYTES> digest{};
    crypto_hash_sha256(digest.data(), reinterpret_cast<const unsigned char*>(content.data()), content.size());
    const std::string name = fmt::format("{:02x}", fmt::join(std::span{digest}.first(12), ""));
    const std::size_t repeat = ++repeats_[name];
    return repeat == 1 ? name : fmt::format("{}-{}", name, repeat);
  }

 private:
  std::unordered_map<std::string, std::size_t> repeats_;
};

class StartAll final : public Subcommand {
  void declare(Flags& flags) override {
    flags.text("FILE", file_, R"(Lines such as {"saga": "order", "id": "o-1", "input": {}}; or - for standard input)");
    flags.custom("--saga NAME", filled(saga_), "For lines with no saga");
    flags.custom("--id-prefix TEXT", filled(prefix_), "For lines with no id: this, then a hash of the saga and input");
  }

  Result<> run(Context& context) override {
    Result<> done = start_lines(context);
    progress_.clear();
    if (done || started_ + existing_ + refused_ > 0) {
      context.output.say(tally() + ".", fields("started", started_, "existing", existing_, "refused", refused_));
    }
    if (refused_ > 0) context.exit = Exit::refused;
    return done;
  }

  Result<> start_lines(Context& context) {
    LineReader lines{file_ == "-" ? "/dev/stdin" : file_};
    std::error_code unknown;
    const std::size_t size = std::filesystem::file_size(file_, unknown);
    for (std::size_t sent_bytes = 0;;) {
      const auto line = lines.next();
      const bool more = line && *line;
      if (more && !says_nothing(**line)) queue(context.output, **line, lines.number);
      const bool full = requests_.size() >= starts_at_once || lines.bytes - sent_bytes >= limits::payload_bytes;
      if (more && !full && !lines.would_block()) continue;
      if (auto sent = send(context); !sent) return sent;
      if (!more) return line ? Result<>{} : pass_on(line);
      sent_bytes = lines.bytes;
      progress_.show(lines.bytes, unknown ? 0 : size, tally());
    }
  }

  void queue(const Output& output, std::string_view line, std::size_t number) {
    auto request = from_json(line, "the line").and_then(request_in);
    if (!request) return name_fault(output, number, request.error());
    if (request->saga.empty()) request->saga = saga_;
    if (request->saga.empty()) return name_fault(output, number, {Code::bad_request, "no saga; add one, or --saga"});
    if (request->id.empty() && prefix_.empty()) {
      return name_fault(output, number, {Code::bad_request, "no id; add one, or --id-prefix, so that a rerun is safe"});
    }
    if (request->id.empty()) request->id = prefix_ + ids_.id_for(*request);
    requests_.push_back(std::move(*request));
    numbers_.push_back(number);
  }

  Result<> send(Context& context) {
    if (requests_.empty()) return {};
    Result<> reached;
    const std::vector<std::size_t> numbers = std::exchange(numbers_, {});
    for (std::size_t place = 0; const auto& [id, summary] : context.client().start_all(std::exchange(requests_, {}))) {
      const std::size_t number = numbers[place++];
      if (summary) {
        ++(summary->existing ? existing_ : started_);
        if (context.output.json())
          context.output.say({}, fields("line", number, "id", id, "existing", summary->existing));
      } else if (!calls_for_waiting(summary.error())) {
        name_fault(context.output, number, summary.error());
      } else if (reached) {
        reached = refuse(summary.error().code, "stopped at line {}, and safe to run again: {}", number,
                         summary.error().message);
      }
    }
    std::fflush(stdout);
    return reached;
  }

  void name_fault(const Output& output, std::size_t number, const Error& error) {
    ++refused_;
    progress_.clear();
    if (output.json()) return output.say({}, fields("line", number, "error", fields_of(error).data()));
    fmt::print(stderr, "{}\n", printable(fmt::format("{}:{}: {}", file_, number, error.message)));
  }

  [[nodiscard]] std::string tally() const {
    return fmt::format("{} started, {} started earlier, {} refused", started_, existing_, refused_);
  }

  std::string file_, saga_, prefix_;
  IdMaker ids_;
  std::vector<StartRequest> requests_;
  std::vector<std::size_t> numbers_;  // Of their lines.
  std::size_t started_ = 0, existing_ = 0, refused_ = 0;
  Progress progress_;
};

}  // namespace

Listing start_all_command() {
  return {"start-all", "Start a saga for each line of a JSON Lines file", std::make_shared<StartAll>()};
}

}  // namespace skald::cli
