#include "orchestrator/api/http/event_routes.hpp"

#include "common/text.hpp"
#include "events/reports.hpp"

namespace skald::api::http {
namespace {

using events::Session;

std::string parameter(const Admitted& request, std::string_view name) {
  std::string found;
  for (const auto& [given, value] : request.parameters) {
    if (given == name) found = value;
  }
  return found;
}

Result<std::size_t> count_in(const Admitted& request, std::string_view name, std::size_t otherwise, std::size_t least,
                             std::size_t most) {
  const std::string text = parameter(request, name);
  if (text.empty()) return otherwise;
  const Result<std::uint64_t> count = parse_whole_number(text, least, most);
  if (count) return *count;
  return refuse(Code::bad_request, "'{}': {}", name, count.error().message);
}

Result<std::size_t> limit_in(const Admitted& request) {
  return count_in(request, "limit", 100, 1, limits::page_events);
}

Result<std::string> flow_in(const Admitted& request) {
  std::string flow = parameter(request, "flow");
  if (flow.empty()) return refuse(Code::bad_request, "the query needs 'flow'");
  return flow;
}

// `find` takes a Session, and returns something that has a report, or a Result of it.
template <typename Find>
Plan reading(Find find) {
  return Errand{[find](events::Visitor& bus) {
    const Result<std::string> report = bus.read([&](const Session& session) -> Result<std::string> {
      const auto found = find(session);
      if constexpr (requires { found.error(); }) {
        return found.transform([](const auto& it) { return events::report(it); });
      } else {
        return events::report(found);
      }
    });
    return report ? json_response(Value::trusted(*report)) : error_response(report.error());
  }};
}

Result<Plan> changing(const Admitted& request, Result<> (*deed)(const Session&, std::string_view), std::string name) {
  if (request.role != Role::full) return refuse(Code::forbidden, "this token is read-only");
  return Errand{[deed, subject = std::move(name)](events::Visitor& bus) {
    const Result<> changed = bus.write([&](const Session& session) { return deed(session, subject); });
    return changed ? Response{200, json_type, "{}\n"} : error_response(changed.error());
  }};
}

}  // namespace

Result<Plan> plan_network(const Admitted& /*request*/, std::string_view /*body*/) {
  return reading(events::Network::read);
}

Result<Plan> plan_subscribers(const Admitted& /*request*/, std::string_view /*body*/) {
  return reading(events::standings);
}

Result<Plan> plan_flow(const Admitted& request, std::string_view /*body*/) {
  return flow_in(request).transform([](const std::string& flow) {
    return reading([flow](const Session& session) { return events::Story::read(session, flow); });
  });
}

Result<Plan> plan_stalled(const Admitted& request, std::string_view /*body*/) {
  const auto limit = limit_in(request);
  const auto skipped = count_in(request, "skip", 0, 0, UINT32_MAX);
  if (!limit || !skipped) return pass_on(limit ? skipped : limit);
  return reading([=](const Session& session) { return events::stalled_flows(session, *limit, *skipped); });
}

Result<Plan> plan_dismissal(const Admitted& request, std::string_view /*body*/) {
  return flow_in(request).and_then(
      [&](const std::string& flow) { return changing(request, events::dismiss_flow, flow); });
}

Result<Plan> plan_letters(const Admitted& request, std::string_view /*body*/) {
  return limit_in(request).transform([&](std::size_t limit) {
    return reading([limit, cursor = parameter(request, "cursor")](const Session& session) {
      return events::page_of_dead_letters(session, limit, cursor);
    });
  });
}

Result<Plan> plan_letter(const Admitted& request, std::string_view /*body*/) {
  return reading(
      [id = parameter(request, "id")](const Session& session) { return events::find_dead_letter(session, id); });
}

Result<Plan> plan_replay(const Admitted& request, std::string_view /*body*/) {
  return changing(request, events::replay, parameter(request, "id"));
}

Result<Plan> plan_drop(const Admitted& request, std::string_view /*body*/) {
  return changing(request, events::discard, parameter(request, "id"));
}

}  // namespace skald::api::http
