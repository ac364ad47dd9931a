// The barrier on Redis. A transaction watches what it reads and gathers its writes, which one script then makes unless
// a watched key has changed.
#include <map>

#include <skald/redis.hpp>

#include "common/redis_durability.hpp"
#include "common/text.hpp"
#include "common/time.hpp"
#include "worker/barrier/connections.hpp"
#include "worker/barrier/rules.hpp"
#include "worker/plugin/status.hpp"

namespace skald {
namespace {

// Run by EVAL_RO, which refuses a write. Gives any reply as a flat list of texts and nils.
constexpr std::string_view read_script = R"lua(
local texts = {}
local function add(reply)
  if type(reply) == 'table' and not reply.ok then
    for _, part in ipairs(reply) do add(part) end
  else
    texts[#texts + 1] = type(reply) == 'number' and string.format('%d', reply) or reply and (reply.ok or reply)
  end
end
add(redis.call(unpack(ARGV)))
return texts)lua";

// ARGV holds each command after its number of words. The first line makes a full Redis refuse all of them or none.
// Redis cannot roll back, so after a fault midway the row KEYS[1] keeps any attempt from repeating the earlier writes.
constexpr std::string_view commit_script = R"lua(#!lua
local at = 1
while at <= #ARGV do
  local last = at + ARGV[at]
  local done, fault = pcall(function() return redis.call(unpack(ARGV, at + 1, last)) end)
  if not done then
    fault = ARGV[at + 1] .. ' failed: ' .. (fault.err or fault)
    if at > 1 and KEYS[1] then
      fault = fault .. '; undo the writes before it, then delete ' .. KEYS[1]
      redis.call('HSET', KEYS[1], 'format', 1, 'status', 'torn', 'message', fault)
    end
    return fault
  end
  at = last + 1
end
return '')lua";

// ARGV: a cursor, a pattern, a time, the prefix of the rows to take, and that of those to spare, if any.
// Gives the next cursor, and how many rows went.
constexpr std::string_view prune_script = R"lua(#!lua flags=allow-oom
local page, pruned = redis.call('SCAN', ARGV[1], 'MATCH', ARGV[2], 'COUNT', 1000, 'TYPE', 'hash'), 0
local function begins(key, prefix) return prefix and string.sub(key, 1, #prefix) == prefix end
for _, key in ipairs(page[2]) do
  local format, status, written_at = unpack(redis.call('HMGET', key, 'format', 'status', 'written_at'))
  local chosen = begins(key, ARGV[4]) and not begins(key, ARGV[5]) and format == '1'
  if chosen and (status == 'ok' or status == 'failed') and tonumber(written_at) < tonumber(ARGV[3]) then
    pruned = pruned + redis.call('DEL', key)
  end
end
return {page[1], pruned})lua";

// In a Cluster the rows and the data share one hash tag, and so one shard. Elsewhere there is none.
class Keyspace {
 public:
  explicit Keyspace(const std::string& tag) : tag_{tag.empty() ? "" : '{' + tag + '}'} {}

  [[nodiscard]] bool is_tagged() const { return !tag_.empty(); }
  [[nodiscard]] std::string row(std::string_view key) const {
    return fmt::format("skald_barrier:{}{}{}", tag_, is_tagged() ? ":" : "", key);
  }
  [[nodiscard]] bool holds(std::string_view key) const {
    return key.substr(std::min(key.find('{'), key.size())).starts_with(tag_);
  }
  void require(std::string_view key) const {
    if (!holds(key)) throw std::invalid_argument{fmt::format("the key {} lacks the hash tag {}", quote(key), tag_)};
  }

 private:
  std::string tag_;
};

void check_settings(redis::Connection& connection, const RedisOptions& options) {
  if (check_server(connection).info("maxmemory_policy").starts_with("allkeys")) {
    throw redis::Failure{"it could evict the barrier's rows; set 'maxmemory-policy noeviction'", false};
  }
  if (options.durable) check_syncing(connection, "durable = false");
}

// One try at a transaction.
class Draft final : public RedisTransaction, public barrier::Ledger {
 public:
  Draft(redis::Connection& connection, const Keyspace& keys, redis::Durability durability)
      : connection_{connection}, keys_{keys}, durability_{durability} {}

