#pragma once

#include <string_view>

namespace skald::api::http {

// The text of openapi.json, which CMake builds in.
extern const std::string_view openapi_document;

}  // namespace skald::api::http
