#include "cli/backup/shard.hpp"

#include "events/tail.hpp"
#include "orchestrator/store/layout.hpp"

namespace skald::backup {
namespace {

std::string prefix_of(std::string_view name_space, Part part) {
  if (part == event_part) return events::Keys{name_space}.prefix;
  return store::Keys{name_space, static_cast<std::uint32_t>(part)}.prefix;
}

}  // namespace

void Calls::add(const std::string& key, const redis::Command& command) {
  words_.add(*keys_.insert(key).first, command.words()).extend(command);
}

redis::Command Calls::run_by(std::string_view script, const std::string& first_key,
                             const redis::Command& leading) const {
  redis::Command command{"EVAL", script, 1 + keys_.size(), first_key};
  for (const std::string& key : keys_) command.add(key);
  command.extend(leading);
  command.extend(words_);
  return command;
}

Shard::Shard(const Location& where, Part which)
    : location{where}, part{which}, prefix{prefix_of(where.name_space, which)} {}

redis::Connection& Shard::connection() {
  if (redis_) return *redis_;
  const redis::Reply info =
      redis::check_durability(redis_.emplace(location.address, std::stop_token{}, meta), location.durability);
  if (run_id_.empty()) run_id_ = info.info("run_id");
  if (run_id_ != info.info("run_id")) throw redis::Failure{"it has restarted or failed over meanwhile", true};
  return *redis_;
}

bool Shard::worth_another_try(const redis::Failure& failure, Setback& setback) {
  using namespace std::chrono_literals;
  redis_.reset();
  // Redis may merely have closed a connection that was idle while other parts had their turn.
  if (!failure.redirected()) return failure.passing() && !std::exchange(setback.cut, true);
  const auto now = std::chrono::steady_clock::now();
  if (!setback.redirected_at) setback.redirected_at = now;
  run_id_.clear();
  redis::rest(10ms, {});
  return now - *setback.redirected_at < 60s;
}

void for_each_page(redis::Connection& redis, const redis::Command& command, const redis::Command& options,
                   const std::function<void(redis::Element)>& visit) {
  std::string cursor = "0";
  do {
    redis::Command request = command;
    request.add(cursor).extend(options);
    const redis::Reply page = redis.ask(request);
    visit(page[1]);
    cursor = page[0].text();
  } while (cursor != "0");
}

std::string_view text_at(redis::Element fields, std::string_view name) {
  const auto field = events::field_in(fields, name);
  return field ? field->text() : std::string_view{};
}

std::uint64_t number_at(redis::Element fields, std::string_view name) {
  const auto field = events::field_in(fields, name);
  return field ? field->number() : 0;
}

}  // namespace skald::backup
