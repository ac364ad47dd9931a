#include "worker/dispatch/switchboard.hpp"

#include "common/log.hpp"
#include "common/text.hpp"
#include "worker/dispatch/crowding.hpp"

namespace skald::worker {
namespace {

constexpr Duration check_period{100};
// From one link in one turn, so that answers keep flowing.
constexpr int frames_per_turn = 256;

// An orchestrator that has taken over from another waits for us to say that we hold that one's commands.
bool is_claimed_on(const Link& link, const Job& job) {
  return job.link == &link || (job.link->line() == link.line() && !job.link->serves());
}

struct Ref {
  std::string_view op;
  Value which;
};

Ref read_ref(Value ref) {
  if (ref.elements().size() != 2) return {};
  auto element = ref.elements().begin();
  const std::string_view op = (*element).text().value_or("");
  return {op, *++element};
}

}  // namespace

Switchboard::Switchboard(std::vector<std::string> endpoints, DealerOptions dealing, std::size_t threads,
                         Backlog& backlog)
    : endpoints_{std::move(endpoints)}, dealing_{std::move(dealing)}, threads_{threads}, backlog_{backlog} {
  add_line({});
}

void Switchboard::add_line(std::vector<Queue*> queues) {
  for (Queue* queue : queues) queue->line = lines_.size();
  lines_.emplace_back(lines_.size(), endpoints_, dealing_).queues = std::move(queues);
  list_links();
}

void Switchboard::list_links() {
  links_.clear();
  dealers_.clear();
  for (Line& line : lines_) {
    for (Link& link : line.links()) dealers_.push_back(&links_.emplace_back(&link)->dealer());
  }
}

void Switchboard::offer(bool offering) {
  if (offering == offering_) return;
  offering_ = offering;
  if (!std::exchange(greeting_, true)) {
    for (Queue& queue : backlog_.queues()) {
      lines_.front().queues.push_back(&queue);
      if (backlog_.queues().size() > 1) queue.shared_pace = &shared_pace_;
    }
  }
  for (Line& line : lines_) line.hello_soon();
}

bool Switchboard::may_be_crowded() const {
  return lines_.back().queues.size() > 1 && offering_ && 2 * backlog_.size() > threads_ &&
         links_.size() + lines_.front().links().size() <= most_links;
}

void Switchboard::split_if_crowded(Instant now) {
  if (now < next_split_ || !may_be_crowded()) return;
  next_split_ = now + crowding_period;
  Line& shared = lines_.back();
  Queue* crowder = find_crowder(shared.queues, shared_pace_.window(), threads_);
  if (crowder == nullptr) return;
  std::vector<Queue*> others = std::exchange(shared.queues, {crowder});
  std::erase(others, crowder);
  crowder->shared_pace = nullptr;
  if (others.size() == 1) others.front()->shared_pace = nullptr;
  shared.hello_soon();
  add_line(std::move(others));
}

void Switchboard::overslept(Instant time) {
  for (Link* link : links_) link->overslept(time);
}

// Orchestrators share a line's window: each may fill what the others leave, and is sure of an equal part.
Switchboard::Load Switchboard::load_of(const Link& link) const {
  std::size_t own = 0, guests = 0, on_siblings = 0, on_old_lines = 0;
  backlog_.for_each([&](const Job& job) {
    if (is_claimed_on(link, job)) {
      ++(job.queue->line == link.line() ? own : guests);
    } else if (job.queue->line == link.line()) {
      ++(job.link->line() == link.line() ? on_siblings : on_old_lines);
    }
  });
  if (!offering_ || link.retired()) return {own + guests, 0};
  const Line& line = lines_[link.line()];
  const std::size_t window = line.queues.size() == 1 ? line.queues.front()->pace.window() : shared_pace_.window();
  const std::size_t room = window - std::min(on_old_lines, window - 1);
  const std::size_t equal_part = (room + line.takers() - 1) / line.takers();
  return {own + guests, guests + std::max(equal_part, room - std::min(on_siblings, room))};
}

void Switchboard::say_hello(Link& link, Instant now) {
  std::vector<std::string_view> handlers;
  for (const Queue* queue : lines_[link.line()].queues) handlers.emplace_back(queue->handler);
  std::vector<std::string_view> holding;
  backlog_.for_each([&](const Job& job) {
    if (is_claimed_on(link, job)) holding.push_back(job.part(Part::token));
  });
  link.say_hello(handlers, load_of(link).capacity, holding, now);
}

void Switchboard::receive(const Listener& listener, Instant now) {
  outbox_.flush(now);
  for (Link* link : links_) {
    for (int count = 0; count < frames_per_turn; ++count) {
      const auto frame = link->dealer().receive();
      if (!frame) break;
      link->heard(now);
      read_frame(*frame, *link, listener, now);
    }
  }
  if (!too_late_.empty()) {
    backlog_.for_each([&](Job& job) {
      if (too_late_.contains(job.part(Part::token))) listener.too_late(job);
    });
    too_late_.clear();
  }
  outbox_.flush(now);
  if (std::exchange(listings_heard_, false)) tidy_links();
  split_if_crowded(now);
}

// A retired link goes only once no command can be on its way, since to hang up on one would cost it an attempt.
void Switchboard::tidy_links() {
  for (Line& line : lines_) {
    line.links().remove_if([&](const Link& link) {
      bool finished = link.retired() && link.origin() == Link::Origin::listed && link.settled();
      if (finished) backlog_.for_each([&](const Job& job) { finished = finished && job.link != &link; });
      if (finished) outbox_.refused(link, std::nullopt);
      return finished;
    });
  }
  list_links();
}

bool Switchboard::could_fail_over() const {
  return links_.size() > lines_.size() && !(backlog_.empty() && outbox_.empty());
}

// The reply to each of these hellos also sets off the outcomes that the lost link has not confirmed.
void Switchboard::watch_links(Instant now) {
  const bool checking = now >= next_check_ && could_fail_over();
  if (checking) next_check_ = now + check_period;
  for (Link* link : links_) {
    if (checking) link->check_connection(now);
    if (!link->take_loss() || &route(*link) == link) continue;
    outbox_.refused(*link, std::nullopt);
    for (Link& sibling : lines_[link->line()].links()) {
      if (&sibling != link) sibling.hello_early();
    }
  }
}

void Switchboard::read_frame(std::string_view frame, Link& link, const Listener& listener, Instant now) {
  // Its values are checked one by one as they are taken. Value::parse() would walk them all once more.
  std::string_view rest = frame;
  Value::take_header(Type::list, rest);
  while (!rest.empty()) {
    const Message message{rest};
    if (!message.value) return log::warning("{} sent a frame that is not msgpack", link.endpoint());
    if (message.op == "command") {
      read_command(message, link, listener, now);
    } else if (message.op.empty()) {
      read_reply(*message.value, link, now);
    }
  }
}

void Switchboard::read_command(const Message& command, Link& link, const Listener& listener, Instant now) {
  const std::string_view token = command.part(Part::token);
  const auto turn_down = [&](std::string_view why) {
    const Answered outcome{token, Answer::error(why)};
    outbox_.send({&outcome, 1}, link, now);
  };
  if (token.empty()) return log::warning("{} sent a command with no token", link.endpoint());
  Queue* queue = backlog_.queue_of(command.part(Part::handler));
  if (queue == nullptr) return turn_down("this worker has no handler " + quote(command.part(Part::handler)));
  if (!command.known_phase) return turn_down("this worker does not know the command's phase");
  if (command.heading.size > Lane::command_bytes) return turn_down("the command is too large for this worker");

  Job& job = backlog_.add(command, *queue, link);
  job.arrived = now;
  job.heading.deadline = link.earliest_sending(now) + job.timeout();
  offering_ ? listener.command(job) : give_up(job, now);
}

void Switchboard::read_reply(Value reply, Link& link, Instant now) {
  const auto accepted = reply["ok"].boolean();
  if (!accepted) return;
  const Ref ref = read_ref(reply["ref"]);
  const std::string_view code = reply["error"]["code"].text().value_or("");
  const auto reason = code_named(code);
  const std::string_view message = reply["error"]["message"].text().value_or("");

  if (reason == Code::unavailable || reason == Code::overloaded || reason == Code::forbidden) {
    // The first of a batch of refusals with no `ref` says it all.
    if (ref.op == "outcome" || (ref.op.empty() && link.serves())) outbox_.refused(link, ref.which.natural());
    return link.refused({*reason, std::string{message}}, now);
  }
  if (ref.op == "outcome") {
    outbox_.replied(ref.which.natural().value_or(0));
  } else if (ref.op == "hello" && *accepted) {
    link.hello_answered(ref.which.natural().value_or(0), reply);
    outbox_.send_again(link, now);
    lines_[link.line()].follow_listings();
    listings_heard_ = true;
  } else if (ref.op == "extend" && !*accepted) {
    too_late_.emplace(ref.which.text().value_or(""));
  }
  if (!*accepted && reason != Code::too_late && reason != Code::not_found) {
    log::warning("{} refused a request: {}: {}", link.endpoint(), code, message);
  }
}

// The hello goes first, so that what is released does not come straight back.
void Switchboard::flush(Instant now) {
  outbox_.flush(now);
  watch_links(now);
  for (Link* link : links_) {
    if (greeting_ && link->hello_due() <= now) say_hello(*link, now);
    // A worker that is leaving learns from the reply to one more hello that its releases were read.
    if (link->flush(now) && !offering_) link->hello_soon();
  }
}

void Switchboard::remove(Job& job) {
  if (job.link->line() != job.queue->line) {
    lines_[job.link->line()].hello_soon();
    lines_[job.queue->line].hello_soon();
  } else if (!job.link->serves()) {
    for (Link& claimant : lines_[job.link->line()].links()) {
      if (claimant.serves()) claimant.hello_early();  // It frees the slot of the claim.
    }
  }
  backlog_.remove(job);
}

void Switchboard::answer(std::span<Job* const> jobs, std::span<const Answered> outcomes, Instant now) {
  outbox_.send(outcomes, route(*jobs.front()->link), now);
  for (Job* job : jobs) remove(*job);
}

void Switchboard::fail(Job& job, std::string_view message, Instant now) {
  answer(std::array{&job}, std::array{Answered{job.part(Part::token), Answer::error(message)}}, now);
}

void Switchboard::give_up(Job& job, Instant now) {
  if (job.interruptions > 0) return fail(job, "the worker's process crashed while the handler ran", now);
  job.link->request("release", job.part(Part::token));
  job.link->hello_soon();  // If it has timed out, only a hello frees its slot.
  remove(job);
}

void Switchboard::release_surplus(Queue& queue, Instant now) {
  if (queue.shared_pace != nullptr) shared_pace_.forget();
  lines_[queue.line].hello_soon();
  std::map<const Link*, Load> loads;
  std::deque<Job*> kept;
  for (; !queue.waiting.empty(); queue.waiting.pop_back()) {
    Job& job = *queue.waiting.back();
    if (!loads.contains(job.link)) loads.emplace(job.link, load_of(*job.link));
    if (Load& load = loads.at(job.link); load.held > load.capacity && job.interruptions == 0) {
      --load.held;
      give_up(job, now);
    } else {
      kept.push_front(&job);
    }
  }
  queue.waiting = std::move(kept);
}

void Switchboard::extend(Job& job, Instant now) {
  Link& link = route(*job.link);
  if (!link.serves()) return;
  MapWriter request = link.request("extend", job.part(Part::token));
  write_ref(request, "extend", job.part(Part::token));
  job.heading.deadline = now + job.timeout();
}

void Switchboard::answer_later(const Answered& outcome, Instant now) {
  outbox_.send({&outcome, 1}, route(*links_.front()), now);
}

void Switchboard::extend_later(std::string_view token) { route(*links_.front()).request("extend", token); }

bool Switchboard::settled() const {
  return !greeting_ || (outbox_.empty() && std::ranges::all_of(links_, &Link::settled));
}

Instant Switchboard::next_due() const {
  if (!greeting_) return Instant::max();
  const Instant hello = (*std::ranges::min_element(links_, {}, &Link::hello_due))->hello_due();
  return std::min({hello, could_fail_over() ? next_check_ : hello, may_be_crowded() ? next_split_ : hello});
}

}  // namespace skald::worker
