#include "cli/backup/site.hpp"

#include <algorithm>

#include "cli/backup/backup.hpp"

namespace skald::backup {

using redis::Command;

namespace {

// These keys of the events go by another name until the end. Others may publish to the inbox meanwhile, and a worker
// that found its declaration would begin.
constexpr std::array<std::string_view, 2> held_back{"inbox", "declarations"};

std::string name_meanwhile(std::string_view key) {
  return std::string{key} + (std::ranges::contains(held_back, key) ? "-restored" : "");
}

}  // namespace

std::string Site::step(std::string_view kind, const Calls& calls, bool frees) {
  static constexpr std::string_view body =
#include "site.lua.inc"
      ;
  const std::string script = std::string{frees ? "#!lua flags=allow-oom\n" : "#!lua\n"}.append(body);
  const Command command = calls.run_by(script, meta, Command{kind, being_restored, token_, ++steps_});
  return run([&](redis::Connection& redis) {
    std::string verdict{redis.ask(command).text()};
    if (verdict == "lost") throw std::runtime_error{"another restore has taken over, or Redis has lost what we wrote"};
    if (verdict != "exists") redis::confirm_writes(redis, location.durability);
    return verdict;
  });
}

bool Site::begin(std::string_view how) {
  const std::string verdict = step(how, {}, true);
  if (verdict != "again") return verdict == "new";
  const auto find_leftovers = [&](redis::Connection& redis) {
    Calls removal;
    for_each_page(redis, Command{"SCAN"}, Command{"MATCH", prefix + '*', "COUNT", 1'000}, [&](redis::Element keys) {
      for (std::size_t index = 0; index < keys.size(); ++index) {
        const std::string key{keys[index].text()};
        if (key != meta && key != prefix + "inbox") removal.add(key, Command{"UNLINK", key});
      }
    });
    return removal;
  };
  step("write", run(find_leftovers), true);
  return true;
}

void Site::add(Calls& calls, const Write& write) const {
  const std::string key = prefix + name_meanwhile(write.key);
  const std::vector<std::string_view>& words = write.words;
  const auto with_words = [&](Command command) {
    for (const std::string_view word : words) command.add(word);
    calls.add(key, command);
  };
  switch (write.verb) {
    case Verb::fields: return with_words(Command{"HSET", key});
    case Verb::entry: return with_words(Command{"XADD", key});
    case Verb::text: return with_words(Command{"SET", key});
    case Verb::forget: return calls.add(key, Command{"UNLINK", key});
    case Verb::floor: return calls.add(key, Command{"XADD", key, "MAXLEN", 0, words.at(0), "", ""});
    case Verb::group: return calls.add(key, Command{"XGROUP", "CREATE", key, words.at(0), words.at(1), "MKSTREAM"});
    case Verb::scores: return calls.add(key, Command{"ZADD", key, words.at(1), words.at(0)});
  }
}

// Redis's cost is in commands, so a run of fields for one hash becomes one.
void Site::write(std::span<const Write> writes) {
  constexpr std::size_t most_words = 4'000;  // Lua's unpack() fails at 8,000.
  Calls calls;
  for (auto next = writes.begin(); next != writes.end();) {
    Write merged = *next++;
    const auto continues = [&] { return next->verb == Verb::fields && next->key == merged.key; };
    for (; merged.verb == Verb::fields && next != writes.end() && continues() && merged.words.size() < most_words;
         ++next) {
      merged.words.insert(merged.words.end(), next->words.begin(), next->words.end());
    }
    add(calls, merged);
  }
  step("write", calls);
}

void Site::open(std::vector<std::string_view> fields) {
  Calls calls;
  for (const std::string_view name : held_back) {
    const std::string key = prefix + std::string{name}, held = prefix + name_meanwhile(name);
    calls.add(held, Command{"EXISTS", held});  // Declares the key.
    calls.add(key, Command{"REPLACE", key, held});
  }
  const Verb verb = fields.empty() ? Verb::forget : Verb::fields;
  add(calls, {verb, "meta", std::move(fields)});
  step("write", calls, true);
}

}  // namespace skald::backup
