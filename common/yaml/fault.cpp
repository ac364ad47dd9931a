#include "common/yaml/fault.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "common/text.hpp"

namespace skald::yaml {

Error Faults::report(std::string_view file) && {
  const bool cut_short = faults_.size() > most_shown;
  std::ranges::stable_sort(faults_, std::less{}, &Fault::at);
  if (cut_short) faults_.back().error.message = "too many faults; the rest are not shown";

  Code code = Code::invalid_definition;
  std::vector<std::string> lines;
  for (const auto& [at, error] : faults_) {
    if (error.code == Code::too_large) code = Code::too_large;
    std::string line = file.empty() ? fmt::format("line {}: {}", at.line, error.message)
                                    : fmt::format("{}:{}:{}: {}", printable(file), at.line, at.column, error.message);
    // A value with an anchor is checked once for each of its aliases.
    if (!std::ranges::contains(lines, line)) lines.push_back(std::move(line));
  }
  return {code, fmt::format("{}", fmt::join(lines, "\n"))};
}

}  // namespace skald::yaml
