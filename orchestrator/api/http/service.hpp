// The one thread that speaks HTTP: it serves --http, and sends spans to --otlp.
#pragma once

#include <memory>

#include "orchestrator/api/http/settings.hpp"

namespace skald::api::http {

class Service {
 public:
  // Throws if it cannot listen. `bridge` must outlive it.
  Service(Settings settings, Bridge& bridge);
  Service(const Service&) = delete;
  Service& operator=(const Service&) = delete;
  // Clients first get a moment to read the replies that have reached the bridge.
  ~Service();

  // Such as http://127.0.0.1:7401, or empty if it only sends spans.
  [[nodiscard]] const std::string& url() const;

 private:
  class Thread;
  std::unique_ptr<Thread> thread_;
};

}  // namespace skald::api::http
