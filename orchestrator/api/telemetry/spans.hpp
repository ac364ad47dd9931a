// A saga's history as OpenTelemetry spans: one for the saga, and under it one for each call, signal and sleep.
// They hold names, codes and times, and never a payload or a handler's message.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "common/writer.hpp"

namespace skald::api::telemetry {

// A W3C `traceparent`.
struct TraceParent {
  std::string_view trace_id;
  std::string_view span_id;
  bool sampled;
};

std::optional<TraceParent> read_traceparent(std::string_view text);

// False if whoever started the saga asked that its trace not be recorded.
bool is_sampled(Value status);

class Spans {
 public:
  // From the reply to a `status` with history. The same saga always gives the same ids.
  void add(Value status);

  // Msgpack that, as JSON, is OTLP's ExportTraceServiceRequest.
  [[nodiscard]] std::string export_request();

 private:
  ListWriter spans_;
};

}  // namespace skald::api::telemetry
