#pragma once

#include <string>

#include "common/error.hpp"

namespace skald::api {

// The endpoint as ZeroMQ wants it. One that other machines could reach is refused unless `insecure`.
Result<std::string> checked_endpoint(const std::string& endpoint, bool insecure);

}  // namespace skald::api
