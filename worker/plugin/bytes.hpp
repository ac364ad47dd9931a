// Between the C interface's bytes and C++'s.
#pragma once

#include <string_view>

#include <skald/plugin.h>

namespace skald::worker {

inline std::string_view view_of(skald_bytes bytes) { return {bytes.data, bytes.size}; }

inline skald_bytes bytes_of(std::string_view view) { return {view.data(), view.size()}; }

}  // namespace skald::worker