  bool claim(std::string_view key, const Outcome& outcome) override {
    if (recall(key)) return false;
    record(key, outcome);
    return true;
  }

  std::optional<barrier::Row> recall(std::string_view key) override {
    const auto [known, is_new] = recalled_.try_emplace(keys_.row(key));
    if (!is_new) return known->second;
    const redis::Reply row = watching(redis::Command{"WATCH", known->first},
                                      redis::Command{"HMGET", known->first, "format", "status", "output", "message"});
    if (row[0].is_nil()) return std::nullopt;
    const auto output = std::as_bytes(std::span{row[2].text()});
    return known->second = {static_cast<int>(row[0].number()), std::string{row[1].text()},
                            std::vector(output.begin(), output.end()), std::string{row[3].text()}};
  }

  void record(std::string_view key, const Outcome& outcome) override { recorded_[keys_.row(key)] = outcome; }
  void mark() override {}  // Rows are kept apart, so every write is the handler's.
  void undo() override { writes_ = {}; }

  // False if another client has changed a key that was read. `key` is the barrier's, or empty.
  bool commit(std::string_view key) {
    for (const auto& [row, outcome] : recorded_) {
      write("HSET", row, "format", barrier::known_format, "status", worker::statuses.of(outcome.status), "output",
            outcome.output, "message", outcome.message, "written_at", wall_clock().time_since_epoch().count());
    }
    if (writes_.words() == 0 && !key.empty()) {
      if (replicas_to_wait_for(connection_, durability_) == 0) return true;
      // The row of an earlier attempt may be on the primary alone, and only a write can be waited for.
      write("HSET", keys_.row(key), "format", barrier::known_format);
    }
    redis::Command script{"EVAL", commit_script};
    (key.empty() ? script.add(0) : script.add(1, keys_.row(key))).extend(writes_);
    std::vector commands{redis::Command{"MULTI"}};
    commands.push_back(std::move(script));
    // The script does not declare its keys. One that never exists has it refused whole while the slot is in migration.
    if (keys_.is_tagged()) commands.emplace_back("EXISTS", keys_.row(""));
    for (const redis::Command& command : commands) connection_.queue(command);
    connection_.queue(redis::Command{"EXEC"});
    for (std::size_t queued = 0; queued < commands.size(); ++queued) connection_.receive();
    const redis::Reply results = connection_.receive();
    if (results.is_nil()) return false;
    if (!results[0].text().empty()) throw redis::Failure{std::string{results[0].text()}, false};
    confirm_writes(connection_, durability_);
    return true;
  }

 private:
  // Which arguments are keys depends on the command. To watch the others as well does no harm.
  std::vector<std::optional<std::string>> fetch(const Words& command) override {
    keys_.require(command[1]);
    redis::Command watch{"WATCH"};
    redis::Command read{"EVAL_RO", read_script, 0, command.front()};
    for (const std::string& argument : std::span{command}.subspan(1)) {
      if (keys_.holds(argument)) watch.add(argument);
      read.add(argument);
    }
    const redis::Reply reply = watching(watch, read);
    std::vector<std::optional<std::string>> texts(reply.size());
    for (std::size_t index = 0; index < texts.size(); ++index) {
      if (!reply[index].is_nil()) texts[index] = reply[index].text();
    }
    return texts;
  }

  void keep(const Words& command) override {
    keys_.require(command[1]);
    writes_.add(command.size());
    for (const std::string& word : command) writes_.add(word);
  }

  redis::Reply watching(const redis::Command& watch, const redis::Command& read) {
    connection_.queue(watch);
    connection_.queue(read);
    connection_.receive();
    return connection_.receive();
  }

  redis::Connection& connection_;
  const Keyspace& keys_;
  redis::Durability durability_;
  redis::Command writes_;
  std::map<std::string, std::optional<barrier::Row>> recalled_;
  std::map<std::string, Outcome> recorded_;
};

}  // namespace

class RedisBarrier::Server {
 public:
  Server(redis::Address address, const RedisOptions& options)
      : address_{std::move(address)},
        keys_{address_.tag},
        options_{options},
        connections_{options.connections, [this] { return open(); }} {}

