#pragma once

#include <algorithm>
#include <stdexcept>
#include <string_view>

#include <fmt/core.h>

#include "common/text.hpp"

namespace skald::barrier {

// The statements of a file laid out as barrier.sql is, for one database.
class Statements {
 public:
  Statements(std::string_view file, std::string_view dialect) : file_{file}, dialect_{dialect} {}

  std::string_view operator[](std::string_view name) const {
    const std::size_t begin = std::min(file_.find(fmt::format("\n-- name: {} {}\n", name, dialect_)),
                                       file_.find(fmt::format("\n-- name: {}\n", name)));
    if (begin == std::string_view::npos) {
      throw std::invalid_argument{fmt::format("Skald has no SQL for {}", quote(dialect_))};
    }
    return file_.substr(begin, file_.find(";\n", begin) - begin);
  }

 private:
  std::string_view file_;
  std::string_view dialect_;
};

// Those of barrier.sql itself.
Statements statements_in(std::string_view dialect);

}  // namespace skald::barrier
