#include "common/error.hpp"

#include "common/names.hpp"

namespace skald {
namespace {

constexpr auto codes = names<Code>("bad_request", "too_large", "unknown_saga", "not_found", "conflict",
                                   "invalid_definition", "too_late", "forbidden", "overloaded", "unavailable");

}  // namespace

std::string_view name_of(Code code) { return codes.of(code); }

std::optional<Code> code_named(std::string_view name) { return codes.find(name); }

}  // namespace skald
