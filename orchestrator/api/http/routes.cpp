#include "orchestrator/api/http/routes.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "common/json.hpp"
#include "common/text.hpp"
#include "orchestrator/api/conversations.hpp"
#include "orchestrator/api/dashboard/assets.hpp"
#include "orchestrator/api/http/access.hpp"
#include "orchestrator/api/http/event_routes.hpp"
#include "orchestrator/api/http/translation.hpp"
#include "orchestrator/api/telemetry/metrics.hpp"
#include "orchestrator/api/telemetry/spans.hpp"

namespace skald::api::http {
namespace {

using telemetry::Tally;

constexpr std::string_view text_type = "text/plain; charset=utf-8";

Value first_of(Value replies) { return *replies.elements().begin(); }

Response render_reply(Value replies, const Tally& /*tally*/) { return reply_response(first_of(replies)); }

Response render_batch(Value replies, const Tally& /*tally*/) { return json_response(replies); }

Response render_start(Value replies, const Tally& /*tally*/) {
  const Value reply = first_of(replies);
  Response response = reply_response(reply);
  if (response.status != 200 || !reply["existing"].is_nil()) return response;
  response.status = 201;
  // The encoder would stop at a NUL, and so name another saga.
  if (const std::string_view id = reply["id"].text().value_or(""); !id.contains('\0')) {
    response.headers = {{"Location", "/v1/sagas/" + percent_encoded(id)}};
  }
  return response;
}

Response render_trace(Value replies, const Tally& /*tally*/) {
  if (const auto refusal = refusal_in(first_of(replies))) return error_response(*refusal);
  telemetry::Spans spans;
  spans.add(first_of(replies));
  return json_response(Value::trusted(spans.export_request()));
}

Response render_readiness(Value replies, const Tally& /*tally*/) {
  const auto refusal = refusal_in(first_of(replies));
  return refusal ? error_response(*refusal) : Response{200, text_type, "ready\n"};
}

Response render_metrics(Value replies, const Tally& tally) {
  const Value stats = *++replies.elements().begin();
  return {200, "text/plain; version=0.0.4; charset=utf-8", telemetry::exposition(first_of(replies), stats, tally)};
}

template <Consult::Render render>
Result<Plan> consult(const Admitted& request, std::string_view body) {
  return translate(request, body).transform([](std::string&& requests) {
    return Plan{Consult{std::move(requests), render}};
  });
}

Result<Plan> plan_trace(const Admitted& request, std::string_view body) {
  Admitted with_history = request;
  with_history.parameters.emplace_back("history", "true");
  return consult<render_trace>(with_history, body);
}

Result<Plan> plan_batch(const Admitted& /*request*/, std::string_view body) {
  Result<std::string> requests = requests_from_json(body, "the body");
  if (!requests) return pass_on(requests);
  const Value list = Value::trusted(*requests);
  if (list.type() != Type::list) return refuse(Code::bad_request, "the body must be an array of requests");
  if (list.elements().size() > limits::http_batch_requests) {
    return refuse(Code::too_large, "the batch has {} requests; the limit is {}", list.elements().size(),
                  limits::http_batch_requests);
  }
  if (list.elements().empty()) return json_response(list);
  return Consult{std::move(*requests), render_batch};
}

Result<Plan> plan_metrics(const Admitted& /*request*/, std::string_view /*body*/) {
  ListWriter requests;
  // Prometheus scrapes every orchestrator, and adds them up.
  for (const std::string_view op : {"health", "stats"}) MapWriter{requests.next()}.field("op", op).field("local", true);
  return Consult{std::string{requests.list().bytes()}, render_metrics};
}

Result<Plan> plan_changes(const Admitted& request, std::string_view /*body*/) {
  return request.parameters.empty() ? Watch{} : Watch{request.parameters.back().second};
}

Result<Plan> plan_session(const Admitted& request, std::string_view /*body*/) {
  std::string session;
  MapWriter{session}.field("role", request.role == Role::full ? "full" : "read");
  return json_response(Value::trusted(session));
}

Result<Plan> plan_liveness(const Admitted& /*request*/, std::string_view /*body*/) {
  return Response{200, text_type, "alive\n"};
}

Result<Plan> plan_openapi(const Admitted& /*request*/, std::string_view /*body*/) {
  return Response{200, json_type, std::string{openapi_document()}};
}

constexpr auto op = consult<render_reply>;
constexpr auto open = Route::Access::open;

constexpr std::array table{
    Route{"POST", "/v1/sagas", "wait", "start", consult<render_start>},
    Route{"GET", "/v1/sagas", "saga state troubled group search limit cursor", "list", op},
    Route{"GET", "/v1/sagas/{id}", "wait history", "status", op},
    Route{"GET", "/v1/sagas/{id}/trace", "", "status", plan_trace},
    Route{"POST", "/v1/sagas/{id}/cancel", "", "cancel", op},
    Route{"POST", "/v1/sagas/{id}/retry", "", "retry", op},
    Route{"POST", "/v1/sagas/{id}/resolve", "", "resolve", op},
    Route{"POST", "/v1/sagas/{id}/signals/{name}", "", "signal", op},
    Route{"POST", "/v1/outcomes", "", "outcome", op},
    Route{"POST", "/v1/extensions", "", "extend", op},
    Route{"POST", "/v1/definitions", "", "define", op},
    Route{"GET", "/v1/definitions", "", "definitions", op},
    Route{"GET", "/v1/definitions/{saga}", "version", "definition", op},
    Route{"GET", "/v1/stats", "", "stats", op},
    Route{"GET", "/v1/troubles", "", "troubles", op},
    Route{"GET", "/v1/health", "", "health", op},
    Route{"GET", "/v1/events/network", "", "", plan_network},
    Route{"GET", "/v1/events/subscribers", "", "", plan_subscribers},
    Route{"GET", "/v1/events/trace", "flow", "", plan_flow},
    Route{"GET", "/v1/events/stalled", "limit skip", "", plan_stalled},
    Route{"POST", "/v1/events/stalled/dismiss", "flow", "", plan_dismissal},
    Route{"GET", "/v1/events/dead", "limit cursor", "", plan_letters},
    Route{"GET", "/v1/events/dead/{id}", "", "", plan_letter},
    Route{"POST", "/v1/events/dead/{id}/replay", "", "", plan_replay},
    Route{"POST", "/v1/events/dead/{id}/drop", "", "", plan_drop},
    Route{"POST", "/v1/batch", "", "", plan_batch},
    Route{"GET", "/v1/session", "", "", plan_session},
    Route{"GET", "/v1/changes", "id", "", plan_changes},
    Route{"GET", "/metrics", "", "", plan_metrics},
    Route{"GET", "/healthz", "", "", plan_liveness, open},
    Route{"GET", "/readyz", "", "ping", consult<render_readiness>, open},
    Route{"GET", "/openapi.json", "", "", plan_openapi, open},
};

using Parameters = decltype(Admitted::parameters);

std::optional<Parameters> match(const Route& route, const Target& target) {
  const std::vector<std::string_view> pattern = split(route.path.substr(1), "/");
  if (pattern.size() != target.segments.size()) return std::nullopt;
  Parameters parameters;
  for (auto segment = target.segments.begin(); const std::string_view part : pattern) {
    if (part.starts_with('{')) {
      parameters.emplace_back(part.substr(1, part.size() - 2), *segment);
    } else if (part != *segment) {
      return std::nullopt;
    }
    ++segment;
  }
  return parameters;
}

// A misspelt filter must not pass for no filter, since a bulk action may follow.
Result<> add_query(Parameters& parameters, const Route& route, const Target& target) {
  for (const auto& [name, value] : target.query) {
    const std::vector<std::string_view> known = split(route.query, " ");
    if (!std::ranges::contains(known, name)) {
      return refuse(Code::bad_request, "unknown query parameter {}{}", quote(name), suggestion(name, known));
    }
    parameters.emplace_back(name, value);
  }
  return {};
}

std::variant<Admitted, Response> admit_to(const Route& route, const Head& head, const Target& target,
                                          Parameters parameters, const Tokens& tokens) {
  const std::optional<Role> role = route.access == open ? Role::read : role_of(head, tokens);
  if (!role) {
    Response response =
        error_response({Code::forbidden, "a valid token is needed, as 'Authorization: Bearer TOKEN'"}, 401);
    response.headers = {{"WWW-Authenticate", "Bearer"}};
    return response;
  }
  if (const Result<> added = add_query(parameters, route, target); !added) return error_response(added.error());
  return Admitted{&route, head, *role, std::move(parameters)};
}

const Asset* asset_at(const Target& target) {
  const std::string path = fmt::format("/{}", fmt::join(target.segments, "/"));
  for (const Asset& asset : dashboard_assets()) {
    if (asset.path == (path == "/" ? "/index.html" : path)) return &asset;
  }
  return nullptr;
}

}  // namespace

std::span<const Route> routes() { return table; }

std::string_view openapi_document() {
  return
#include "openapi.json.inc"
      ;
}

std::variant<Admitted, Response> admit(const Head& head, const Settings& settings) {
  if (const Result<> site = check_site(head, settings); !site) return error_response(site.error());
  const Target target{head.target};
  const std::string_view method = head.method == "HEAD" ? "GET" : head.method;
  std::vector<std::string_view> allowed;
  for (const Route& route : table) {
    std::optional<Parameters> parameters = match(route, target);
    if (!parameters) continue;
    if (route.method == method) return admit_to(route, head, target, std::move(*parameters), settings.tokens);
    allowed.push_back(route.method);
  }
  if (const Asset* asset = asset_at(target)) {
    if (method == "GET") return Response{200, asset->content_type, std::string{asset->bytes}};
    allowed.emplace_back("GET");
  }
  if (allowed.empty()) return error_response({Code::not_found, "there is no such path; /openapi.json lists them"});
  const std::string methods = fmt::format("{}", fmt::join(allowed, ", "));
  Response response = error_response({Code::bad_request, "this path takes only " + methods}, 405);
  response.headers = {{"Allow", methods}};
  return response;
}

Plan plan(const Admitted& request, std::string_view body) {
  Result<Plan> planned = request.route->plan(request, body);
  return planned ? std::move(*planned) : error_response(planned.error());
}

}  // namespace skald::api::http
