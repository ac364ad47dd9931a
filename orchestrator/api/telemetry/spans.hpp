// A saga's history as OpenTelemetry spans: one for the saga, and under it one for each call, signal and sleep.
// They hold names, codes and times, and never a payload or a handler's message.
#pragma once

#include <string>
#include <string_view>

#include "common/writer.hpp"

namespace skald::api::telemetry {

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
