// HTTP requests and responses as plain data, so that only the transport needs Beast.
#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "common/error.hpp"
#include "common/value.hpp"

namespace skald::api::http {

// All of a request that we read, but its body. A header that is absent is empty.
struct Head {
  std::string_view method;
  std::string_view target;
  std::string_view host;
  std::string_view origin;
  std::string_view authorization;
  std::string_view subprotocols;
  std::string_view content_type;
  std::string_view idempotency_key;
  std::string_view traceparent;
  std::string_view tracestate;
};

struct Response {
  unsigned status = 200;
  std::string_view content_type;
  std::string body;
  std::vector<std::pair<std::string_view, std::string>> headers;
};

inline constexpr std::string_view json_type = "application/json";

Response json_response(Value value);
// {error: {code, message}}, with the status that goes with the code, unless another is given.
Response error_response(const Error& error, unsigned status = 0);
// A protocol reply without its `ok`.
Response reply_response(Value reply);

// The path's segments and the query's pairs, with percent-encoding undone.
struct Target {
  explicit Target(std::string_view text);

  std::vector<std::string> segments;
  std::vector<std::pair<std::string, std::string>> query;
};

std::string percent_encoded(std::string_view text);

// The parts between separators, without the blanks around them.
std::vector<std::string_view> split(std::string_view text, std::string_view separators);

}  // namespace skald::api::http
