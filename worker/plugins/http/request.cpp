#include "worker/plugins/http/request.hpp"

#include <algorithm>

#include "common/json.hpp"
#include "common/text.hpp"
#include "common/trace_parent.hpp"
#include "worker/plugin/bytes.hpp"
#include "worker/plugin/status.hpp"
#include "worker/plugins/http/signature.hpp"

namespace skald::http {
namespace {

// Servers commonly refuse a longer URL or header.
constexpr std::size_t most_inserted_bytes = 2 * limits::kib;
constexpr std::size_t most_tracestate_bytes = 512;

std::string for_header(std::string_view text, const Reference& reference, std::string_view /*before*/) {
  if (text.size() > most_inserted_bytes) {
    throw Unfit{fmt::format("{} is {} bytes long; the limit in a path or header is {}", reference.shown(), text.size(),
                            most_inserted_bytes)};
  }
  return percent_encoded(text);
}

// To encode is not enough, since many servers and proxies decode a path before they route it.
std::string for_path(std::string_view text, const Reference& reference, std::string_view before) {
  const bool in_query = before.contains('?');
  const bool stays_in_segment = text.find_first_not_of('.') != std::string_view::npos &&
                                text.find_first_of("/\\") == std::string_view::npos && printable(text) == text;
  if (!in_query && !stays_in_segment) {
    throw Unfit{reference.shown() +
                " is empty, is only dots, or holds a slash or control character, so it cannot stand in a path"};
  }
  return for_header(text, reference, before);
}

Value value_of(skald_bytes bytes) { return bytes.size == 0 ? Value{} : Value::trusted(worker::view_of(bytes)); }

std::optional<std::string> body_for(const Route& route, const Command& command) {
  const skald_command& raw = command.raw();
  std::string made;
  if (route.body) {
    route.body(Writer{made}, command);
  } else if (route.method == "GET" || route.method == "DELETE") {
    return std::nullopt;
  } else if (command.phase() == Phase::compensation) {
    MapWriter{made}
        .field("action_key", command.action_key())
        .field("input", value_of(raw.input))
        .field("result", value_of(raw.result))
        .field("cause", value_of(raw.cause));
  }
  auto json = to_json(made.empty() ? value_of(raw.input) : Value::trusted(made));
  if (!json) throw Unfit{json.error().message};
  return std::move(*json);
}

class Headers {
 public:
  explicit Headers(std::vector<std::string>& lines) : lines_{lines} {}

  void add_configured(const Options& options, const Command& command, bool has_body) {
    for (const auto& [lower, header] : options.headers) add(header.name, header.value.fill(command, for_header));
    if (!options.headers.contains("user-agent")) add("User-Agent", "skald/" SKALD_VERSION);
    if (!options.headers.contains("accept")) add("Accept", "application/json");
    if (!options.headers.contains("content-type") && has_body) add("Content-Type", "application/json");
  }

  void add_command(const Command& command) {
    add_encoded("Idempotency-Key", command.key());
    add("Skald-Attempt", std::to_string(command.attempt()));
    add("Skald-Timeout-Ms", std::to_string(command.timeout().count()));
    if (const auto event = command.event()) return add_event(*event);
    add_encoded("Skald-Action-Key", command.action_key());
    add_encoded("Skald-Token", command.token());
    add_encoded("Skald-Id", command.id());
    add_encoded("Skald-Saga", command.saga());
    add_encoded("Skald-Step", command.step());
    add("Skald-Phase", worker::phases.of(command.phase()));
  }

  void add_trace(const Command& command) {
    const auto parent = read_traceparent(command.meta("traceparent").value_or(""));
    if (!parent) return;
    add("traceparent", parent->text);
    const std::string_view state = command.meta("tracestate").value_or("");
    if (!state.empty() && state.size() <= most_tracestate_bytes && printable(state) == state) add("tracestate", state);
  }

  void add_signature(const std::vector<std::string>& keys, const Command& command, std::string_view body) {
    const std::string id = percent_encoded(command.key());
    const auto now = std::to_string(std::chrono::floor<std::chrono::seconds>(wall_clock()).time_since_epoch().count());
    add("webhook-id", id);
    add("webhook-timestamp", now);
    add("webhook-signature", signatures(keys, id, now, body));
  }

 private:
  void add_event(const Event& event) {
    add_encoded("Skald-Flow", event.flow);
    add_encoded("Skald-Event-Type", event.type);
    add_encoded("Skald-Event-Id", event.id);
    add_encoded("Skald-Event-Cause", event.cause);
    add_encoded("Skald-Event-Source", event.source);
    add("Skald-Event-Hops", std::to_string(event.hops));
  }

  void add(std::string_view name, std::string_view value) { lines_.push_back(fmt::format("{}: {}", name, value)); }
  void add_encoded(std::string_view name, std::string_view value) {
    if (!value.empty()) add(name, percent_encoded(value));
  }

  std::vector<std::string>& lines_;
};

// A little under the command's, so that the saga's history says why the call failed and not just that time ran out.
Duration timeout_for(const Command& command) {
  return std::max(Duration{1}, command.timeout() - std::min(command.timeout() / 20, Duration{100}));
}

}  // namespace

Request request_for(const Route& route, const Command& command) {
  const Options& options = route.options;
  Request request{.method = route.method,
                  .url = route.service.url + route.path.fill(command, for_path),
                  .body = body_for(route, command),
                  .timeout = timeout_for(command),
                  .most_response_bytes = options.most_response_bytes};
  Headers headers{request.headers};
  headers.add_configured(options, command, request.body.has_value());
  headers.add_command(command);
  headers.add_trace(command);
  if (!options.signing_keys.empty()) headers.add_signature(options.signing_keys, command, request.body.value_or(""));
  return request;
}

}  // namespace skald::http
