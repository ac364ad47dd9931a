#include <skald/client.hpp>

#include "client/exchange.hpp"
#include "client/replies.hpp"
#include "client/starts.hpp"
#include "common/text.hpp"

namespace skald {
namespace {

using namespace client;
using namespace std::chrono_literals;

constexpr auto statuses = names<Status>("ok", "failed", "error", "pending");

void write_text(MapWriter& message, std::string_view name, std::string_view text) {
  if (!text.empty()) message.field(name, text);
}

void write_note(MapWriter& message, std::string_view name, std::string_view note) {
  write_text(message, name, shortened(note, limits::message_bytes));
}

void write_outcome(MapWriter& message, const Outcome& outcome) {
  message.field("status", statuses.of(outcome.status));
  if (!outcome.output.empty()) message.field("output", Value::trusted(Data{outcome.output, "output"}.bytes()));
}

void write_particulars(MapWriter& message, const SignalRequest& request) {
  message.field("name", request.name).field("data", Value::trusted(request.data.bytes()));
}

void write_particulars(MapWriter& message, const ResolveRequest& request) {
  write_outcome(message.field("step", request.step), request.outcome);
  if (request.reason.empty()) write_note(message, "reason", request.outcome.message);
  if (request.phase) message.field("phase", phase_names.of(*request.phase));
  if (request.phase || request.index) message.field("index", request.index.value_or(0));
}

bool safe_to_repeat(const SteerRequest& request) {
  const auto* resolve = std::get_if<ResolveRequest>(&request);
  return resolve == nullptr || resolve->phase;
}

Ref post_steering(Exchange& exchange, const SteerRequest& request) {
  constexpr std::array<std::string_view, std::variant_size_v<SteerRequest>> ops{"cancel", "retry", "signal", "resolve"};
  const auto fields = [&](MapWriter& message) {
    const auto write = [&](const auto& particular) {
      write_note(message.field("id", particular.id), "reason", particular.reason);
      if constexpr (requires { write_particulars(message, particular); }) write_particulars(message, particular);
    };
    std::visit(write, request);
  };
  exchange.make_room();
  return exchange.post({.op = ops.at(request.index()),
                        .fields = fields,
                        .resend = safe_to_repeat(request) ? Resend::if_unanswered : Resend::never});
}

}  // namespace

struct Client::Session {
  Session(ClientOptions chosen, Exchange connected) : options{std::move(chosen)}, exchange{std::move(connected)} {}

  ClientOptions options;
  Exchange exchange;
  Starts starts{exchange};

  Result<std::string> call(const Request& request) { return exchange.await(exchange.post(request)); }

  Result<Summary> steer(const SteerRequest& request) {
    return exchange.await(post_steering(exchange, request)).and_then(reading(summary_in));
  }

