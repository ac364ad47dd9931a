#include "cli/backup/source.hpp"

namespace skald::backup {
namespace {

constexpr std::string_view reading_script =
    "#!lua flags=no-writes\n"
#include "range.lua.inc"
    R"(
local function read(name, key, ...)
  if name ~= 'XRANGE' then return redis.call(name, key, ...) end
  local first, last = ...
  return (range(key, first, last, 4, 2 ^ 20))
end
local replies, at = {}, 1
while at <= #ARGV do
  local last = at + 1 + ARGV[at + 1]
  table.insert(replies, redis.call('EXISTS', ARGV[at]) == 1 and read(unpack(ARGV, at + 2, last)) or {})
  at = last + 1
end
return replies
)";

}  // namespace

std::string last_id_in(redis::Element entries) { return std::string{entries[entries.size() - 1][0].text()}; }

redis::Reply Source::read_together(const Calls& calls) { return ask(calls.run_by(reading_script, meta)); }

void Source::read_stream(const std::string& key, const std::string& last,
                         const std::function<void(redis::Element)>& visit) {
  for (std::string from = "-";;) {
    Calls calls;
    calls.add(key, redis::Command{"XRANGE", key, from, last});
    const redis::Reply reply = read_together(calls);
    if (reply[0].size() == 0) return;
    visit(reply[0]);
    from = '(' + last_id_in(reply[0]);
  }
}

// Without `last`, as far as it goes now: it may grow faster than it is read.
void Source::copy_stream(const std::string& key, std::string last) {
  if (last.empty()) {
    const redis::Reply newest = ask("XREVRANGE", key, "+", "-", "COUNT", 1);
    if (newest.size() == 0) return;
    last = last_id_in(newest);
  }
  read_stream(key, last, [&](redis::Element entries) { put_entries(key, entries); });
}

// A cursor means nothing to the shard to which a key has moved, so then the scan begins again.
void Source::copy_by_scan(Verb verb, const std::string& key, Values values, const Filter& wanted) {
  const redis::Command scan{verb == Verb::scores ? "ZSCAN" : "HSCAN", key};
  const redis::Command options{"COUNT", values == Values::small ? 1'000 : 8};
  run([&](redis::Connection& redis) {
    for_each_page(redis, scan, options, [&](redis::Element pairs) { put_pairs(verb, key, pairs, wanted); });
  });
}

// The scan sees only the keys that have not left its shard. So each script names `absent`, for which a
// Cluster refuses it during a migration, and the scan begins again.
void Source::copy_texts(const std::string& stem, const std::string& absent) {
  const redis::Command options{"MATCH", stem + '*', "COUNT", 1'000};
  run([&](redis::Connection& redis) {
    for_each_page(redis, redis::Command{"SCAN"}, options, [&](redis::Element keys) {
      Calls calls;
      for (std::size_t index = 0; index < keys.size(); ++index) {
        const std::string key{keys[index].text()};
        for (const char* name : {"GET", "PEXPIRETIME"}) calls.add(key, redis::Command{name, key});
      }
      calls.add(absent, redis::Command{"EXISTS", absent});
      const redis::Reply found = redis.ask(calls.run_by(reading_script, meta));
      for (std::size_t index = 0; index < keys.size(); ++index) {
        put_text(std::string{keys[index].text()}, found[2 * index].text(), found[2 * index + 1]);
      }
    });
  });
}

void Source::put_text(const std::string& key, std::string_view text, redis::Element expiry) {
  if (text.empty()) return;  // It has gone since the scan.
  const auto expires_at = static_cast<std::int64_t>(expiry.number());
  expires_at < 0 ? put(Verb::text, key, {text}) : put(Verb::text, key, {text, "PXAT", std::to_string(expires_at)});
}

void Source::put(Verb verb, const std::string& key, std::vector<std::string_view> words) {
  file_.add(part, {verb, std::string_view{key}.substr(prefix.size()), std::move(words)});
}

void Source::put_pairs(Verb verb, const std::string& key, redis::Element pairs, const Filter& wanted) {
  for (std::size_t index = 0; index < pairs.size(); index += 2) {
    const std::string_view name = pairs[index].text();
    if (!wanted || wanted(name)) put(verb, key, {name, pairs[index + 1].text()});
  }
}

void Source::put_entries(const std::string& key, redis::Element entries) {
  for (std::size_t index = 0; index < entries.size(); ++index) {
    const redis::Element fields = entries[index][1];
    std::vector<std::string_view> words{entries[index][0].text()};
    for (std::size_t field = 0; field < fields.size(); ++field) words.push_back(fields[field].text());
    put(Verb::entry, key, std::move(words));
  }
}

}  // namespace skald::backup
