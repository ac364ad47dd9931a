#include "orchestrator/store/shortcut.hpp"

#include <algorithm>

#include "common/text.hpp"

namespace skald::store {

using redis::Command;
using redis::Reply;

bool Shortcut::is_open(const redis::Connection& redis, std::uint64_t number, const Transaction& transaction) const {
  return redis.multi_left_open && number == open_for_ && !transaction.calls().empty() &&
         std::ranges::all_of(transaction.keys(), [&](const std::string& key) { return written_.contains(key); });
}

std::optional<Reply> Shortcut::take(redis::Connection& redis, const Transaction& transaction, const Command& script) {
  redis.multi_left_open = false;
  for (const Command& call : transaction.calls()) redis.queue(call);
  redis.queue(script);
  Reply replies = send_and_reopen(redis, Command{"EXEC"}, transaction.calls().size() + 1);
  if (replies.is_error()) rest();
  if (replies.is_error() || replies.is_nil()) return std::nullopt;
  for (std::size_t index = 0; index < replies.size(); ++index) {
    if (!replies[index].is_error()) continue;
    throw std::runtime_error{
        fmt::format("something else has overwritten a key of {}*, so Redis took only part of a commit: {}",
                    keys_.prefix, printable(replies[index].text()))};
  }
  return replies;
}

Reply Shortcut::go_round(redis::Connection& redis, const Command& script) {
  return redis::accepted(send_and_reopen(redis, script, 0));
}

void Shortcut::note_written(const Transaction& transaction) {
  written_.insert(transaction.keys().begin(), transaction.keys().end());
}

Reply Shortcut::send_and_reopen(redis::Connection& redis, const Command& last, std::size_t queued_before) {
  if (commits_to_rest_ > 0) --commits_to_rest_;
  // Waiting for replicas would close it again.
  const bool reopening = commits_to_rest_ == 0 && redis.following.needed == 0;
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
  if (!watching || fence.is_error() || !redis.multi_left_open) rest();
  open_for_ = commits_to_rest_ == 0 && fence[0].text() == token_ ? fence[1].number() + 1 : 0;
  return reply;
}

}  // namespace skald::store
