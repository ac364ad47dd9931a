#include "orchestrator/options.hpp"

#include <algorithm>
#include <cstdio>
#include <fstream>

#include <unistd.h>

#include "common/flags.hpp"
#include "common/limits.hpp"
#include "common/text.hpp"
#include "orchestrator/api/listen_address.hpp"
#include "orchestrator/definition_files.hpp"

namespace skald {
namespace {

using scheduler::Policy;
using scheduler::Quota;

// Redis needs as much again, and more while it rewrites its files.
std::size_t a_quarter_of_memory() {
  auto bytes = static_cast<std::size_t>(::sysconf(_SC_PHYS_PAGES) * ::sysconf(_SC_PAGESIZE));
  if (std::size_t container = 0; std::ifstream{"/sys/fs/cgroup/memory.max"} >> container)
    bytes = std::min(bytes, container);
  return bytes / 4;
}

Result<std::uint32_t> count_in(std::string_view text, std::uint32_t least) {
  if (const auto count = parse_whole_number(text, least, UINT32_MAX)) return static_cast<std::uint32_t>(*count);
  return refuse(Code::bad_request, "{} is not a whole number of {} or more", quote(text), least);
}

// "100/s" or "5/30s".
Result<Quota> quota_in(std::string_view text, std::uint32_t least) {
  const std::size_t slash = text.find('/');
  if (slash == std::string_view::npos) return refuse(Code::bad_request, "{} is not COUNT/DURATION", quote(text));
  const Result<std::uint32_t> count = count_in(text.substr(0, slash), least);
  if (!count) return pass_on(count);
  const std::string_view length = text.substr(slash + 1);
  const bool bare_unit = length.find_first_of("0123456789") == std::string_view::npos;
  const Result<Duration> period = parse_duration(fmt::format("{}{}", bare_unit ? "1" : "", length));
  if (period && *period == Duration{}) return refuse(Code::bad_request, "the duration in {} is zero", quote(text));
  return period.transform([&](Duration valid) { return Quota{*count, valid}; });
}

// What needs more than one flag's parser, or the file system, to become Options.
struct Words {
  bool insecure = false;
  std::string data = "skald-data";
  std::vector<std::string> sagas, concurrency, rate, breaker;
};

template <typename Setting>
Result<> read_policies(scheduler::Policies& policies, std::string_view flag, const std::vector<std::string>& pairs,
                       std::optional<Setting> Policy::* setting, auto read) {
  for (const std::string& pair : pairs) {
    const std::size_t equals = pair.rfind('=');
    if (equals == 0 || equals == std::string::npos) {
      return refuse(Code::bad_request, "{}: {} does not begin with HANDLER=", flag, quote(pair));
    }
    const Result<Setting> value = read(std::string_view{pair}.substr(equals + 1));
    if (!value) return refuse(Code::bad_request, "{}: {}", flag, value.error().message);
    policies[pair.substr(0, equals)].*setting = *value;
  }
  return {};
}

Result<> read_policies(scheduler::Policies& policies, const Words& words) {
  const auto limit = [](std::string_view text) { return count_in(text, 1); };
  const auto rate = [](std::string_view text) { return quota_in(text, 1); };
  const auto breaker = [](std::string_view text) { return quota_in(text, 2); };  // One saga must not open it.
  return read_policies(policies, "--concurrency", words.concurrency, &Policy::concurrency, limit)
      .and_then([&] { return read_policies(policies, "--rate", words.rate, &Policy::rate, rate); })
      .and_then([&] { return read_policies(policies, "--breaker", words.breaker, &Policy::breaker, breaker); });
}

void declare(Flags& flags, Options& options, Words& words) {
  store::Settings& store = options.store;
  const auto read_redis = [&store](const std::string& url) {
    return redis::Address::parse(url).transform([&](const redis::Address& address) { store.address = address; });
  };
  const auto read_advertised = [&options](const std::string& endpoint) {
    return api::checked_destination(endpoint).transform([&] { options.advertise = endpoint; });
  };
  options.router.declare(flags);
  flags.custom("--advertise ENDPOINT", read_advertised,
               "Where other orchestrators and workers reach this one, if not at --listen");
  options.http.declare(flags);
  flags.boolean("--insecure", words.insecure,
                "Let other machines reach --listen without keys, or --http without a token");
  flags.texts("--sagas PATH", words.sagas, "A definition, or a folder of them, to define at start-up");
  flags.custom("--redis URL", read_redis,
               "redis://host:port, unix:///path, redis+sentinel://... or redis+cluster://...");
  flags.text("--data DIR", words.data, "Without --redis, the folder of a private Redis");
  flags.text("--namespace NAME", store.name_space, "Keeps these sagas apart from others in the same Redis");
  flags.number("--partitions N", options.partitions, 1, limits::partitions,
               "For a new namespace: among how many orchestrators its sagas can be shared out");
  flags.choice("--durability MODE", store.durability, store::durabilities, "When a change counts as stored");
  flags.duration("--retention DURATION", store.retention, "How long a finished saga is kept");
  flags.bytes("--max-memory SIZE", options.scheduler.memory,
              "For unfinished sagas, and again for a private Redis (default: a quarter of the memory)");
  flags.texts("--concurrency HANDLER=COUNT", words.concurrency, "At most so many commands at once");
  flags.texts("--rate HANDLER=COUNT/DURATION", words.rate, "At most so many commands, as in 100/s");
  flags.texts("--breaker HANDLER=COUNT/DURATION", words.breaker,
              "After errors in so many sagas in a row, send nothing for so long");
  flags.boolean("--no-spin", options.no_spin, "Never wait actively: less CPU under light load, but slower sagas");
  flags.logging();
}

Result<> check_store(Options& options, const Words& words, bool has_redis) {
  store::Settings& store = options.store;
  const auto plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter == '-' || letter == '_' || letter == '.';
  };
  if (store.name_space.empty() || store.name_space.size() > limits::name_bytes ||
      !std::ranges::all_of(store.name_space, plain)) {
    return refuse(Code::bad_request, "--namespace: {} is not 1 to {} letters, digits, '-', '_' or '.'",
                  quote(store.name_space), limits::name_bytes);
  }
  constexpr std::size_t least_memory = 4 * limits::mib;
  if (options.scheduler.memory < least_memory) return refuse(Code::bad_request, "--max-memory must be 4MB or more");
  store.shown_as = "Redis at " + store.address.shown();
  if (has_redis) return {};
  if (store.durability == store::Durability::replicated) {
    return refuse(Code::bad_request, "--durability replicated needs --redis, with a server that has a replica");
  }
  if (words.data.empty()) return refuse(Code::bad_request, "--data is empty");
  options.data = words.data;
  store.shown_as = "the private Redis in " + std::filesystem::absolute(words.data).string();
  return {};
}

}  // namespace

std::variant<Options, int> read_options(int count, const char* const* arguments) {
  Options options;
  options.scheduler.memory = 0;  // So that the man page does not give the figure of the machine that built it.
  Words words;
  Flags flags{"skald-orchestrator", "orchestrator",
              "Runs sagas: keeps their state in Redis and sends workers commands."};
  declare(flags, options, words);
  if (const std::optional<int> status = flags.parse(count, arguments)) return *status;
  if (!flags.given("--max-memory")) options.scheduler.memory = a_quarter_of_memory();

  if (const Result<> router = options.router.complete(words.insecure); !router) {
    return flags.complain(router.error().message);
  }
  const Result<> checked = check_store(options, words, flags.given("--redis")).and_then([&] {
    return read_policies(options.scheduler.policies, words);
  });
  if (!checked) return flags.complain(checked.error().message);
  if (const Result<> http = options.http.complete(words.insecure); !http) return flags.complain(http.error().message);

  auto definitions = read_definitions(words.sagas);
  if (!definitions) {
    std::fprintf(stderr, "%s\n", definitions.error().message.c_str());
    return 1;
  }
  options.definitions = std::move(*definitions);
  return options;
}

}  // namespace skald
