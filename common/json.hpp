// JSON text for msgpack values, and back, with nothing lost. What JSON lacks is an object with one of these keys:
//   {"$binary": "BASE64"}   {"$extension": [TYPE, "BASE64"]}   {"$float": "nan"}   {"$map": [[KEY, VALUE], ...]}
#pragma once

#include <string>
#include <string_view>

#include "common/error.hpp"
#include "common/limits.hpp"
#include "common/value.hpp"

namespace skald {

// Leaves room for a full payload with every character escaped, or laid out with deep indents.
inline constexpr std::size_t json_bytes = 16 * limits::payload_bytes;

// On one line. Refuses only a value far deeper than any payload or reply.
Result<std::string> to_json(Value value);

// Msgpack bytes that pass check_payload(). A byte order mark and comments are passed over. A repeated key is refused,
// and so is an integer that 64 bits cannot hold. `what` names the text in errors.
Result<std::string> from_json(std::string_view text, std::string_view what);

// The same for requests, which hold payloads: those are left for whoever reads the requests to check, one by one.
Result<std::string> requests_from_json(std::string_view text, std::string_view what);

}  // namespace skald
