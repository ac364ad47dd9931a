#include "client/exchange.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "common/limits.hpp"
#include "common/text.hpp"

namespace skald::client {
namespace {

using namespace std::chrono_literals;

constexpr Duration pause_after_refusal = 100ms;
constexpr Duration tick = 50ms;
constexpr Ref health_ref = 0;
constexpr std::size_t batch_requests = 256;
constexpr std::size_t batch_bytes = 256 * limits::kib;
constexpr std::size_t window_requests = 16'384;
constexpr std::size_t window_bytes = limits::connection_backlog_bytes / 4;

Error error_in(Value reply) {
  const Value error = reply["error"];
  return {code_named(error["code"].text().value_or("")).value_or(Code::bad_request),
          std::string{error["message"].text().value_or("the reply is not one of Skald's")}};
}

// An oversize frame would only close the connection, without a word.
Result<> check_sizes(Value request) {
  for (const auto& [key, value] : request.entries()) {
    const std::string_view name = *key.text();
    if (name == "input" || name == "output" || name == "data") {
      if (auto fits = check_payload(value, name); !fits) return fits;
      continue;
    }
    const bool a_name = name == "id" || name == "saga" || name == "step" || name == "name";
    const std::size_t limit = a_name           ? limits::name_bytes
                              : name == "meta" ? limits::meta_bytes
                                               : limits::definition_bytes;
    if (const std::size_t size = value.text().value_or(value.bytes()).size(); size > limit) {
      return refuse(Code::too_large, "{} is {} bytes; the limit is {}", name, size, limit);
    }
  }
  return {};
}

bool calls_for_resending(Code code, Resend resend) {
  if (code == Code::overloaded) return resend == Resend::until_taken;
  return code == Code::unavailable && resend != Resend::never;
}

}  // namespace

Exchange::Exchange(Failover failover, ClientOptions options)
    : failover_{std::move(failover)}, options_{std::move(options)} {}

Result<Exchange> Exchange::connect(const ClientOptions& options) {
  return Failover::connect(options).transform(
      [&](Failover failover) { return Exchange{std::move(failover), options}; });
}

Ref Exchange::post(const Request& request) {
  const Ref ref = request.ref ? *request.ref : ++last_ref_;
  std::string message;
  MapWriter map{message};
  map.field("op", request.op).field("ref", ref);
  if (request.wait > 0ms) map.field("wait", request.wait.count());
  if (request.fields) request.fields(map);

  if (const auto fits = check_sizes(Value::trusted(message)); !fits) {
    answers_.push_back({ref, pass_on(fits)});
    return ref;
  }
  advance_clock();
  const std::size_t bytes = message.size();
  if (open_.try_emplace(ref, Open{std::move(message), request.wait, request.resend, now_}).second) {
    open_bytes_ += bytes;
    outbox_.push_back(ref);
  }
  if (outbox_.size() % batch_requests == 0) work(0ms);
  return ref;
}

void Exchange::make_room() {
  while (open_.size() >= window_requests || open_bytes_ >= window_bytes) work(tick);
}

std::optional<Answer> Exchange::next(Duration patience) {
  for (const Countdown countdown{patience}; answers_.empty();) {
    work(countdown.left());
    if (answers_.empty() && countdown.left() == 0ms) return std::nullopt;
  }
  Answer answer = std::move(answers_.front());
  answers_.pop_front();
  return answer;
}

Result<std::string> Exchange::await(Ref ref) {
  while (open_.contains(ref)) work(tick);
  const auto answer =
      std::find_if(answers_.rbegin(), answers_.rend(), [&](const Answer& each) { return each.ref == ref; });
  auto message = std::move(answer->message);
  answers_.erase(std::next(answer).base());
  return message;
}

void Exchange::work(Duration patience) {
  flush(std::min(patience, tick / 10));
  Dealer& dealer = failover_.dealer();
  auto frame = dealer.receive(outbox_.empty() ? std::min(patience, tick) : 0ms);
  advance_clock();
  if (frame) failover_.heard(now_);
  // Bounded, so that a stream that never pauses cannot keep the caller from its answers.
  for (std::size_t frames = 1; frame; frame = ++frames <= window_requests ? dealer.receive() : std::nullopt) {
    const Value received = Value::parse(*frame).value_or(Value{});
    if (received.type() == Type::map) take(received);
    for (const Value message : received.elements()) take(message);
  }
  if (now_ >= next_review_) review();
  if (now_ >= next_watch_) keep_watch();
}

// `patience` is for a connection to come.
void Exchange::flush(Duration patience) {
  advance_clock();
  std::erase_if(outbox_, [&](Ref ref) { return !open_.contains(ref); });
  for (ListWriter batch; !outbox_.empty(); batch.clear()) {
    while (batch.count() < std::min(outbox_.size(), batch_requests) && batch.size() < batch_bytes) {
      const std::string& message = open_.at(outbox_[batch.count()]).message;
      batch.next().write(Value::trusted(message));
    }
    if (!failover_.dealer().send(batch.list().bytes(), patience)) return;
    contacted_ = true;
    for (std::size_t sent = 0; sent < batch.count(); ++sent, outbox_.pop_front()) {
      Open& request = open_.at(outbox_.front());
      request.send_again = request.resend == Resend::never ? Duration::max() : now_ + request.wait + silence;
    }
  }
}

void Exchange::take(Value message) {
  const Ref ref = message["ref"].natural().value_or(0);
  if (const auto op = message["op"].text()) {
    if (op == "change") answers_.push_back({ref, std::string{message.bytes()}});
    return;
  }
  if (ref == health_ref) return take_health(message);
  const auto found = open_.find(ref);
  if (found == open_.end()) return;  // The reply to another sending has come already.
  Open& request = found->second;
  if (message["ok"].boolean() == true) {
    finish(found, std::string{message.bytes()});
  } else if (Error error = error_in(message); calls_for_resending(error.code, request.resend)) {
    if (error.code == Code::unavailable) failover_.refused(now_);
    request.refusal = std::move(error);
    if (request.send_again) request.send_again = now_ + pause_after_refusal;
  } else {
    finish(found, std::unexpected{std::move(error)});
  }
}

void Exchange::review() {
  next_review_ = now_ + tick;
  if (!open_.empty() && failover_.review(now_)) begin_again();
  for (auto each = open_.begin(); each != open_.end();) {
    Open& request = each->second;
    if (now_ - request.posted >= (contacted_ ? request.wait + options_.outage : options_.first_contact)) {
      each = finish(each, std::unexpected{give_up(request)});
      continue;
    }
    if (request.send_again && now_ >= *request.send_again) {
      failover_.overdue(now_);
      request.send_again.reset();
      outbox_.push_back(each->first);
    }
    ++each;
  }
}

// With another orchestrator. A long wait goes back to its caller, who knows how much of it is left.
void Exchange::begin_again() {
  health_owed_ = false;
  end_long_waits();
  outbox_.clear();
  for (auto each = open_.begin(); each != open_.end();) {
    Open& request = each->second;
    if (request.send_again && request.resend == Resend::never) {
      each = finish(each, refuse(Code::unavailable, "the orchestrator went away before it answered"));
    } else {
      request.send_again.reset();
      outbox_.push_back(each++->first);
    }
  }
}

// One small question stands in for asking about every saga again, which would bring back each one's input.
void Exchange::keep_watch() {
  next_watch_ = now_ + short_wait;
  if (std::exchange(health_owed_, false)) {
    failover_.overdue(now_);
    end_long_waits();
  }
  if (std::ranges::none_of(open_, [](const auto& each) { return each.second.wait > short_wait; })) return;
  failover_.dealer().send(encode(fields("op", "health", "ref", health_ref)));
  health_owed_ = true;
}

void Exchange::take_health(Value health) {
  health_owed_ = false;
  const auto started_at = health["started_at"].integer();
  const bool restarted = std::exchange(orchestrator_started_at_, started_at) != started_at;
  if (restarted || health["serving"].boolean() != true) end_long_waits();
}

void Exchange::end_long_waits() {
  for (auto each = open_.begin(); each != open_.end();) {
    each = each->second.wait > short_wait ? finish(each, std::string{}) : std::next(each);
  }
}

Error Exchange::give_up(const Open& request) {
  if (const auto obstacle = failover_.dealer().connected() ? std::nullopt : failover_.obstacle()) {
    return {contacted_ ? Code::unavailable : obstacle->code, obstacle->message};
  }
  if (!contacted_) {
    const std::string all = fmt::format("{}", fmt::join(options_.all_endpoints(), " or "));
    return {Code::unavailable, fmt::format("{} {}", nobody_listens, printable(all))};
  }
  if (request.refusal) return *request.refusal;
  return {Code::unavailable, fmt::format("the orchestrator at {} has not answered for {}",
                                         printable(failover_.endpoint()), format_duration(options_.outage))};
}

Exchange::Table::iterator Exchange::finish(Table::iterator request, Result<std::string> message) {
  answers_.push_back({request->first, std::move(message)});
  open_bytes_ -= request->second.message.size();
  return open_.erase(request);
}

// Nothing is sent again while the caller is away, so a long absence must not use up a request's patience.
void Exchange::advance_clock() {
  const auto passed = std::chrono::floor<Duration>(std::chrono::steady_clock::now() - clock_read_);
  clock_read_ += passed;
  now_ += std::min(passed, silence / 2);
}

}  // namespace skald::client
