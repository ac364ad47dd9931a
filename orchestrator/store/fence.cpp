#include "orchestrator/store/fence.hpp"

#include "common/log.hpp"
#include "common/random.hpp"
#include "orchestrator/store/process_name.hpp"

namespace skald::store {
namespace {

using redis::Command;

// Scripts go by EVAL, whole, every time: hashing them costs microseconds, and there is no cache to lose.
// With allow-oom, a full Redis still lets accepted sagas finish; the scheduler refuses new ones.
constexpr std::string_view preamble = R"(#!lua flags=allow-oom
local meta, token = KEYS[1], ARGV[1]
local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)
local function lease_for(length) return string.format('%.0f', now + length) end
)";

// After a failover or a restart Redis may lack the last commits, which only their owner can write again. So on a server
// where the owner has not been yet, its lease begins anew. Whoever finds the lease held leaves word in `asked`.
const std::string take_script = std::string{preamble} + R"(
local lease, format, partitions, secret, process, dead, server = unpack(ARGV, 2)
local found = redis.call('HMGET', meta, 'format', 'owner', 'lease', 'process', 'commit', 'server', 'asked')
if found[1] and found[1] ~= format then return {'format', found[1]} end
if found[2] == token then
  redis.call('HSET', meta, 'lease', lease_for(lease), 'server', server)
  return {'ok', found[5]}
end
if found[3] and found[4] ~= dead then
  local moved = found[6] and found[6] ~= server
  if moved then redis.call('HSET', meta, 'lease', lease_for(lease), 'server', server) end
  if moved or tonumber(found[3]) > now then
    if tonumber(found[7] or 0) < now + 1000 then redis.call('HSET', meta, 'asked', lease_for(2000)) end
    return {'held', found[4]}
  end
end
if not found[1] then redis.call('HSET', meta, 'format', format, 'partitions', partitions, 'secret', secret) end
redis.call('HSET', meta, 'owner', token, 'process', process, 'lease', lease_for(lease), 'inherited', found[5] or 0,
  'server', server)
redis.call('HDEL', meta, 'asked')
redis.call('HINCRBY', meta, 'epoch', 1)
return {'ok', redis.call('HINCRBY', meta, 'commit', 1)}
)";

const std::string arrive_script = std::string{preamble} + R"(
if redis.call('HGET', meta, 'owner') == token then
  redis.call('HSET', meta, 'lease', lease_for(ARGV[2]), 'server', ARGV[3])
end
)";

// The calls follow, each after the count of its words.
// Even a commit that was there already writes the lease, so that confirm_writes() has something to wait for.
const std::string commit_script = std::string{preamble} + R"(
local lease, number = ARGV[2], ARGV[3]
local found = redis.call('HMGET', meta, 'owner', 'commit', 'inherited', 'asked')
local stored = found[2] or '0'
if found[1] ~= token then return {'deposed', found[3] or '0'} end
if stored + 1 < number + 0 then return {'behind', stored} end
if stored + 1 == number + 0 then
  local at = 4
  while at <= #ARGV do
    local last = at + ARGV[at]
    redis.call(unpack(ARGV, at + 1, last))
    at = last + 1
  end
  stored = number
end
redis.call('HSET', meta, 'commit', stored, 'lease', lease_for(lease))
if lease == '0' then redis.call('HDEL', meta, 'server') end
return {'ok', stored, tonumber(found[4] or 0) > now and 1 or 0}
)";

}  // namespace

struct Fence::Verdict {
  explicit Verdict(redis::Element reply)
      : word{reply[0].text()}, stored{reply[1].number()}, asked_for{word == "ok" && reply[2].number() == 1} {}

  std::string word;
  std::uint64_t stored;
  bool asked_for;
};

Fence::Fence(const Keys& keys, Durability durability) : keys_{keys}, durability_{durability}, token_{random_id()} {}

bool Fence::try_to_take(redis::Connection& redis) {
  const Charter& charter = keys_.charter;
  const auto take = [&](std::string_view dead) {
    return redis.ask(Command{"EVAL", take_script, 1, keys_.meta, token_, lease.count(), charter.format(),
                             charter.partitions, charter.secret, own_process_name(), dead, redis.run_id});
  };
  redis::Reply reply = take("");
  if (reply[0].text() == "held" && has_died(reply[1].text())) reply = take(reply[1].text());
  if (reply[0].text() == "held") return false;
  if (reply[0].text() == "format") throw unknown_format(reply[1].text());
  confirm_writes(redis, durability_);
  server_ = redis.run_id;
  prepared_ = committed_ = reply[1].number();
  return true;
}

void Fence::prepare(Transaction transaction, bool keep_lease) {
  recent_bytes_ += transaction.bytes();
  recent_.push_back({++prepared_, std::move(transaction), keep_lease});
}

Command Fence::script_for(const Commit& commit, Way way) const {
  const Transaction& transaction = commit.transaction;
  Command script{"EVAL", commit_script, 1 + transaction.keys().size(), keys_.meta};
  for (const std::string& key : transaction.keys()) script.add(key);
  script.add(token_, commit.keeps_lease ? lease.count() : 0, commit.number);
  for (const auto& [command, echo] : transaction.calls()) {
    const Command& call = way == Way::shortcut && echo ? *echo : command;
    script.add(call.words()).extend(call);
  }
  return script;
}

Fence::Verdict Fence::send(redis::Connection& redis, const Commit& commit) {
  if (shortcut_.is_open(redis, commit.number)) {
    const auto replies = shortcut_.take(redis, commit.transaction, script_for(commit, Way::shortcut));
    if (replies) return Verdict{(*replies)[replies->size() - 1]};
  }
  return Verdict{shortcut_.go_round(redis, script_for(commit, Way::round))};
}

void Fence::commit(redis::Connection& redis) {
  if (redis.run_id != server_) {
    redis.ask(Command{"EVAL", arrive_script, 1, keys_.meta, token_, lease.count(), redis.run_id});
    server_ = redis.run_id;
  }
  const std::uint64_t oldest = prepared_ + 1 - recent_.size();
  for (std::uint64_t next = prepared_; next <= prepared_;) {
    const auto [verdict, stored, asked_for] = send(redis, recent_[next - oldest]);
    // A deposed owner is told the last commit that its successor found, since the successor's own would hide a loss.
    if (verdict == "deposed" && stored >= committed_) throw Deposed{};
    if (verdict == "deposed" || stored + 1 < oldest) {
      throw std::runtime_error{fmt::format(
          "Redis has lost acknowledged changes: it lacks commit {}. Restore its data, or start the orchestrator "
          "again to go on from what is left",
          committed_)};
    }
    if (verdict == "behind")
      log::warning("Redis came back without {} commits; writing them again", committed_ - stored);
    asked_for_ = asked_for;
    next = stored + 1;
  }
  confirm_writes(redis, durability_);
  committed_ = prepared_;
  forget_old_commits();
}

// A Redis that syncs every commit should lose none, so less is kept for it. The partitions share the allowance.
void Fence::forget_old_commits() {
  const std::size_t most = durability_ == Durability::fsync
                               ? limits::mib
                               : std::max(limits::mib, 64 * limits::mib / keys_.charter.partitions);
  constexpr std::size_t most_commits = 16'384;
  for (; recent_bytes_ > most || recent_.size() > most_commits; recent_.pop_front()) {
    recent_bytes_ -= recent_.front().transaction.bytes();
  }
}

}  // namespace skald::store
