#include "orchestrator/api/http/messages.hpp"

#include <algorithm>

#include <uriparser/Uri.h>

#include "common/json.hpp"
#include "orchestrator/api/conversations.hpp"

namespace skald::api::http {
namespace {

unsigned status_of(Code code) {
  switch (code) {
    case Code::bad_request: return 400;
    case Code::forbidden: return 403;
    case Code::unknown_saga:
    case Code::not_found: return 404;
    case Code::conflict:
    case Code::too_late: return 409;
    case Code::too_large: return 413;
    case Code::invalid_definition: return 422;
    case Code::overloaded: return 429;
    case Code::unavailable: return 503;
  }
  return 500;
}

std::string decoded(std::string_view encoded, bool plus_is_space) {
  std::string text{encoded};
  text.resize(uriUnescapeInPlaceExA(text.data(), plus_is_space ? URI_TRUE : URI_FALSE, URI_BR_DONT_TOUCH) -
              text.data());
  return text;
}

// What is before the first `separator`, and what is after it.
std::pair<std::string_view, std::string_view> cut(std::string_view text, char separator) {
  const std::size_t at = text.find(separator);
  return {text.substr(0, at), at == std::string_view::npos ? std::string_view{} : text.substr(at + 1)};
}

}  // namespace

Response json_response(Value value) {
  Result<std::string> text = to_json(value);
  return text ? Response{200, json_type, std::move(*text) + '\n'} : error_response(text.error(), 500);
}

Response error_response(const Error& error, unsigned status) {
  std::string body;
  MapWriter{MapWriter{body}.key("error")}.field("code", name_of(error.code)).field("message", error.message);
  Response response = json_response(Value::trusted(body));
  response.status = status != 0 ? status : status_of(error.code);
  // Not for `unavailable`: some clients repeat by themselves on this header, and a start with no id would run twice.
  if (error.code == Code::overloaded) response.headers = {{"Retry-After", "1"}};
  return response;
}

Response reply_response(Value reply) {
  const std::optional<Error> refusal = refusal_in(reply);
  return refusal ? error_response(*refusal) : json_response(Value::trusted(without(reply, {"ok"})));
}

Target::Target(std::string_view text) {
  const auto [path, pairs] = cut(text, '?');
  for (const std::string_view segment : split(cut(path, '/').second, "/")) segments.push_back(decoded(segment, false));
  for (const std::string_view pair : split(pairs, "&")) {
    const auto [name, value] = cut(pair, '=');
    if (!name.empty()) query.emplace_back(decoded(name, true), decoded(value, true));
  }
}

std::string percent_encoded(std::string_view text) {
  std::string encoded(3 * text.size() + 1, '\0');
  encoded.resize(uriEscapeExA(text.begin(), text.end(), encoded.data(), URI_FALSE, URI_FALSE) - encoded.data());
  return encoded;
}

std::vector<std::string_view> split(std::string_view text, std::string_view separators) {
  constexpr std::string_view blanks = " \t";
  std::vector<std::string_view> parts;
  for (std::size_t begin = 0; begin <= text.size();) {
    const std::size_t end = std::min(text.find_first_of(separators, begin), text.size());
    std::string_view part = text.substr(begin, end - begin);
    part.remove_prefix(std::min(part.find_first_not_of(blanks), part.size()));
    parts.push_back(part.substr(0, part.find_last_not_of(blanks) + 1));
    begin = end + 1;
  }
  return parts;
}

}  // namespace skald::api::http
