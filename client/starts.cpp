#include "client/starts.hpp"

#include "client/replies.hpp"
#include "common/random.hpp"
#include "common/text.hpp"

namespace skald::client {

std::string Starts::send(const StartRequest& request, std::optional<std::size_t> place) {
  Open start{place, request.id.empty() ? random_id() : request.id, request.id.empty(), Countdown{request.wait}};
  std::string id = start.id;
  const auto fields = [&](MapWriter& message) {
    message.field("saga", request.saga).field("id", id).field("input", Value::trusted(request.input.bytes()));
    if (!request.meta.empty()) message.field("meta", Value::trusted(encode(request.meta)));
  };
  exchange_.make_room();
  const Ref ref = exchange_.post({"start", fields, slice_of(start.wait)});
  open_.emplace(ref, std::move(start));
  return id;
}

bool Starts::advance(Duration patience) {
  auto answer = open_.empty() ? std::nullopt : exchange_.next(patience);
  if (!answer) return false;
  auto node = open_.extract(answer->ref);
  if (!node) return true;
  Open& start = node.mapped();
  auto summary = answer->message.and_then(reading([&](const Data& reply) {
    // With an id of our own making, `existing` can only tell of our own earlier sending.
    start.existing = start.existing || (!start.made_id && reply["existing"].as<std::optional<bool>>() == true);
    return start_summary_in(reply, start.existing);
  }));
  const bool answered = !cut_short(answer->message);
  if (!answered || (summary && !summary->settled() && start.wait.left() > Duration{})) {
    // Not `start` again, which would run the saga twice if it had ended and expired meanwhile.
    node.key() =
        exchange_.post({"status", [&](MapWriter& ask) { ask.field("id", start.id); }, slice_of(start.wait, answered)});
    open_.insert(std::move(node));
  } else {
    finish(std::move(start), std::move(summary));
  }
  return true;
}

void Starts::finish(Open start, Result<Summary> summary) {
  if (!summary && summary.error().code == Code::unavailable && exchange_.contacted()) {
    summary.error().message += fmt::format("; the saga {} may have started", quote(start.id));
  }
  Started started{std::move(start.id), std::move(summary)};
  if (start.place) {
    placed.emplace_back(*start.place, std::move(started));
  } else {
    submitted.push_back(std::move(started));
  }
}

}  // namespace skald::client
