#include "tests/participant/bank.hpp"

#include <skald/redis.hpp>

#include "worker/plugin/bytes.hpp"
#include "worker/plugin/status.hpp"

namespace skald::test {
namespace {

class SqlBank final : public Bank {
 public:
  explicit SqlBank(std::string_view dialect) : data_{dialect} {
    data_.execute("CREATE TABLE account (balance INTEGER); INSERT INTO account VALUES (100); -- The only row.");
  }

  Outcome settle(std::string_view key, const Outcome& answer) const override {
    return barrier_.settle(key, [&](Transaction& sql) {
      sql.execute("UPDATE account SET balance = balance - 1");
      return answer;
    });
  }
  std::int64_t prune(Time before) const override { return barrier_.prune(before); }
  std::int64_t balance() const override { return data_.one("SELECT balance FROM account"); }
  std::int64_t rows() const override { return data_.one("SELECT count(*) FROM skald_barrier"); }
  void set_column(std::string_view key, std::string_view column, std::int64_t value) const override {
    data_.execute(fmt::format("UPDATE skald_barrier SET {} = $1 WHERE key = $2", column), value, key);
  }
  std::string name() const override { return data_.name; }

 private:
  Handler adding(int amount, const Handler& answer) const override {
    return barrier_.guard([=](const Command& command, Transaction& sql) {
      sql.execute("UPDATE account SET balance = balance + $1", amount);
      return answer(command);
    });
  }

  SqlDatabase data_;
  Barrier barrier_{data_.database};
};

class RedisBank final : public Bank {
 public:
  RedisBank() {
    barrier_.transact([](RedisTransaction& redis) {
      redis.write("FLUSHALL", "SYNC");
      redis.write("SET", "balance", 100);
    });
  }

  Outcome settle(std::string_view key, const Outcome& answer) const override {
    return barrier_.settle(key, [&](RedisTransaction& redis) {
      redis.write("DECR", "balance");
      return answer;
    });
  }
  std::int64_t prune(Time before) const override { return barrier_.prune(before); }
  std::int64_t balance() const override { return std::stoll(ask("GET", "balance").at(0)); }
  std::int64_t rows() const override { return std::ssize(ask("KEYS", "skald_barrier:*")); }
  void set_column(std::string_view key, std::string_view column, std::int64_t value) const override {
    barrier_.transact(
        [&](RedisTransaction& redis) { redis.write("HSET", fmt::format("skald_barrier:{}", key), column, value); });
  }
  std::string name() const override { return shared_redis().url(); }

 private:
  std::vector<std::string> ask(std::string_view command, std::string_view key) const {
    std::vector<std::string> reply;
    barrier_.transact([&](RedisTransaction& redis) { reply = redis.all(command, key); });
    return reply;
  }

  // Reads, then writes: only the transaction keeps this from losing updates.
  Handler adding(int amount, const Handler& answer) const override {
    return barrier_.guard([=](const Command& command, RedisTransaction& redis) {
      redis.write("SET", "balance", redis.first<int>("GET", "balance").value() + amount);
      return answer(command);
    });
  }

  RedisBarrier barrier_{shared_redis().url(), {.durable = false}};
};

}  // namespace

std::unique_ptr<Bank> Bank::open(std::string_view kind) {
  if (kind == "redis") return std::make_unique<RedisBank>();
  return std::make_unique<SqlBank>(kind);
}

Handler Bank::always(const Outcome& answer) {
  return [answer](const Command&) { return answer; };
}

Outcome Bank::run(Phase phase, const Handler& answer, const std::string& step, std::string_view result) const {
  const std::string key = step + worker::phases.of(phase).front();
  const std::string action_key = step + 'a';
  const skald_command command{.phase = static_cast<std::uint32_t>(phase),
                              .key = worker::bytes_of(key),
                              .action_key = worker::bytes_of(action_key),
                              .result = worker::bytes_of(result)};
  return adding(phase == Phase::compensation ? 10 : -10, answer)(Command{command});
}

}  // namespace skald::test
