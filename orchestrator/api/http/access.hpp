// Who may ask at all.
#pragma once

#include "orchestrator/api/http/messages.hpp"
#include "orchestrator/api/http/settings.hpp"

namespace skald::api::http {

// Refuses what a page of another site makes a browser send, also one whose name has been pointed at this machine.
Result<> check_site(const Head& head, const Settings& settings);

// Nothing if a token is needed, and the request has no good one.
std::optional<Role> role_of(const Head& head, const Tokens& tokens);

}  // namespace skald::api::http
