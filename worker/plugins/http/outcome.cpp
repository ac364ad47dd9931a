#include "worker/plugins/http/outcome.hpp"

#include "common/json.hpp"
#include "common/yaml/literal.hpp"

namespace skald::http {
namespace {

// `failed` promises that nothing has taken effect under this key, in any attempt. Most of 4xx cannot: a gateway or a
// router gives them without asking the service. Even 400 is what a server says to plain HTTP on its TLS port.
// And 422 is the standard answer to a known Idempotency-Key that comes with another request than before.
Status usual_status(int code, const Route& route, Phase phase) {
  const bool success = code / 100 == 2;
  if (route.subscription && code == 422) return Status::failed;
  if (phase == Phase::notify) return success ? Status::ok : Status::error;  // To accept a webhook is all that is asked.
  if (code == 202) return Status::pending;
  if (code == 402 || (code == 422 && !route.varies)) return Status::failed;
  return success ? Status::ok : Status::error;
}

Status status_for(int code, const Route& route, Phase phase) {
  const Options& options = route.options;
  for (const std::string& key : {std::to_string(code), fmt::format("{}xx", code / 100)}) {
    if (const auto found = options.statuses.find(key); found != options.statuses.end()) return found->second;
  }
  return usual_status(code, route, phase);
}

// Empty if there is no body.
Result<std::string> output_in(const Response& response) {
  if (!response.trouble.empty()) return refuse(Code::bad_request, "{}", response.trouble);
  return yaml::trimmed(response.body).empty() ? "" : from_json(response.body, "the body");
}

// The action took effect whatever its body is, so a bad one is reported in the output, where the history keeps it.
Outcome success(const Response& response, const Secrets& secrets) {
  auto output = output_in(response);
  if (!output) return ok(fields("unusable_response", secrets.masked(output.error().message)));
  return {Status::ok, *std::move(output)};
}

// Events must not be lost, so here a bad body is an error, and the service is asked again under the same key.
Outcome emission(const Response& response, const Route& route, const Secrets& secrets) {
  if (route.subscription->emits.empty() || response.status / 100 != 2) return ok();
  auto output = output_in(response);
  if (output) return {Status::ok, *std::move(output)};
  return error(
      fmt::format("the events from {} are unusable: {}", route.service.name, secrets.masked(output.error().message)));
}

// The bodies of redirects and refused credentials are left out, since they tend to repeat a URL or a credential.
std::string account_of(const Response& response, const Route& route, const Secrets& secrets) {
  const int code = response.status;
  const std::string answered = fmt::format("{} answered {}", route.service.name, code);
  if (code / 100 == 3) return answered + "; redirects are not followed";
  if (code == 401 || code == 403 || code == 407) return answered + "; check the credentials";
  const std::string detail = secrets.masked(response.body.empty() ? response.trouble : response.body);
  return detail.empty() ? answered : answered + ": " + detail;
}

}  // namespace

Outcome outcome_of(const Response& response, const Route& route, Phase phase, const Secrets& secrets) {
  if (response.status == 0) {
    return error(fmt::format("{} did not answer: {}", route.service.name, secrets.masked(response.trouble)));
  }
  const Status status = status_for(response.status, route, phase);
  if (status == Status::ok && route.subscription) return emission(response, route, secrets);
  if (status == Status::ok) return phase == Phase::action ? success(response, secrets) : ok();
  if (status == Status::pending) return pending();
  const std::string account = account_of(response, route, secrets);
  if (status == Status::failed && response.sendings > 1 && phase == Phase::action) {
    // As `error`, it leaves the step in doubt, and so compensated.
    return error(account + " (to a repeat; the first request may have taken effect)");
  }
  return {status, {}, account};
}

}  // namespace skald::http