  template <typename Members>
  Result<View<Members>> view(const Request& request) {
    return call(request).and_then(reading(view_in<Members>));
  }
};

Client::Client(std::unique_ptr<Session> session) : session_{std::move(session)} {}
Client::Client(Client&&) noexcept = default;
Client& Client::operator=(Client&&) noexcept = default;
Client::~Client() = default;

Result<Client> Client::connect(const ClientOptions& options) {
  return Exchange::connect(options).transform(
      [&](Exchange exchange) { return Client{std::make_unique<Session>(options, std::move(exchange))}; });
}

bool Client::contacted() const { return session_->exchange.contacted(); }

Result<> Client::ping() {
  return session_->call({"ping"}).transform([](const std::string& /*reply*/) {});
}

Result<Defined> Client::define(std::string_view source) {
  return session_->call({"define", [&](MapWriter& message) { message.field("source", source); }})
      .and_then(reading([](const Data& reply) { return reply.as<Defined>(); }));
}

Result<Summary> Client::start(const StartRequest& request) {
  return std::move(start_all({&request, 1}).front().summary);
}

std::vector<Started> Client::start_all(std::span<const StartRequest> requests) {
  Starts& starts = session_->starts;
  for (std::size_t place = 0; place < requests.size(); ++place) starts.send(requests[place], place);
  while (starts.placed.size() < requests.size()) starts.advance(until_settled);
  std::vector<Started> results(requests.size());
  for (auto& [place, started] : std::exchange(starts.placed, {})) results[place] = std::move(started);
  return results;
}

std::string Client::submit(const StartRequest& request) { return session_->starts.send(request, std::nullopt); }

std::optional<Started> Client::collect(Duration patience) {
  Starts& starts = session_->starts;
  for (const Countdown countdown{patience}; starts.submitted.empty();) {
    if (!starts.advance(countdown.left())) return std::nullopt;
  }
  Started started = std::move(starts.submitted.front());
  starts.submitted.pop_front();
  return started;
}

Result<SagaStatus> Client::status(std::string_view id, const StatusOptions& options) {
  const auto fields = [&](MapWriter& message) { message.field("id", id).field("history", options.history); };
  bool answering = false;
  for (const Countdown wait{options.wait};;) {
    const auto answer = session_->call({"status", fields, slice_of(wait, answering)});
    answering = !cut_short(answer);
    if (!answering) continue;
    auto status = answer.and_then(reading(status_in));
    if (!status || status->settled() || wait.left() == 0ms) return status;
  }
}

Result<SummaryPage> Client::list(const ListRequest& request) {
  const auto fields = [&](MapWriter& message) {
    write_text(message.field("limit", request.limit), "saga", request.saga);
    write_text(message, "cursor", request.cursor);
    write_text(message, "group", request.group);
    write_text(message, "search", request.search);
    if (request.state) message.field("state", saga_states.of(*request.state));
    if (request.troubled) message.field("troubled", true);
  };
  return session_->call({"list", fields}).and_then(reading([](const Data& reply) {
    SummaryPage page{{}, reply["cursor"].as<std::optional<std::string>>().value_or("")};
    for (const Data& saga : reply["sagas"].elements()) page.sagas.push_back(summary_in(saga));
    return page;
  }));
}

Result<Subscription> Client::subscribe(std::string_view id) { return Subscription::open(session_->options, id); }

std::vector<Result<Summary>> Client::steer_all(std::span<const SteerRequest> requests) {
  std::vector<Ref> refs;
  for (const SteerRequest& request : requests) refs.push_back(post_steering(session_->exchange, request));
  std::vector<Result<Summary>> results(refs.size());
  // From the last, because that is where await() looks first.
  for (std::size_t place = refs.size(); place-- > 0;) {
    results[place] = session_->exchange.await(refs[place]).and_then(reading(summary_in));
  }
  return results;
}

Result<Summary> Client::cancel(std::string_view id, std::string_view reason) {
  return session_->steer(CancelRequest{std::string{id}, std::string{reason}});
}

Result<Summary> Client::signal(std::string_view id, std::string_view name, const Payload& data,
                               std::string_view reason) {
  return session_->steer(SignalRequest{std::string{id}, std::string{name}, data, std::string{reason}});
}

Result<Summary> Client::retry(std::string_view id, std::string_view reason) {
  return session_->steer(RetryRequest{std::string{id}, std::string{reason}});
}

Result<Summary> Client::resolve(const ResolveRequest& request) {
  if (request.phase) return session_->steer(request);
  // The ping sits out a restart, which the request itself cannot.
  if (const auto ready = ping(); !ready) return pass_on(ready);
  auto summary = session_->steer(request);
  if (!summary && summary.error().code == Code::unavailable) {
    summary.error().message += "; it may have taken effect, so look at the saga's history before you repeat it";
  }
  return summary;
}

Result<> Client::outcome(std::string_view token, const Outcome& outcome) {
  const auto fields = [&](MapWriter& message) {
    write_outcome(message.field("token", token), outcome);
    write_note(message, "message", outcome.message);
  };
  return session_->call({.op = "outcome", .fields = fields, .resend = Resend::until_taken})
      .transform([](const std::string& /*reply*/) {});
}

Result<View<Troubles>> Client::troubles() { return session_->view<Troubles>({"troubles"}); }

Result<View<Definitions>> Client::definitions() { return session_->view<Definitions>({"definitions"}); }

Result<View<StoredDefinition>> Client::definition(std::string_view saga, std::optional<std::uint32_t> version) {
  const auto fields = [&](MapWriter& message) {
    message.field("saga", saga);
    if (version) message.field("version", *version);
  };
  return session_->view<StoredDefinition>({"definition", fields});
}

Result<View<Stats>> Client::stats() { return session_->view<Stats>({"stats"}); }

Result<View<Health>> Client::health() { return session_->view<Health>({"health"}); }

}  // namespace skald
