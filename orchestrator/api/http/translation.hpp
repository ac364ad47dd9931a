#pragma once

#include "orchestrator/api/http/routes.hpp"

namespace skald::api::http {

// A list of one protocol request: the route's op, with the fields in the path, query, headers and body.
// Their types and limits are left to scheduler::read_message.
Result<std::string> translate(const Admitted& request, std::string_view body);

}  // namespace skald::api::http
