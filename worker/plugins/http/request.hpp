// A command as an HTTP request.
#pragma once

#include "worker/plugins/http/config.hpp"

namespace skald::http {

// Throws Unfit. The URL and the usual body hold nothing that changes between attempts, because services compare them.
Request request_for(const Route& route, const Command& command);

}  // namespace skald::http
