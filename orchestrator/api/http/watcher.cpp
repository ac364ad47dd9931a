// One WebSocket: a text frame for each change, until the saga is final or a change may have been missed.
#include <deque>

#include "common/json.hpp"
#include "orchestrator/api/conversations.hpp"
#include "orchestrator/api/http/site.hpp"
// After site.hpp, for Asio's sake.
#include <boost/beast/websocket.hpp>

namespace skald::api::http {
namespace {

namespace websocket = beast::websocket;

class Watcher final : public Visitor, public std::enable_shared_from_this<Watcher> {
 public:
  Watcher(Site& site, Socket socket, Request upgrade, HandBack refuse)
      : site_{site},
        stream_{std::move(socket)},
        upgrade_{std::move(upgrade)},
        refuse_{std::move(refuse)},
        unread_{site.bridge.budget()} {}

  // The handshake waits for the subscription, so that a refusal has a status, and no change is missed after it.
  void begin(const std::optional<std::string>& id) {
    site_.visitors.insert(shared_from_this());
    of_one_saga_ = id.has_value();
    feed_ = std::make_shared<Feed>(site_.bridge, id, [this](Value message) { on_message(message); });
    site_.bridge.ask(feed_);
  }

  void tick() override {
    if (writing_ && Clock::now() > deadline_) return close();
    // A takeover forgets subscriptions and tells nobody.
    if (ending_ || Clock::now() < renew_at_) return;
    renew_at_ = Clock::time_point::max();
    site_.bridge.ask(feed_);
  }

  void dismiss() override { subscribed_ ? end({websocket::going_away, "the orchestrator is stopping"}) : close(); }

 private:
  // A completion handler that keeps the watcher alive, and calls `next` unless something failed.
  auto then(void (Watcher::*next)()) {
    return [self = shared_from_this(), next](beast::error_code error, std::size_t /*bytes*/ = 0) {
      error ? self->close() : (*self.*next)();
    };
  }

  void on_message(Value message) {
    if (message["op"].text() == "change") return show(message);
    renew_at_ = Clock::now() + std::chrono::seconds{1};
    if (!subscribed_) return on_subscribed(message);
    if (message["existing"].is_nil()) end({websocket::going_away, "changes may have been missed"});
  }

  void on_subscribed(Value reply) {
    if (const auto refusal = refusal_in(reply)) {
      refuse_(std::move(stream_.next_layer()), error_response(*refusal));
      return close();
    }
    subscribed_ = writing_ = true;
    deadline_ = site_.deadline();
    ++site_.tally.responses[101];
    const std::vector<std::string_view> offered = split(upgrade_[beast::http::field::sec_websocket_protocol], ",");
    if (std::ranges::contains(offered, "skald")) {
      stream_.set_option(websocket::stream_base::decorator{[](websocket::response_type& response) {
        response.set(beast::http::field::sec_websocket_protocol, "skald");
      }});
    }
    stream_.set_option(websocket::stream_base::timeout{site_.settings.timeout, site_.settings.timeout, true});
    stream_.read_message_max(limits::kib);
    stream_.auto_fragment(false);
    stream_.async_accept(upgrade_, then(&Watcher::on_accepted));
    if (of_one_saga_) show(reply);
  }

  void on_accepted() {
    listen();
    write_next();
  }

  // What the client says is ignored; but only a read answers its pings and sees it leave.
  void listen() {
    ignored_.clear();
    stream_.async_read(ignored_, then(&Watcher::listen));
  }

  void show(Value summary) {
    if (unread_.bytes() > limits::http_feed_bytes || !site_.bridge.budget().allows(unread_.bytes())) {
      return end({websocket::policy_error, "changes went unread"});
    }
    frames_.push_back(to_json(Value::trusted(without(summary, {"ok", "op"}))).value_or("{}"));
    unread_.set(unread_.bytes() + frames_.back().size());
    if (of_one_saga_ && is_final(state_in(summary).value_or(saga::State::running))) return end(websocket::normal);
    if (!writing_) write_next();
  }

  void end(const websocket::close_reason& reason) {
    if (ending_) return;
    feed_->hang_up();
    ending_ = reason;
    if (!writing_) write_next();
  }

  void write_next() {
    writing_ = !frames_.empty() || ending_;
    deadline_ = site_.deadline();
    if (!frames_.empty()) return stream_.async_write(asio::buffer(frames_.front()), then(&Watcher::on_written));
    if (ending_) stream_.async_close(*ending_, then(&Watcher::close));
  }

  void on_written() {
    unread_.set(unread_.bytes() - frames_.front().size());
    frames_.pop_front();
    write_next();
  }

  void close() {
    feed_->hang_up();
    beast::error_code ignored;
    stream_.next_layer().close(ignored);
    site_.visitors.erase(shared_from_this());
  }

  Site& site_;
  websocket::stream<Socket, /*deflateSupported=*/false> stream_;
  Request upgrade_;
  HandBack refuse_;
  std::shared_ptr<Feed> feed_;
  std::deque<std::string> frames_;
  Budget::Charge unread_;
  beast::flat_buffer ignored_;
  std::optional<websocket::close_reason> ending_;
  Clock::time_point deadline_;
  Clock::time_point renew_at_ = Clock::time_point::max();
  bool of_one_saga_ = false;
  bool subscribed_ = false;
  bool writing_ = false;
};

}  // namespace

void serve_changes(Site& site, Socket socket, Request upgrade, const std::optional<std::string>& id, HandBack refuse) {
  std::make_shared<Watcher>(site, std::move(socket), std::move(upgrade), std::move(refuse))->begin(id);
}

}  // namespace skald::api::http
