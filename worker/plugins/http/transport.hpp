// HTTP calls on kept-alive connections. This is all that knows libcurl.
#pragma once

#include <chrono>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "common/error.hpp"
#include "common/time.hpp"

namespace skald::http {

// Call it before any other thread uses this file.
void prepare_transport();

// Says what keeps `url` from being a service's, without showing it.
Result<> check_url(const std::string& url);
// All but letters, digits and -._~
std::string percent_encoded(std::string_view text);

struct Request {
  std::string method;
  std::string url;
  std::vector<std::string> headers;  // "Name: value"
  std::optional<std::string> body;
  Duration timeout;
  std::size_t most_response_bytes = 0;  // Once it is decompressed.
};

struct Response {
  int status = 0;  // 0 if none came.
  std::string body;
  std::string trouble;  // Why there is no status, or only a part of the body.
  int sendings = 0;     // A request is sent again if a kept connection closes without a word.
};

// How one service is reached. Each is empty if it is not used.
struct Access {
  std::string ca_file;
  std::string client_certificate;
  std::string client_key;
  std::string proxy;
};

// The connections to one service: one for each call at once.
class Connections {
 public:
  explicit Connections(Access access) : access_{std::move(access)} {}

  // Blocks, and asks `should_stop` about once a second. Any number of threads may call it at once.
  Response call(const Request& request, const std::function<bool()>& should_stop);

 private:
  using Clock = std::chrono::steady_clock;
  using Handle = std::unique_ptr<void, void (*)(void*)>;
  struct Idle {
    Handle handle;
    Clock::time_point since;
  };

  [[nodiscard]] Handle open() const;
  Handle take();
  void put_back(Handle handle);

  Access access_;
  std::mutex mutex_;
  std::deque<Idle> idle_;  // The longest idle first.
};

}  // namespace skald::http
