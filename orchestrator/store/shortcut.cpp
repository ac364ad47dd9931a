#include "orchestrator/store/shortcut.hpp"

namespace skald::store {

using redis::Command;
using redis::Reply;

std::optional<Reply> Shortcut::take(redis::Connection& redis, const Transaction& transaction, const Command& script) {
  redis.multi_left_open = false;
  std::size_t ahead = 0;
  for (const Transaction::Call& call : transaction.calls()) {
    if (!call.echo) continue;
    redis.queue(call.command);
    ++ahead;
  }
  redis.queue(script);
  Reply replies = send_and_reopen(redis, Command{"EXEC"}, ahead + 1);
  if (replies.is_error()) commits_until_retry_ = commits_after_a_refusal;
  if (replies.is_error() || replies.is_nil() || replies[ahead].is_error()) return std::nullopt;
  return replies;
}

Reply Shortcut::go_round(redis::Connection& redis, const Command& script) {
  return redis::accepted(send_and_reopen(redis, script, 0));
}

Reply Shortcut::send_and_reopen(redis::Connection& redis, const Command& last, std::size_t queued_before) {
  if (commits_until_retry_ > 0) --commits_until_retry_;
  // Waiting for replicas would close it again.
  const bool reopening = commits_until_retry_ == 0 && redis.following.needed == 0;
  redis.queue(last);
  if (reopening) {
    redis.queue(Command{"WATCH", keys_.meta});
    redis.queue(Command{"HMGET", keys_.meta, "owner", "commit"});
    redis.queue(Command{"MULTI"});
  }
  for (; queued_before > 0; --queued_before) redis.receive_even_a_refusal();
  Reply reply = redis.receive_even_a_refusal();
  if (!reopening) return reply;

  const bool watching = !redis.receive_even_a_refusal().is_error();
  const Reply fence = redis.receive_even_a_refusal();
  redis.multi_left_open = !redis.receive_even_a_refusal().is_error();
  if (!watching || fence.is_error() || !redis.multi_left_open) commits_until_retry_ = commits_after_a_refusal;
  open_for_ = commits_until_retry_ == 0 && fence[0].text() == token_ ? fence[1].number() + 1 : 0;
  return reply;
}

}  // namespace skald::store
