#include "events/verdict.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/compile.h>

#include "common/limits.hpp"
#include "common/random.hpp"
#include "common/text.hpp"

namespace skald::events {
namespace {

Result<> check_emitted(const Subscription& subscription, std::optional<std::string_view> type, Value data) {
  if (!type) return refuse(Code::bad_request, "a subscriber's output must be a list of {{type, data}}, or nil");
  if (!std::ranges::contains(subscription.emits, *type)) {
    return refuse(Code::bad_request, "the handler emits {}, which its subscription does not declare", quote(*type));
  }
  return check_payload(data, "the event's data");
}

}  // namespace

Result<> emit(std::string_view subscriber, const Subscription& subscription, const Delivery& delivery,
              std::string_view output, std::string& records) {
  if (output.empty()) return {};
  if (output.size() > limits::payload_bytes) {
    return refuse(Code::too_large, "the handler's events are over {} bytes", limits::payload_bytes);
  }
  const auto list = Value::parse(output);
  if (!list) return refuse(Code::bad_request, "the handler's output is {}", list.error().message);
  if (list->type() != Type::list && !list->is_nil()) return check_emitted(subscription, std::nullopt, {});

  const std::size_t before = records.size();
  const Event& cause = delivery.event;
  // A second delivery emits under the same ids, so the next barrier knows the repeats.
  const std::string_view stem = std::string_view{delivery.key}.substr(delivery.key.size() - digest_digits);
  fmt::memory_buffer id;
  const auto check_room = [&]() -> Result<> {
    if (records.size() - before <= limits::emitted_bytes) return {};
    return refuse(Code::too_large, "with their meta, the handler's events are over {} bytes", limits::emitted_bytes);
  };
  for (std::size_t place = 0; const Value emitted : list->elements()) {
    const auto type = emitted["type"].text();
    const Value data = emitted["data"];
    if (auto checked = check_emitted(subscription, type, data).and_then(check_room); !checked) {
      records.resize(before);
      return checked;
    }
    id.clear();
    fmt::format_to(fmt::appender{id}, FMT_COMPILE("{}.{}"), stem, place++);
    Record{.event = {*type, cause.flow, {id.data(), id.size()}, cause.id, cause.hops + 1, subscriber, cause.meta, data}}
        .append_to(records);
  }
  return {};
}

Duration backoff(const Subscription& subscription, std::uint32_t attempts) {
  const double doubled = std::ldexp(static_cast<double>(subscription.backoff_ms),
                                    static_cast<int>(std::min<std::uint32_t>(attempts, 64)) - 1);
  const double jitter = 0.75 + static_cast<double>(random_number() % 501) / 1000;
  return Duration{std::llround(std::min(doubled, static_cast<double>(subscription.max_backoff_ms)) * jitter)};
}

}  // namespace skald::events
