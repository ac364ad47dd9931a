#include "events/declaration.hpp"

#include <algorithm>

#include "common/limits.hpp"
#include "common/text.hpp"
#include "common/time.hpp"

namespace skald::events {
namespace {

Result<> check_types(std::span<const std::string> types) {
  for (const std::string& type : types) {
    if (auto checked = check_name(type, "the event type"); !checked) return checked;
  }
  return {};
}

Result<> check_duration(std::int64_t length, std::string_view what, std::string_view type) {
  if (length > 0 && Duration{length} <= limits::duration) return {};
  return refuse(Code::bad_request, "the {} for {} must be 1ms to {}", what, quote(type),
                format_duration(limits::duration));
}

Result<> check_subscription(const Subscription& wanted, const Declaration& declaration) {
  if (declaration.find(wanted.type) != &wanted) {
    return refuse(Code::bad_request, "it subscribes to {} twice", quote(wanted.type));
  }
  return check_name(wanted.type, "the event type")
      .and_then([&] { return check_types(wanted.emits); })
      .and_then([&] { return check_duration(wanted.timeout_ms, "timeout", wanted.type); })
      .and_then([&] { return check_duration(wanted.backoff_ms, "backoff", wanted.type); })
      .and_then([&] { return check_duration(wanted.max_backoff_ms, "max_backoff", wanted.type); });
}

Result<> check_watch(const Watch& watch, const Declaration& declaration) {
  if (std::ranges::count(declaration.watches, watch.first, &Watch::first) > 1) {
    return refuse(Code::bad_request, "it watches {} twice", quote(watch.first));
  }
  if (watch.final.empty() || std::ranges::contains(watch.final, watch.first)) {
    return refuse(Code::bad_request, "the flow that begins with {} needs final events, and of other types",
                  quote(watch.first));
  }
  return check_name(watch.first, "the event type")
      .and_then([&] { return check_types(watch.final); })
      .and_then([&] { return check_types({&watch.timeout, watch.timeout.empty() ? 0U : 1U}); })
      .and_then([&] { return check_duration(watch.limit_ms, "limit", watch.first); });
}

}  // namespace

const Subscription* Declaration::find(std::string_view type) const {
  const auto found = std::ranges::find(subscriptions, type, &Subscription::type);
  return found == subscriptions.end() ? nullptr : &*found;
}

Result<> check_name(std::string_view name, std::string_view what) {
  const auto plain = [](char letter) {
    return (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z') || (letter >= '0' && letter <= '9') ||
           letter == '-' || letter == '_' || letter == '.';
  };
  if (!name.empty() && name.size() <= limits::name_bytes && std::ranges::all_of(name, plain)) return {};
  return refuse(Code::bad_request, "{} {} is not 1 to {} letters, digits, '-', '_' or '.'", what, quote(name),
                limits::name_bytes);
}

Result<> check(const Declaration& declaration) {
  Result<> checked = check_name(declaration.subscriber, "the subscriber");
  if (!checked) return checked;
  for (const Subscription& wanted : declaration.subscriptions) {
    if (checked) checked = check_subscription(wanted, declaration);
  }
  for (const Watch& watch : declaration.watches) {
    if (checked) checked = check_watch(watch, declaration);
  }
  if (checked) return {};
  return refuse(Code::bad_request, "the subscriber {}: {}", quote(declaration.subscriber), checked.error().message);
}

}  // namespace skald::events
