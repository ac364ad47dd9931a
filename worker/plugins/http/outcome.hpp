// An HTTP response as an outcome.
#pragma once

#include "worker/plugins/http/config.hpp"

namespace skald::http {

Outcome outcome_of(const Response& response, const Route& route, Phase phase, const Secrets& secrets);

}  // namespace skald::http