  // Work that was redirected has written nothing, so it runs again.
  void use(const std::function<void(redis::Connection&)>& work) {
    const auto begin = [](redis::Connection& connection) { connection.ask(redis::Command{"UNWATCH"}); };
    const auto deadline = std::chrono::steady_clock::now() + options_.conflict_timeout;
    while (true) {
      try {
        return connections_.lend(begin, work);
      } catch (const redis::Failure& failure) {
        if (!failure.redirected() || std::chrono::steady_clock::now() > deadline) fail(failure);
        redis::rest(Duration{10}, {});
      }
    }
  }

  [[nodiscard]] const Keyspace& keys() const { return keys_; }

  Outcome decide(std::string_view key, const std::function<Outcome(Draft&)>& work) {
    const auto deadline = std::chrono::steady_clock::now() + options_.conflict_timeout;
    Outcome outcome;
    use([&](redis::Connection& connection) {
      do {
        Draft draft{connection, keys_, options_.durable ? redis::Durability::fsync : redis::Durability::relaxed};
        outcome = work(draft);
        if (outcome.status == Status::error || draft.commit(key)) return;
      } while (std::chrono::steady_clock::now() < deadline);
      throw redis::Failure{"other clients kept changing the keys that were read", true};
    });
    return outcome;
  }

 private:
  [[nodiscard]] std::unique_ptr<redis::Connection> open() const {
    try {
      auto connection = std::make_unique<redis::Connection>(address_, std::stop_token{}, keys_.row(""));
      check_settings(*connection, options_);
      return connection;
    } catch (const redis::Failure& failure) {
      if (failure.redirected()) throw;
      fail(failure);
    }
  }

  [[noreturn]] void fail(const redis::Failure& failure) const {
    throw std::runtime_error{printable(fmt::format("Redis at {}: {}", address_.shown(), failure.what()))};
  }

  redis::Address address_;
  Keyspace keys_;
  RedisOptions options_;
  barrier::Connections<redis::Connection> connections_;
};

RedisBarrier::RedisBarrier(const std::string& url, const RedisOptions& options) {
  auto address = redis::Address::parse(url);
  if (!address) throw std::invalid_argument{"the Redis URL: " + address.error().message};
  if (address->is_cluster() && address->tag.empty()) {
    throw std::invalid_argument{"the Redis URL: in a Cluster, add ?tag=NAME, and put {NAME} in each of your keys"};
  }
  server_ = std::make_shared<Server>(*std::move(address), options);
}

Handler RedisBarrier::guard(Guarded handler) const {
  return [self = *this, guarded = std::move(handler)](const Command& command) { return self.run(command, guarded); };
}

Outcome RedisBarrier::run(const Command& command, const Guarded& handler) const {
  return server_->decide(command.key(), [&](Draft& draft) {
    return barrier::decide(draft, command, [&](const Command& informed) { return handler(informed, draft); });
  });
}

Outcome RedisBarrier::settle(std::string_view key, const std::function<Outcome(RedisTransaction&)>& work) const {
  return server_->decide(key, [&](Draft& draft) { return barrier::settle(draft, key, [&] { return work(draft); }); });
}

void RedisBarrier::transact(const std::function<void(RedisTransaction&)>& work) const {
  (void)server_->decide({}, [&](Draft& draft) {
    work(draft);
    return ok();
  });
}

std::int64_t RedisBarrier::prune(Time before, std::string_view prefix, std::string_view except) const {
  const Keyspace& keys = server_->keys();
  std::int64_t pruned = 0;
  server_->use([&](redis::Connection& connection) {
    std::uint64_t cursor = 0;
    do {
      redis::Command script{"EVAL", prune_script, 1, keys.row("")};
      script.add(cursor, keys.row("*"), before.time_since_epoch().count(), keys.row(prefix));
      if (!except.empty()) script.add(keys.row(except));
      const redis::Reply page = connection.ask(script);
      cursor = page[0].number();
      pruned += static_cast<std::int64_t>(page[1].number());
    } while (cursor != 0);
  });
  return pruned;
}

}  // namespace skald
