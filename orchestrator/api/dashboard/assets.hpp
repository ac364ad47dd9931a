// The dashboard's files, which are part of the orchestrator's binary.
#pragma once

#include <span>
#include <string_view>

namespace skald::api {

struct Asset {
  std::string_view path;  // As in a URL: "/index.html".
  std::string_view content_type;
  std::string_view bytes;
};

std::span<const Asset> dashboard_assets();

}  // namespace skald::api
