// Sends finished sagas' spans to an OTLP/HTTP collector. It is a client like any other: it subscribes to changes, and
// reads histories at a set pace. What that pace or the collector cannot take is dropped and counted, and no saga waits.
#include <deque>

#include "common/json.hpp"
#include "common/log.hpp"
#include "orchestrator/api/conversations.hpp"
#include "orchestrator/api/http/site.hpp"
#include "orchestrator/api/telemetry/spans.hpp"
// After site.hpp, for Asio's sake.
#include <boost/asio/connect.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/write.hpp>

namespace skald::api::http {
namespace {

constexpr std::size_t sagas_queued = 10'000;
constexpr std::size_t sagas_per_post = 100;
constexpr Duration pause_between_posts{100};
constexpr Duration pause_after_failure{1'000};
constexpr Duration collector_timeout{10'000};
constexpr int tries_per_post = 3;

class Exporter final : public Visitor, public std::enable_shared_from_this<Exporter> {
 public:
  Exporter(Site& site, asio::io_context& io)
      : site_{site}, collector_{*site.settings.collector}, resolver_{io}, socket_{io}, pause_{io} {}

  void begin() {
    site_.visitors.insert(shared_from_this());
    // Each orchestrator exports the sagas of its own partitions.
    feed_ = std::make_shared<Feed>(site_.bridge, std::nullopt, [this](Value message) { on_message(message); }, true);
    site_.bridge.set_standing(feed_);
    rest(pause_between_posts, &Exporter::read_histories);
  }

  void tick() override {
    if (std::exchange(lapsed_, false)) site_.bridge.ask(feed_);
    if (Clock::now() > deadline_) disconnect();
  }

  void dismiss() override {
    feed_->hang_up();
    if (inquiry_) inquiry_->hang_up();
    site_.visitors.erase(shared_from_this());
  }

 private:
  void on_message(Value message) {
    if (message["op"].text() != "change") {
      lapsed_ = refusal_in(message).has_value();
    } else if (is_final(state_in(message).value_or(saga::State::running))) {
      ids_.size() < sagas_queued ? void(ids_.emplace_back(*message["id"].text())) : void(++site_.tally.traces_dropped);
    }
  }

  void rest(Duration length, void (Exporter::*next)()) {
    pause_.expires_after(length);
    pause_.async_wait([self = shared_from_this(), next](beast::error_code /*error*/) {
      if (!self->site_.stopping) (*self.*next)();
    });
  }

  void read_histories() {
    if (ids_.empty()) return rest(pause_between_posts, &Exporter::read_histories);
    ListWriter requests;
    for (; !ids_.empty() && requests.count() < sagas_per_post; ids_.pop_front()) {
      MapWriter{requests.next()}.field("op", "status").field("id", ids_.front()).field("history", true);
    }
    inquiry_ = std::make_shared<Inquiry>(site_.bridge, Role::read, std::string{requests.list().bytes()},
                                         [this](Value statuses) { on_histories(statuses); });
    site_.bridge.ask(inquiry_);
  }

  void on_histories(Value statuses) {
    telemetry::Spans spans;
    sagas_in_post_ = 0;
    for (const Value status : statuses.elements()) {
      if (refusal_in(status)) {
        ++site_.tally.traces_dropped;
      } else if (telemetry::is_sampled(status)) {
        spans.add(status);
        ++sagas_in_post_;
      }
    }
    if (sagas_in_post_ == 0) return rest(pause_between_posts, &Exporter::read_histories);
    body_ = to_json(Value::trusted(spans.export_request())).value_or("{}");
    header_ = fmt::format(
        "POST {} HTTP/1.1\r\nHost: {}:{}\r\nContent-Type: {}\r\nContent-Length: {}\r\n"
        "Connection: close\r\n\r\n",
        collector_.path, collector_.address.host, collector_.address.port, json_type, body_.size());
    tries_ = 0;
    post();
  }

  // A completion handler that calls `next` with the result, unless the operation failed.
  auto then(auto next) {
    return [self = shared_from_this(), next](beast::error_code error, const auto& result) {
      error ? self->fail(error.message(), true) : next(result);
    };
  }

  void post() {
    ++tries_;
    deadline_ = Clock::now() + collector_timeout;
    resolver_.async_resolve(bare_host(collector_.address), std::to_string(collector_.address.port),
                            then([this](const Tcp::resolver::results_type& endpoints) { connect(endpoints); }));
  }

  void connect(const Tcp::resolver::results_type& endpoints) {
    asio::async_connect(socket_, endpoints, then([this](const auto& /*endpoint*/) { write(); }));
  }

  void write() {
    asio::async_write(socket_, Parts{asio::buffer(header_), asio::buffer(body_)},
                      then([this](std::size_t /*bytes*/) { read(); }));
  }

  void read() {
    buffer_.clear();
    beast::http::async_read_header(socket_, buffer_, response_.emplace(),
                                   then([this](std::size_t /*bytes*/) { on_status(response_->get().result_int()); }));
  }

  void on_status(unsigned status) {
    const bool passing = status == 429 || (status >= 502 && status <= 504);  // Those that OTLP says to try again.
    if (status / 100 != 2) return fail(fmt::format("it answered with the status {}", status), passing);
    disconnect();
    if (std::exchange(failing_, false)) log::info("the collector takes spans again");
    site_.tally.traces_exported += sagas_in_post_;
    rest(pause_between_posts, &Exporter::read_histories);
  }

  void fail(std::string_view why, bool passing) {
    disconnect();
    if (!std::exchange(failing_, true)) {
      log::warning("cannot send spans to {}:{}: {}", collector_.address.host, collector_.address.port, why);
    }
    const bool again = passing && tries_ < tries_per_post;
    if (!again) site_.tally.traces_dropped += sagas_in_post_;
    rest(pause_after_failure, again ? &Exporter::post : &Exporter::read_histories);
  }

  void disconnect() {
    beast::error_code ignored;
    socket_.close(ignored);
  }

  Site& site_;
  const Url& collector_;
  Tcp::resolver resolver_;
  Socket socket_;
  asio::steady_timer pause_;
  std::shared_ptr<Feed> feed_;
  std::shared_ptr<Inquiry> inquiry_;
  std::deque<std::string> ids_;
  std::string header_;
  std::string body_;
  beast::flat_buffer buffer_{limits::http_header_bytes};
  std::optional<beast::http::response_parser<beast::http::empty_body>> response_;
  Clock::time_point deadline_;
  std::size_t sagas_in_post_ = 0;
  int tries_ = 0;
  bool lapsed_ = false;
  bool failing_ = false;
};

}  // namespace

void export_spans(Site& site, asio::io_context& io) { std::make_shared<Exporter>(site, io)->begin(); }

}  // namespace skald::api::http
