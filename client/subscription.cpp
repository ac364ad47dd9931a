#include <skald/client.hpp>

#include "client/exchange.hpp"
#include "client/replies.hpp"

namespace skald {
namespace {

using namespace client;
using namespace std::chrono_literals;

// A restart forgets subscriptions, and only the reply to a renewal tells of it.
constexpr Duration renewal_interval = 1s;
constexpr Ref the_ref = 1;

}  // namespace

struct Subscription::Stream {
  Exchange exchange;
  std::string id;
  Countdown renewal{0ms};
  bool confirmed = false;
  std::size_t gaps = 0;
  std::optional<Summary> unread;
  std::optional<SagaState> state;  // The last one seen, if it follows one saga.
  bool ended = false;

  // Handles at most one message.
  Result<> advance(Duration patience) {
    if (renewal.left() == 0ms) {
      const auto fields = [this](MapWriter& message) {
        if (!id.empty()) message.field("id", id);
      };
      exchange.post({.op = "subscribe", .fields = fields, .resend = Resend::until_taken, .ref = the_ref});
      renewal = Countdown{renewal_interval};
    }
    const auto answer = exchange.next(std::min(patience, renewal.left()));
    if (!answer) return {};
    return answer->message.and_then(reading([this](const Data& message) { return news_in(message); }))
        .transform([this](std::optional<Summary> news) { unread = std::move(news); });
  }

  std::optional<Summary> news_in(const Data& message) {
    const bool change = !message["op"].is_nil();
    if (!change && std::exchange(confirmed, true) && message["existing"].as<std::optional<bool>>() != true) ++gaps;
    if (id.empty()) return change ? std::optional{summary_in(message)} : std::nullopt;
    Summary summary = summary_in(message);
    const bool same = std::exchange(state, summary.state) == summary.state;
    return change || !same ? std::optional{std::move(summary)} : std::nullopt;
  }
};

Subscription::Subscription(std::unique_ptr<Stream> stream) : stream_{std::move(stream)} {}
Subscription::Subscription(Subscription&&) noexcept = default;
Subscription& Subscription::operator=(Subscription&&) noexcept = default;
Subscription::~Subscription() = default;

// Returns once the orchestrator has agreed, so that whatever the caller does next is seen.
Result<Subscription> Subscription::open(const ClientOptions& options, std::string_view id) {
  auto exchange = Exchange::connect(options);
  if (!exchange) return pass_on(exchange);
  auto stream = std::make_unique<Stream>(Stream{std::move(*exchange), std::string{id}});
  while (!stream->confirmed && !stream->unread) {
    if (const auto advanced = stream->advance(until_settled); !advanced) return pass_on(advanced);
  }
  return Subscription{std::move(stream)};
}

Result<std::optional<Summary>> Subscription::next(Duration patience) {
  Stream& stream = *stream_;
  for (const Countdown countdown{patience}; !stream.unread;) {
    if (stream.ended) return std::nullopt;
    if (const auto advanced = stream.advance(countdown.left()); !advanced) return pass_on(advanced);
    if (!stream.unread && countdown.left() == 0ms) return std::nullopt;
  }
  stream.ended = !stream.id.empty() && stream.unread->final();
  return std::exchange(stream.unread, std::nullopt);
}

bool Subscription::ended() const { return stream_->ended; }

std::size_t Subscription::gaps() const { return stream_->gaps; }

}  // namespace skald
